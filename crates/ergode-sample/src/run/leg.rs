//! One chain of a run, taken as far as it can go alone, so that a run's chains
//! can be on different machines.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, TargetError};
use crate::method::auto::Auto;
use crate::report::{Event, Report};
use crate::run::{Evaluable, Plan, Source, Walk};
use crate::settings::{POOL, Settings};

/// A source of a single chain, which makes the draws that chain number `index`
/// of a whole run would make.
///
/// Its run ends early, with no draws, if the chain must meet the others of its
/// group of [`POOL`]. Take it from [`Leg::waiting`], have them
/// [`meet`](Auto::meet) in order, and give each another leg.
pub struct Leg<'a> {
    source: &'a dyn Source,
    index: usize,
    /// The chain to go on with, and afterwards the one that waits.
    chain: Mutex<Option<Auto>>,
    is_group: bool,
}

impl<'a> Leg<'a> {
    /// Goes on with `chain`, or starts afresh.
    pub fn new(source: &'a dyn Source, index: usize, chain: Option<Auto>) -> Leg<'a> {
        Leg {
            source,
            index,
            chain: Mutex::new(chain),
            is_group: false,
        }
    }

    /// The whole group that starts at `index` instead, from start to end, as
    /// many chains as the settings say.
    ///
    /// A density that learns from the points that it has seen needs this, as it
    /// would forget them between legs.
    pub fn group(source: &'a dyn Source, index: usize) -> Leg<'a> {
        Leg {
            is_group: true,
            ..Leg::new(source, index, None)
        }
    }

    /// The chain, if the run ended because it must meet the others.
    pub fn waiting(self) -> Option<Auto> {
        self.chain().take()
    }

    fn chain(&self) -> MutexGuard<'_, Option<Auto>> {
        self.chain.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source for Leg<'_> {
    fn wrapped(&self, _: usize) -> Option<&dyn Source> {
        Some(self.source)
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        let fits = if self.is_group {
            self.index.is_multiple_of(POOL)
        } else {
            settings.chains == 1
        };
        crate::error::require(
            fits,
            "a leg is a run of one chain, or of a group from its first",
        )?;
        self.source.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        offset: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let (index, chain) = (self.index + offset, self.chain().take());
        let walk = match chain {
            Some(chain) => self.source.resume(settings, chain, stop),
            None => self.source.walk(settings, index, stop),
        };
        Ok(Box::new(Moved {
            leg: self,
            index,
            walk: walk?,
            seed: settings.seed,
            draws: 0,
        }))
    }

    fn target(&self, offset: usize) -> Option<Evaluable<'_>> {
        self.source.target(self.index + offset)
    }
}

/// A chain whose number in the whole run is not the one that this runner gives
/// it.
struct Moved<'a> {
    leg: &'a Leg<'a>,
    index: usize,
    walk: Box<dyn Walk + 'a>,
    seed: u64,
    draws: u64,
}

impl Walk for Moved<'_> {
    fn wrapped(&mut self) -> Option<&mut dyn Walk> {
        Some(&mut *self.walk)
    }

    fn advance(&mut self) -> Result<Event, Error> {
        let event = self.walk.advance()?;
        let Some(chain) = self.walk.waiting().filter(|_| !self.leg.is_group) else {
            return Ok(event);
        };
        *self.leg.chain() = Some(chain.clone());
        Err(Error::Stopped)
    }

    fn write_draw(&mut self, _: u64, row: &mut [f64]) -> Result<Option<TargetError>, TargetError> {
        let key = crate::math::random::key(self.seed, self.index, self.draws);
        self.draws += 1;
        self.walk.write_draw(key, row)
    }

    fn report(&mut self, report: &mut Report) {
        self.walk.report(report);
    }
}

impl Report {
    /// The report of a chain's latest leg, made to count the evaluations of the
    /// earlier ones too.
    pub fn after(self, earlier: &Report) -> Report {
        Report {
            gradient_evaluations: earlier.gradient_evaluations + self.gradient_evaluations,
            density_evaluations: earlier.density_evaluations + self.density_evaluations,
            ..self
        }
    }
}
