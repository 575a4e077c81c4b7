//! What `auto` does with a horseshoe or a similar prior.
//!
//! Two things slow NUTS there. The few large coefficients lie on narrow, curved
//! ridges, which set the step for all the rest. And a predictor is switched on
//! or off, or exchanged for a similar one, only once in tens of trajectories.
//! So trajectories run in `coordinates` that have no ridges, and take turns
//! with `jumps`, which do the switching.

mod coordinates;
mod directions;
mod jumps;
mod mixture;
mod pace;
mod tuning;

use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

use crate::chain::{Chain, InitialTuning};
use crate::error::Error;
use crate::math::lanes::Instructions;
use crate::math::random::Random;
use crate::method::Process;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::policy::shrinkage::*;
use crate::settings::{Metric, Settings};
use crate::target::Regression;
use coordinates::{Coordinates, Posterior};
use jumps::Jumps;
use pace::Pace;
use tuning::{Measures, gradient_cost};

/// One chain of the default method, on such a regression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShrinkageChain {
    /// It moves among positions, and not among the target's points.
    chain: Chain,
    instructions: Instructions,
    coordinates: Coordinates,
    /// It is made again from the coordinates after a checkpoint.
    #[serde(skip)]
    posterior: Option<Posterior>,
    jumps: Option<Jumps>,
    measures: Measures,
    /// Those of the whole group, from a meeting until the next iteration.
    pooled: Option<Measures>,
    pace: Pace,
    /// How many iterations make a draw.
    repeats: u32,
    /// How many the next draw has had, and what they add up to.
    repeated: (u32, Transition),
    /// That of the chain's position, once it has made an iteration.
    log_density: Option<f64>,
    point: Vec<f64>,
}

impl ShrinkageChain {
    /// Whether the target is such a regression, nothing that was asked for
    /// assumes its own coordinates, and the regression is enough of the work.
    pub fn suits(settings: &Settings, probe: &mut Probe) -> bool {
        let most = COST_RATIO * probe.cost();
        let pays = |regression: &Regression| {
            gradient_cost(regression) <= most
                && regression.observed.len() <= MOST_OBSERVED * regression.coefficients()
        };
        settings.is_automatic()
            && settings.metric == Metric::Auto
            && probe.dimension() == probe.target.dimension()
            && (probe.density.shrinkage()).is_ok_and(|it| pays(it.regression()))
    }

    pub fn new(
        settings: &Settings,
        index: usize,
        tuning: &InitialTuning,
        probe: &mut Probe,
    ) -> Result<ShrinkageChain, Error> {
        let point = vec![0.0; probe.dimension()];
        let regression = probe.density.shrinkage()?.regression();
        let dimension = regression.coefficients() + regression.hyperparameters;
        let has_few_others = regression.observed.len() <= FEW_OBSERVED;
        let settings = Settings {
            metric: if has_few_others {
                Metric::Diagonal
            } else {
                Metric::Auto
            },
            ..settings.clone()
        };
        // A step or a metric that was given is for other coordinates.
        let tuning = InitialTuning {
            warmup_cap: tuning.warmup_cap,
            ..InitialTuning::default()
        };
        let chain = Chain::new(&settings, index, dimension, gradient_cost(regression))?;
        Ok(ShrinkageChain {
            chain: chain
                .with_tuning(&tuning)?
                .pooled()
                .with_static_share(STATIC_SHARE),
            instructions: settings.max_lanes.into(),
            coordinates: Coordinates::new(regression),
            posterior: None,
            jumps: None,
            measures: Measures::new(regression),
            pooled: None,
            pace: Pace::new(dimension),
            repeats: 1,
            repeated: Default::default(),
            log_density: None,
            point,
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.chain.is_waiting()
    }

    pub fn latest_warmup(&self) -> Transition {
        self.chain.latest_warmup
    }

    /// Lets the waiting chains of a group share what they have measured.
    pub fn meet(group: &mut [&mut ShrinkageChain]) {
        let Some((first, rest)) = group.split_first() else {
            return;
        };
        let mut measures = first.measures.clone();
        rest.iter().for_each(|it| measures.add(&it.measures));
        let time = Pace::slowest(group.iter().map(|it| &it.pace));
        let repeats = (time / SLOWEST_TIME).ceil().clamp(1.0, MOST_ITERATIONS);
        for member in group.iter_mut() {
            member.pooled = (!measures.is_empty()).then(|| measures.clone());
            member.repeats = repeats as u32;
        }
        Chain::meet(&mut group.iter_mut().map(|it| &mut it.chain).collect::<Vec<_>>());
    }

    /// Takes the coordinates and the jumps that a meeting has led to.
    fn retune(
        &mut self,
        pooled: &Measures,
        posterior: &mut Posterior,
        position: &mut [f64],
        probe: &mut Probe,
    ) -> Result<(), Error> {
        let parts = probe.density.shrinkage()?;
        posterior.make_plain(parts, position);
        pooled.refit(&mut self.coordinates);
        *posterior = Posterior::new(parts.regression(), &self.coordinates, posterior.arch);
        posterior.adopt(parts, position);
        self.jumps = Some(pooled.jumps(posterior, &self.coordinates.curvatures));
        self.measures.next_round(parts.regression());
        Ok(())
    }

    /// Jumps, and leaves the chain to go on from wherever that ends.
    fn jump(&mut self, posterior: &mut Posterior, probe: &mut Probe) -> Result<(), Error> {
        let Some(log_density) = self.log_density else {
            return Ok(());
        };
        let mut current = Visit {
            position: self.chain.position().to_vec(),
            log_density,
            gradient: None,
        };
        if let Some(pooled) = self.pooled.take() {
            self.retune(&pooled, posterior, &mut current.position, probe)?;
            current = Visit::new(current.position, posterior, probe)?;
        }
        if let Some(jumps) = &self.jumps {
            let curvatures = &self.coordinates.curvatures;
            let random = self.chain.random();
            let parts = probe.density.shrinkage()?;
            let mut position = current.position.clone();
            if let Some(assumed) =
                jumps.propose(curvatures, posterior, parts, &mut position, random)
            {
                current.consider(Visit::new(position, posterior, probe)?, -assumed, random);
            }
            for global in jumps.global_steps.iter().cycle().take(RESCALINGS) {
                let parts = probe.density.shrinkage()?;
                let mut position = current.position.clone();
                let step = global.spread * random.sample::<f64, _>(StandardNormal);
                let log_jacobian = posterior.rescale(parts, &mut position, global.index, step);
                current.consider(
                    Visit::new(position, posterior, probe)?,
                    log_jacobian,
                    random,
                );
            }
        }
        self.chain.move_to(&current.position);
        if let (Some(gradient), (_, Some(wanted))) = (current.gradient, self.chain.ask()) {
            wanted.copy_from_slice(&gradient);
            self.chain.tell(current.log_density)?;
        }
        Ok(())
    }

    /// Answers the chain until it has made an iteration.
    fn drive(&mut self, posterior: &mut Posterior, probe: &mut Probe) -> Result<Event, Error> {
        loop {
            if let Some(start) = self.chain.start() {
                let dimension = self.point.len();
                self.point.copy_from_slice(&start[..dimension]);
                probe.initialise(&mut self.point)?;
                let (ratios, hyperparameters) = start.split_at_mut(posterior.scales.len());
                (probe.density.shrinkage()?).split(&self.point, hyperparameters, ratios);
            }
            let (position, gradient) = self.chain.ask();
            let gradient = gradient.expect("NUTS asks for gradients");
            let log_density = evaluate(posterior, probe, position, gradient)?;
            match self.chain.tell(log_density) {
                Ok(Event::Pending) => {}
                Ok(event) => return Ok(event),
                Err(mut error) => {
                    if let Error::Initialisation { point, .. } = &mut error {
                        point.clone_from(&self.point);
                    }
                    return Err(probe.explained(error));
                }
            }
        }
    }

    fn iterate(&mut self, posterior: &mut Posterior, probe: &mut Probe) -> Result<Event, Error> {
        self.jump(posterior, probe)?;
        let event = self.drive(posterior, probe)?;
        self.log_density = Some(self.chain.log_density());
        let parts = probe.density.shrinkage()?;
        let position = self.chain.position();
        let Event::Draw(latest) = event else {
            if !self.chain.has_frozen_map() {
                self.measures.observe(posterior, parts, position);
            }
            if self.chain.tuning().iterations >= SETTLED {
                self.pace.observe(position);
            }
            posterior.join(parts, position, &mut self.point);
            return Ok(event);
        };
        let (count, earlier) = std::mem::take(&mut self.repeated);
        let mut all = latest.after(&earlier);
        if count + 1 < self.repeats {
            self.repeated = (count + 1, all);
            return Ok(Event::Pending);
        }
        posterior.join(parts, position, &mut self.point);
        all.log_density = probe.height(&self.point)?;
        Ok(Event::Draw(all))
    }
}

/// A position between two trajectories.
struct Visit {
    position: Vec<f64>,
    log_density: f64,
    gradient: Option<Vec<f64>>,
}

impl Visit {
    fn new(
        position: Vec<f64>,
        posterior: &mut Posterior,
        probe: &mut Probe,
    ) -> Result<Visit, Error> {
        let mut gradient = vec![0.0; position.len()];
        Ok(Visit {
            log_density: evaluate(posterior, probe, &position, &mut gradient)?,
            position,
            gradient: Some(gradient),
        })
    }

    /// Metropolis's test, given the log of all that is in the ratio but the
    /// densities.
    fn consider(&mut self, proposal: Visit, log_ratio: f64, random: &mut Random) {
        let mut slopes = proposal.gradient.iter().flatten();
        let is_finite = proposal.log_density.is_finite() && slopes.all(|it| it.is_finite());
        let log_ratio = log_ratio + proposal.log_density - self.log_density;
        if is_finite && log_ratio > -random.sample::<f64, _>(Exp1) {
            *self = proposal;
        }
    }
}

fn evaluate(
    posterior: &mut Posterior,
    probe: &mut Probe,
    position: &[f64],
    gradient: &mut [f64],
) -> Result<f64, Error> {
    probe.go_on()?;
    probe.gradient_evaluations += 1;
    Ok(posterior.log_density(probe.density.shrinkage()?, position, gradient))
}

impl Process for ShrinkageChain {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let mut posterior = match self.posterior.take() {
            Some(posterior) => posterior,
            None => {
                let regression = probe.density.shrinkage()?.regression();
                Posterior::new(regression, &self.coordinates, self.instructions.arch)
            }
        };
        let event = self.iterate(&mut posterior, probe);
        self.posterior = Some(posterior);
        event
    }

    fn position(&self) -> &[f64] {
        &self.point
    }

    fn report(&self, report: &mut Report) {
        let count = self.coordinates.curvatures.len();
        let repeats = match self.repeats {
            1 => String::new(),
            repeats => format!(", {repeats} transitions a draw"),
        };
        report.tuning = Some(self.chain.tuning());
        report.choice = Some(format!(
            "HMC and NUTS, with jumps among {count} predictors under a shrinkage prior{repeats}"
        ));
    }
}
