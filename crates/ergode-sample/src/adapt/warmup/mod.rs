//! Tunes a chain from its own draws, and from those of the chains that agree
//! with it.
//!
//! Each part has one job. The [`Schedule`] cuts warm-up into rounds. After each
//! round, `pooling` decides which chains share their draws, [`MapFitting`] fits
//! a map to those, and [`KernelChoice`] picks the moves that suit the map.

mod fitting;
mod kernel;
mod pooling;
mod schedule;
mod split;
mod step_size;
mod window;

use serde::{Deserialize, Serialize};

use crate::adapt::fit::Fitter;
use crate::kernel::{Scaling, StepUnit};
use crate::map::Map;
use crate::report::{Transition, Tuning};
use crate::settings::{Metric, Settings};
use fitting::MapFitting;
use kernel::KernelChoice;
pub(crate) use pooling::meet;
use schedule::Schedule;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Warmup {
    pub schedule: Schedule,
    pub fitting: MapFitting,
    pub kernel: KernelChoice,
    /// Whether it meets other chains, and so must wait for them.
    pub is_pooled: bool,
    /// The number, within its group, of the first chain that it agrees with.
    pub pool: usize,
}

impl Warmup {
    pub fn new(settings: &Settings, dimension: usize, gradient_cost: f64) -> Warmup {
        let is_a_distance = Scaling::of(settings.method).unit != StepUnit::Time;
        let is_in_own_units = is_a_distance && settings.step_size.is_some();
        let metric = match settings.metric {
            _ if settings.warmup == Some(0) => Metric::Unit,
            Metric::Auto if is_in_own_units => Metric::Unit,
            metric => metric,
        };
        let automatic = settings.is_automatic();
        let has_gradient = settings.method.uses_gradient();
        let fitter = Fitter {
            metric,
            gradient_cost,
            has_gradient,
            automatic,
            hyperparameters: Vec::new(),
        };
        let whitens = metric != Metric::Unit;
        Warmup {
            schedule: Schedule::new(settings, dimension, whitens),
            fitting: MapFitting::new(fitter, dimension),
            kernel: KernelChoice::new(settings, dimension, whitens, automatic),
            is_pooled: false,
            pool: 0,
        }
    }

    pub fn tuning(&self, map: &Map) -> Tuning {
        Tuning {
            iterations: self.schedule.iterations(),
            step_size: self.kernel.unit.step_size(self.kernel.step_size()),
            metric: if self.fitting.fitter.metric == Metric::Unit {
                Metric::Unit
            } else {
                map.metric()
            },
        }
    }

    /// How many transitions make a draw.
    #[inline]
    pub fn repeats(&self) -> u32 {
        self.kernel
            .repeats(self.fitting.quality, self.fitting.iteration_cost)
    }

    pub fn steps_per_draw(&self) -> f64 {
        f64::from(self.repeats()) * self.fitting.iteration_cost / self.fitting.step_cost
    }

    /// The map to start with, given the gradient at the starting point. There
    /// is none once under way.
    pub fn first_map(&mut self, gradient: &[f64]) -> Option<Map> {
        (self.schedule.is_fitting() && self.schedule.iterations() == 0)
            .then(|| self.fitting.first_map(gradient))
    }

    /// Learns from a draw and its gradient. Returns a new map when there is
    /// one.
    pub fn observe(
        &mut self,
        transition: &Transition,
        is_split: bool,
        point: &[f64],
        gradient: &[f64],
    ) -> Option<Map> {
        self.kernel.observe(transition, is_split, &self.schedule);
        self.schedule.count_iteration();
        self.fitting
            .observe(transition, point, gradient, &self.schedule);
        let meets_alone = self.schedule.is_waiting() && !self.is_pooled;
        if meets_alone {
            meet(&mut [self]).pop()?
        } else {
            None
        }
    }
}
