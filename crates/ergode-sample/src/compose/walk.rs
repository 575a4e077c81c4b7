//! A system's chains, as the runner sees them: one replica, or under tempering
//! one on each rung of a ladder.

use std::sync::atomic::AtomicBool;

use rand::RngCore;

use super::{Kernel, Replica, System};
use crate::error::{Error, TargetError};
use crate::math::random::Random;
use crate::method::tempering::ladder::Ladder;
use crate::method::tempering::rounds::Rounds;
use crate::report::{Event, Report, Statistic, Transition};
use crate::run::{Plan, Source, Walk};
use crate::settings::{Method, Settings};

/// Nothing tells when a user's kernel has forgotten its start, so warm-up has a
/// set length.
const WARMUP: u64 = 1000;
/// A ladder that needs a rung this hot is probably chasing a reference with no
/// end.
const SUSPECT_BETA: f64 = 1e-15;
const STATISTICS: &[Statistic] = &[
    Statistic::LogDensity,
    Statistic::Acceptance,
    Statistic::Divergent,
];

/// Makes a [`System`] something to sample. One iteration is one step of its
/// kernel.
///
/// With [`Method::Tempering`], the kernel runs at many temperatures. Any other
/// method is that of the kernel's [`block`](super::block)s.
pub struct Composed<T>(pub T);

impl<T: System> Source for Composed<T> {
    fn wrapped(&self, _: usize) -> Option<&dyn Source> {
        None
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        settings.validate(0)?;
        let method = block_method(settings);
        if !method.is_kernel() {
            return Err(Error::Unsuitable(format!(
                "`{}` can't move a system's blocks; `auto` runs its kernel, with NUTS for any blocks",
                method.name()
            )));
        }
        Ok(Plan {
            statistics: STATISTICS,
            variables: self.0.variables(),
            ..Plan::default()
        })
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        _: &AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let ladder = (settings.method == Method::Tempering).then(|| Ladder::new(settings.replicas));
        let rounds = match ladder {
            Some(_) => Rounds::growing(settings.warmup),
            None => Rounds::single(settings.warmup.unwrap_or(WARMUP)),
        };
        let mut walk = Rungs {
            system: &self.0,
            make_kernel: || self.0.kernel(),
            settings: Settings {
                method: block_method(settings),
                ..settings.clone()
            },
            random: Random::new(settings.seed, index),
            rungs: Vec::new(),
            ladder,
            rounds,
            retired: [0; 2],
        };
        walk.place_rungs()?;
        Ok(Box::new(walk))
    }
}

fn block_method(settings: &Settings) -> Method {
    if settings.method == Method::Tempering {
        settings.kernel
    } else {
        settings.method
    }
}

struct Rungs<'a, T: System, K, F> {
    system: &'a T,
    make_kernel: F,
    settings: Settings,
    random: Random,
    /// Hottest first. States move between them, and kernels stay with the
    /// temperature that they are tuned to.
    rungs: Vec<(Replica<'a, T::State>, K)>,
    ladder: Option<Ladder>,
    rounds: Rounds,
    /// The evaluations of density and gradient by rungs that are gone.
    retired: [u64; 2],
}

impl<T: System, K: Kernel<T::State>, F: Fn() -> K> Rungs<'_, T, K, F> {
    /// Gives each of the ladder's temperatures a rung.
    fn place_rungs(&mut self) -> Result<(), Error> {
        let betas = self.ladder.as_ref().map_or(&[1.0][..], Ladder::betas);
        while self.rungs.len() < betas.len() {
            let replica = Replica::new(self.system, &self.settings, self.random.next_u64())?;
            self.rungs.push((replica, (self.make_kernel)()));
        }
        for (replica, _) in self.rungs.drain(betas.len()..) {
            self.retired[0] += replica.density_evaluations;
            self.retired[1] += replica.gradient_evaluations;
        }
        self.rungs
            .iter_mut()
            .zip(betas)
            .for_each(|((replica, _), &beta)| replica.context.beta = beta);
        Ok(())
    }

    fn exchange(&mut self) {
        let Some(ladder) = &mut self.ladder else {
            return;
        };
        let potentials: Vec<f64> = self
            .rungs
            .iter_mut()
            .map(|(replica, _)| replica.parts().tempered)
            .collect();
        ladder.exchange(&potentials, &mut self.random, |low| {
            let (hotter, colder) = self.rungs.split_at_mut(low + 1);
            hotter[low].0.swap(&mut colder[0].0);
        });
    }

    fn end_round(&mut self) -> Result<(), Error> {
        match &mut self.ladder {
            Some(ladder) if !self.rounds.are_over() => {
                let copy = |rung: usize| {
                    (
                        self.rungs[rung].0.state().clone(),
                        self.rungs[rung].0.parts(),
                    )
                };
                let states: Vec<_> = ladder.retune().into_iter().map(copy).collect();
                self.place_rungs()?;
                for ((replica, _), (mut state, parts)) in self.rungs.iter_mut().zip(states) {
                    replica.take(&mut state, parts);
                }
            }
            _ if self
                .rungs
                .iter()
                .any(|(replica, _)| replica.untuned_blocks > 0) =>
            {
                self.rounds = Rounds::single(1)
            }
            ladder => {
                ladder.iter_mut().for_each(Ladder::restart);
                self.rungs
                    .iter_mut()
                    .for_each(|(replica, _)| replica.adapting = false);
            }
        }
        Ok(())
    }
}

impl<T: System, K: Kernel<T::State>, F: Fn() -> K + Send> Walk for Rungs<'_, T, K, F> {
    fn wrapped(&mut self) -> Option<&mut dyn Walk> {
        None
    }

    fn advance(&mut self) -> Result<Event, Error> {
        self.exchange();
        let mut coldest = Transition::default();
        for (replica, kernel) in &mut self.rungs {
            coldest = replica.iterate(kernel)?;
        }
        if self.rounds.are_over() {
            return Ok(Event::Draw(coldest));
        }
        if self.rounds.count_scan() {
            self.end_round()?;
        }
        Ok(Event::Warmup)
    }

    fn write_draw(&mut self, _: u64, row: &mut [f64]) -> Result<Option<TargetError>, TargetError> {
        self.system
            .write_draw(self.rungs[self.rungs.len() - 1].0.state(), row);
        Ok(None)
    }

    fn report(&mut self, report: &mut Report) {
        [report.density_evaluations, report.gradient_evaluations] = self.retired;
        for (replica, _) in &self.rungs {
            report.density_evaluations += replica.density_evaluations;
            report.gradient_evaluations += replica.gradient_evaluations;
        }
        let Some(ladder) = self.ladder.as_ref().filter(|_| self.rounds.are_over()) else {
            return;
        };
        report.tempering = Some(ladder.outcome());
        if ladder.betas()[1] < SUSPECT_BETA {
            let note = "The hottest replica wandered very far, so the reference may be improper, and the evidence \
                meaningless. Give the system a proper `log_reference`, such as its prior.";
            report.notes.push(note.into());
        }
    }
}
