//! Chains whose parameters stay where they start, as with Stan's `fixed_param`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode_sample::{
    AnyTarget, Error, Event, Origin, Plan, State, Statistic, Transition, Walk, starting_point,
    target_of,
};

use super::{Fit, Sampler};
use crate::{Density, Report, Settings, Source, TargetError};

const HELD: &str = "Any parameters were held where each chain started, and were not sampled.";

impl Sampler<'_> {
    /// Holds the parameters where each chain starts, and draws the generated
    /// quantities afresh each time. The draws are kept in memory.
    pub fn fixed(self, target: &impl Source) -> Result<Fit, crate::Error> {
        let mut fit = self.label("method", "fixed").to_memory(&Fixed(target))?;
        fit.record.resumption = None;
        fit.record.notes.push(HELD.into());
        fit.draws.header.notes.push(HELD.into());
        Ok(fit)
    }
}

struct Fixed<'a>(&'a dyn Source);

impl Source for Fixed<'_> {
    fn plan(&self, _: &Settings) -> Result<Plan, Error> {
        Ok(Plan {
            statistics: Statistic::BASIC,
            variables: target_of(self.0, 0)?.variables(),
            ..Plan::default()
        })
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        _: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        origin.require_new()?;
        let target = target_of(self.0, index)?;
        Ok(Box::new(FixedChain::new(target, settings.seed, index, 0)?))
    }

    fn target(&self, index: usize) -> Option<&dyn AnyTarget> {
        self.0.target(index)
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        self.0.host(stop, work);
    }
}

pub(crate) struct FixedChain<'a> {
    density: Box<dyn Density + 'a>,
    point: Vec<f64>,
    /// The iterations of warm-up that are still to be shown.
    warmup: u64,
}

impl<'a> FixedChain<'a> {
    pub fn new(
        target: &'a dyn AnyTarget,
        seed: u64,
        index: usize,
        warmup: u64,
    ) -> Result<FixedChain<'a>, Error> {
        Ok(FixedChain {
            point: starting_point(target, seed, index)?,
            density: target.boxed_density(),
            warmup,
        })
    }
}

impl Walk for FixedChain<'_> {
    fn advance(&mut self) -> Result<Event, Error> {
        if self.warmup == 0 {
            return Ok(Event::Draw(Transition::default()));
        }
        self.warmup -= 1;
        Ok(Event::Warmup)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.density.write_draw(&self.point, key, row)
    }

    fn report(&mut self, _: &mut Report) {}

    fn state(&mut self) -> Option<&mut State> {
        None
    }

    fn has_learnt(&self) -> bool {
        false
    }
}
