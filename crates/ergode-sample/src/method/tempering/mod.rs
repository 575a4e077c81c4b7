//! Parallel tempering. The [`Driver`] serves any replicas, and [`Tempered`] is
//! the method that gives it those of a [`Target`](crate::Target).

mod driver;
mod integers;
mod ladder;
mod reference;
mod replica;
mod rungs;
mod scouts;

use serde::{Deserialize, Serialize};

use super::Process;
use super::auto::FrozenIntegers;
use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Event, Report, Tempering, Tuning};
use crate::settings::Settings;
pub(crate) use driver::{Driver, Replicas, Round};
use reference::Reference;
use replica::Evaluated;
use rungs::{Probed, Rungs};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tempered {
    driver: Driver,
    rungs: Rungs,
    /// What the target's log density leaves out.
    log_constant: f64,
    frozen: FrozenIntegers,
}

impl Tempered {
    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Tempered, Error> {
        let dimension = probe.dimension();
        let kernel = Settings {
            method: settings.kernel,
            ..settings.clone()
        };
        let start = Evaluated::start(&kernel, index, probe)?;
        let log_constant =
            probe.log_constant(&start.point) + integers::log_count(probe.held_integers());
        let mut random = Random::new(!settings.seed, index);
        let modes = if settings.warmup == Some(0) || dimension == 0 {
            Vec::new()
        } else {
            scouts::find(&kernel, &start.point, probe, &mut random)?
        };
        let mut rungs = Rungs::new(kernel, Reference::around(&modes, dimension), start);
        let replicas = &mut Probed {
            rungs: &mut rungs,
            probe,
        };
        Ok(Tempered {
            driver: Driver::new(settings, random, replicas)?,
            rungs,
            log_constant,
            frozen: FrozenIntegers::new(Random::new(settings.seed, index).branch()),
        })
    }
}

impl Process for Tempered {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let rungs = &mut self.rungs;
        let event = self.driver.advance(&mut Probed { rungs, probe })?;
        if event != Event::Warmup && !probe.held_integers().is_empty() {
            let whole = probe.whole(self.position(), 0);
            self.frozen.follow(&whole, probe)?;
        }
        Ok(event)
    }

    fn position(&self) -> &[f64] {
        self.rungs.top().map_or(&[], Chain::position)
    }

    fn report(&self, report: &mut Report) {
        report.tuning = self.rungs.top().map(|chain| Tuning {
            iterations: self.driver.warmup,
            ..chain.tuning()
        });
        report.doubts.extend(self.frozen.doubt());
        report.tempering = self.driver.outcome().map(|outcome| Tempering {
            log_evidence: outcome.log_evidence + self.log_constant,
            ..outcome
        });
    }
}
