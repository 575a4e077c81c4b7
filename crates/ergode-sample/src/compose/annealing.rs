//! Simulated annealing, at constant thermodynamic speed (Nulton and Salamon
//! 1988).
//!
//! Each stage raises β by a fixed share of 1 / sd, where sd is that of the log
//! density in the stage just made. Neighbouring stages then overlap equally, so
//! the search lingers where the system is deciding its structure, and the
//! schedule doesn't depend on the log density's units.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use rand::RngCore;

use super::{Kernel, Replica, System};
use crate::error::{Error, TargetError, require};
use crate::math::random::{Random, fresh_seed};
use crate::method::State;
use crate::report::{Event, Report, Statistic, Transition};
use crate::run;
use crate::run::{Origin, Plan, Source, Walk};
use crate::settings::Settings;
use crate::target::AnyTarget;

/// How many random starts set the first temperature.
const SCOUTS: usize = 16;
const ITERATIONS_A_STAGE: usize = 20;
/// A short stage may show little of the real spread, so β × sd counts as at
/// least this.
const LEAST_SPREAD: f64 = 0.5;
/// A search has frozen when this many stages in a row hardly vary.
const QUIET_STAGES: u32 = 10;

/// How to anneal. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq)]
pub struct Annealing {
    /// Independent searches, of which the best wins.
    pub searches: usize,
    /// Random by default.
    pub seed: u64,
    /// `None` uses every core. The result doesn't depend on it.
    pub threads: Option<usize>,
    /// A stage's rise in β, times the sd of the log density. Half the speed
    /// takes twice as long, and misses less.
    pub speed: f64,
    /// `None` takes it from how much the log density varies among random
    /// starts, or 1 if it doesn't.
    pub first_beta: Option<f64>,
    /// A search has frozen when the log density varies by no more than this
    /// share of its size.
    pub tolerance: f64,
    /// A search ends here even if it has not frozen.
    pub max_stages: u64,
}

impl Default for Annealing {
    fn default() -> Annealing {
        Annealing {
            searches: 8,
            seed: fresh_seed(),
            threads: None,
            speed: 0.05,
            first_beta: None,
            tolerance: 1e-8,
            max_stages: 100_000,
        }
    }
}

/// The best state that any search met. Nothing proves that there is no better
/// one.
#[derive(Clone, Debug)]
pub struct Optimum<S> {
    pub state: S,
    pub log_density: f64,
    /// The best log density of each search, best first. If few agree, search
    /// more slowly.
    pub searches: Vec<f64>,
    /// Whether every search froze before the limit on stages.
    pub frozen: bool,
}

/// Looks for the state of greatest [`System::log_density`] among those that the
/// reference allows.
pub fn anneal<T: System>(system: &T, annealing: &Annealing) -> Result<Optimum<T::State>, Error> {
    let &Annealing {
        searches,
        seed,
        threads,
        speed,
        first_beta,
        tolerance,
        max_stages,
    } = annealing;
    require(
        (1..=1_000_000).contains(&searches),
        "the number of searches must be from 1 to 1000000",
    )?;
    require(
        speed > 0.0 && speed.is_finite(),
        "the speed of annealing must be positive and finite",
    )?;
    require(
        first_beta.is_none_or(|beta| beta > 0.0 && beta.is_finite()),
        "the first beta must be positive",
    )?;
    require(
        tolerance >= 0.0 && max_stages > 0,
        "the tolerance can't be negative, nor the stages none",
    )?;

    // Each search is a chain of one empty draw, so that the runner can give it
    // a thread.
    let settings = Settings {
        chains: searches,
        draws: 1,
        seed,
        threads,
        ..Settings::default()
    };
    let source = Coolings {
        system,
        annealing,
        found: Mutex::default(),
    };
    let run = run(&source, &settings, &mut vec![Vec::new(); searches], |_| {
        ControlFlow::Continue(())
    });
    run.error.map_or(Ok(()), Err)?;

    let mut found = source
        .found
        .into_inner()
        .expect("a panic has ended the run");
    found.sort_by(|a, b| {
        b.log_density
            .total_cmp(&a.log_density)
            .then(a.index.cmp(&b.index))
    });
    let searches = found.iter().map(|best| best.log_density).collect();
    let frozen = found.iter().all(|best| best.frozen);
    let Best {
        state, log_density, ..
    } = found.swap_remove(0);
    Ok(Optimum {
        state,
        log_density,
        searches,
        frozen,
    })
}

#[derive(Clone)]
struct Best<S> {
    index: usize,
    state: S,
    log_density: f64,
    frozen: bool,
}

struct Coolings<'a, T: System> {
    system: &'a T,
    annealing: &'a Annealing,
    found: Mutex<Vec<Best<T::State>>>,
}

impl<T: System> Source for Coolings<'_, T> {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        settings.validate(0).map(|()| Plan {
            statistics: Statistic::BASIC,
            ..Plan::default()
        })
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        _: &AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        origin.require_new()?;
        let mut random = Random::new(settings.seed, index);
        let mut scout = || Replica::new(self.system, settings, random.next_u64());
        let mut scouted = (0..SCOUTS)
            .map(|_| Ok(scout()?.parts().tempered))
            .collect::<Result<Vec<_>, Error>>()?;
        scouted.sort_by(f64::total_cmp);
        // The worse half is left out, as a random start can be arbitrarily bad.
        let spread = Some(scouted[SCOUTS - 1] - scouted[SCOUTS / 2])
            .filter(|gap| gap.is_normal())
            .unwrap_or(1.0);

        let mut replica = scout()?;
        replica.context.beta = self.annealing.first_beta.unwrap_or(spread.recip());
        let state = replica.state().clone();
        let log_density = replica.parts().tempered;
        Ok(Box::new(Cooling {
            annealing: self.annealing,
            found: &self.found,
            kernel: self.system.kernel(),
            replica,
            best: Best {
                index,
                state,
                log_density,
                frozen: false,
            },
            least_size: spread.min(1.0),
            stages: 0,
            quiet_stages: 0,
            is_polishing: false,
        }))
    }

    fn target(&self, _: usize) -> Option<&dyn AnyTarget> {
        None
    }

    fn host(&self, _: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        work();
    }
}

struct Cooling<'a, S, K> {
    annealing: &'a Annealing,
    found: &'a Mutex<Vec<Best<S>>>,
    kernel: K,
    replica: Replica<'a, S>,
    best: Best<S>,
    /// Stands in for the size of a log density whose greatest value is zero.
    least_size: f64,
    stages: u64,
    quiet_stages: u32,
    is_polishing: bool,
}

impl<S: Clone + Send, K: Kernel<S>> Cooling<'_, S, K> {
    /// Makes a stage at the current temperature, and returns the sd of its log
    /// densities.
    fn stage(&mut self) -> Result<f64, Error> {
        let mut values = [0.0; ITERATIONS_A_STAGE];
        for value in &mut values {
            self.replica.iterate(&mut self.kernel)?;
            *value = self.replica.parts().tempered;
            if *value > self.best.log_density {
                self.best.state.clone_from(self.replica.state());
                self.best.log_density = *value;
            }
        }
        let count = ITERATIONS_A_STAGE as f64;
        let mean = values.iter().sum::<f64>() / count;
        Ok((values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / (count - 1.0))
            .sqrt())
    }
}

impl<S: Clone + Send, K: Kernel<S>> Walk for Cooling<'_, S, K> {
    fn advance(&mut self) -> Result<Event, Error> {
        let sd = self.stage()?;
        let Annealing {
            speed,
            tolerance,
            max_stages,
            ..
        } = self.annealing;
        let is_quiet = sd <= tolerance * self.best.log_density.abs().max(self.least_size);
        self.quiet_stages = if is_quiet { self.quiet_stages + 1 } else { 0 };
        self.stages += 1;
        let beta = &mut self.replica.context.beta;
        *beta *= 1.0 + speed / (*beta * sd).max(LEAST_SPREAD);
        // The search may have passed through a better basin than the one that
        // it froze in.
        if self.quiet_stages >= QUIET_STAGES && !self.is_polishing {
            self.replica.change().0.clone_from(&self.best.state);
            self.quiet_stages = 0;
            self.is_polishing = true;
        }
        self.best.frozen = self.quiet_stages >= QUIET_STAGES;
        if !self.best.frozen && self.stages < *max_stages && self.replica.log_density().is_finite()
        {
            return Ok(Event::Warmup);
        }
        self.found
            .lock()
            .expect("nothing panics under the lock")
            .push(self.best.clone());
        Ok(Event::Draw(Transition::default()))
    }

    fn write_draw(&mut self, _: u64, _: &mut [f64]) -> Result<Option<TargetError>, TargetError> {
        Ok(None)
    }

    fn report(&mut self, _: &mut Report) {}

    fn state(&mut self) -> Option<&mut State> {
        None
    }

    fn has_learnt(&self) -> bool {
        false
    }
}
