//! A system's chains, as the runner sees them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rand::RngCore;

use super::tempered::TemperedSystem;
use super::{Kernel, Replica, System};
use crate::error::{Error, TargetError};
use crate::math::random::Random;
use crate::method::State;
use crate::report::{Event, Report, Statistic};
use crate::run::{Origin, Plan, Source, Walk};
use crate::settings::{Method, Settings};
use crate::target::AnyTarget;

/// Nothing tells when a user's kernel has forgotten its start, so warm-up has a
/// set length.
const WARMUP: u64 = 1000;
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
        origin: Origin,
        _: &AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        origin.require_new()?;
        let system = &self.0;
        let mut random = Random::new(settings.seed, index);
        let of_blocks = Settings {
            method: block_method(settings),
            ..settings.clone()
        };
        if settings.method == Method::Tempering {
            let walk = TemperedSystem::new(system, || system.kernel(), of_blocks, random)?;
            return Ok(Box::new(walk));
        }
        Ok(Box::new(Single {
            system,
            replica: Replica::new(system, &of_blocks, random.next_u64())?,
            kernel: system.kernel(),
            warmup: settings.warmup.unwrap_or(WARMUP),
        }))
    }

    fn target(&self, _: usize) -> Option<&dyn AnyTarget> {
        None
    }

    fn host(&self, _: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        work();
    }
}

fn block_method(settings: &Settings) -> Method {
    if settings.method == Method::Tempering {
        settings.kernel
    } else {
        settings.method
    }
}

/// A chain at one temperature.
struct Single<'a, T: System, K> {
    system: &'a T,
    replica: Replica<'a, T::State>,
    kernel: K,
    /// The iterations of warm-up that are left, unless a block needs more.
    warmup: u64,
}

impl<T: System, K: Kernel<T::State>> Walk for Single<'_, T, K> {
    fn advance(&mut self) -> Result<Event, Error> {
        let transition = self.replica.iterate(&mut self.kernel)?;
        if !self.replica.adapting {
            return Ok(Event::Draw(transition));
        }
        self.warmup = self.warmup.saturating_sub(1);
        self.replica.adapting = self.warmup > 0 || self.replica.untuned_blocks > 0;
        Ok(Event::Warmup)
    }

    fn write_draw(&mut self, _: u64, row: &mut [f64]) -> Result<Option<TargetError>, TargetError> {
        self.system.write_draw(self.replica.state(), row);
        Ok(None)
    }

    fn report(&mut self, report: &mut Report) {
        self.replica.count_into(report);
    }

    fn state(&mut self) -> Option<&mut State> {
        None
    }

    fn has_learnt(&self) -> bool {
        false
    }
}
