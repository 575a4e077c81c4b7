//! Stochastic gradient Langevin dynamics (Welling and Teh 2011): ULA on
//! estimates from minibatches.
//!
//! An iteration is several steps. Warm-up fits the metric as it does for NUTS,
//! and then freezes it, so the drift needs no correction. In place of an
//! acceptance rate it is shown how far the step inflates the variance.

mod estimate;
mod spread;

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::adapt::warmup::Warmup;
use crate::error::Error;
use crate::kernel::leapfrog::Leapfrog;
use crate::kernel::ula::{Stability, Ula};
use crate::math::lanes::Instructions;
use crate::math::random::Random;
use crate::math::vector::dot;
use crate::method::Process;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::Settings;
use estimate::Estimator;
use spread::Spread;

/// The inflation of the variance that counts as an acceptance rate of zero. The
/// usual 0.8 is then 4%.
const WORST_INFLATION: f64 = 0.2;
/// A whitened normal forgets its past once the step sizes add up to about this.
const DURATION: f64 = 4.0;
/// The fewest steps in an iteration whose length is not given.
const FEWEST_STEPS: u32 = 32;
/// The number of iterations over which the schedule's step size starts to fall.
const DECAY_DELAY: f64 = 100.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sgld {
    settings: Settings,
    instructions: Instructions,
    random: Random,
    leapfrog: Leapfrog,
    warmup: Warmup,
    estimator: Estimator,
    spread: Spread,
    /// The slot of the latest state, and its coordinates as of the last
    /// iteration.
    draw: usize,
    position: Vec<f64>,
    stability: Stability,
    /// The iteration of warm-up at which the anchor is next moved, however
    /// young it is.
    next_anchor: u64,
    draws: u64,
}

impl Sgld {
    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Sgld, Error> {
        let dimension = probe.target.dimension();
        let estimator = Estimator::new(settings, probe)?;
        let mut random = Random::new(settings.seed, index);
        let mut leapfrog = Leapfrog::new(dimension);
        let log_density = probe.start(settings, leapfrog.request(), &mut random)?;
        let mut warmup = Warmup::new(
            settings,
            dimension,
            100.0 + 0.5 * (estimator.counts().0 * dimension) as f64,
        );
        let map = warmup.first_map(leapfrog.request().1);
        leapfrog.rebase(map, 0, log_density);
        let mut sgld = Sgld {
            settings: settings.clone(),
            instructions: settings.max_lanes.into(),
            position: leapfrog.request().0.into(),
            random,
            leapfrog,
            warmup,
            estimator,
            spread: Spread::new(dimension),
            draw: 0,
            stability: Stability::default(),
            next_anchor: 2,
            draws: 0,
        };
        sgld.spread.restart(sgld.leapfrog.whitened_gradient(0));
        Ok(sgld)
    }

    /// The steps in an iteration.
    fn steps(&self) -> u32 {
        let longest = 1 << self.warmup.kernel.max_depth(&self.warmup.schedule);
        match (self.settings.steps, self.settings.step_size) {
            (Some(steps), _) => steps,
            (None, Some(_)) if self.warmup.schedule.is_over() || self.settings.warmup.is_some() => {
                1
            }
            (None, Some(_)) => FEWEST_STEPS,
            (None, None) => ((DURATION / self.warmup.kernel.step_size().powi(2)) as u32)
                .min(longest)
                .max(FEWEST_STEPS),
        }
    }

    /// Makes `count` steps, each a leapfrog step of this length. False means
    /// that a step which is being tuned proved far too long, and was taken
    /// back.
    #[inline(always)]
    fn walk(
        &mut self,
        simd: impl Simd,
        (step, count): (f64, u32),
        probe: &mut Probe,
    ) -> Result<bool, Error> {
        let tuning = self.warmup.kernel.adapts_step() && !self.warmup.schedule.is_over();
        for _ in 0..count {
            if self.estimator.wants_anchor() {
                self.leapfrog.locate(simd, self.draw);
                self.estimator.anchor_at(self.leapfrog.request().0, probe)?;
            }
            self.leapfrog.refresh(self.draw, &mut self.random);
            let ula = Ula::begin(simd, &mut self.leapfrog, self.draw, step);
            let log_density =
                self.estimator
                    .estimate(self.leapfrog.request(), probe, &mut self.random)?;
            let (draw, transition) =
                ula.tell(simd, &mut self.leapfrog, &mut self.random, log_density);
            if tuning {
                let overshot = step * step * self.leapfrog.curvature(self.draw, draw) > 2.0;
                let gradient = self.leapfrog.whitened_gradient(draw);
                // Over a short move, noise alone can look like curvature. A
                // real overshoot ends on a steep slope.
                if transition.divergent
                    || (overshot
                        && step * step * dot(gradient, gradient) > 10.0 + gradient.len() as f64)
                {
                    return Ok(false);
                }
                self.spread.observe(gradient);
            } else {
                self.stability.observe(&ula, &transition, &self.leapfrog);
                if self.stability.has_blown_up() {
                    return Err(Error::BlewUp {
                        step_size: step * step,
                    });
                }
            }
            self.draw = draw;
        }
        Ok(true)
    }

    fn adapt(
        &mut self,
        mut transition: Transition,
        held: bool,
        probe: &mut Probe,
    ) -> Result<(), Error> {
        let inflation = 0.25 * transition.step_size * self.spread.take_variance();
        transition.acceptance = if held {
            (1.0 - inflation / WORST_INFLATION).max(0.0)
        } else {
            0.0
        };
        self.leapfrog.recall_gradient(self.draw);
        let (point, gradient) = self.leapfrog.request();
        if let Some(map) = self.warmup.observe(&transition, false, point, gradient) {
            self.leapfrog
                .rebase(Some(map), self.draw, transition.log_density);
            self.spread
                .restart(self.leapfrog.whitened_gradient(self.draw));
        }
        // On the way in the anchor is soon left behind, but each new one reads
        // all the data.
        if self.warmup.schedule.iterations() == self.next_anchor || self.warmup.schedule.is_over() {
            self.next_anchor += self.next_anchor.div_ceil(3);
            self.estimator.anchor_at(&self.position, probe)?;
        }
        Ok(())
    }
}

impl Process for Sgld {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let mut step = self.warmup.kernel.step_size();
        let steps = self.steps();
        if self.settings.step_decay > 0.0 {
            step *= (1.0 + self.draws as f64 / DECAY_DELAY).powf(-0.5 * self.settings.step_decay);
        }
        let held = self.instructions.arch.dispatch(Iteration {
            sgld: self,
            steps: (step, steps),
            probe,
        })?;
        let log_density = self.leapfrog.state(self.draw).log_density;
        let transition = Transition {
            log_density,
            acceptance: 1.0,
            step_size: step * step,
            steps,
            ..Transition::default()
        };
        if self.warmup.schedule.is_over() {
            self.draws += 1;
            return Ok(Event::Draw(transition));
        }
        self.adapt(transition, held, probe).map(|()| Event::Warmup)
    }

    fn position(&self) -> &[f64] {
        &self.position
    }

    fn report(&self, report: &mut Report) {
        report.tuning = Some(self.warmup.tuning(self.leapfrog.map()));
        let (batch, all) = self.estimator.counts();
        let with = if self.estimator.has_control_variates() {
            "with"
        } else {
            "without"
        };
        report.notes.push(format!(
            "Each step read {batch} of {all} distinct rows, {with} control variates. `lp__` is an estimate from them."
        ));
    }
}

/// The steps of one iteration, under one choice of instructions.
struct Iteration<'a, 'b> {
    sgld: &'a mut Sgld,
    steps: (f64, u32),
    probe: &'a mut Probe<'b>,
}

impl WithSimd for Iteration<'_, '_> {
    type Output = Result<bool, Error>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Iteration { sgld, steps, probe } = self;
        let held = sgld.walk(simd, steps, probe);
        sgld.leapfrog.locate(simd, sgld.draw);
        sgld.position.copy_from_slice(sgld.leapfrog.request().0);
        held
    }
}
