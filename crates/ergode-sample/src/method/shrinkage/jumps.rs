//! Moves that switch a predictor on or off, or exchange it for a similar one.
//!
//! Each local scale is confined to a lattice of a few values about its own, and
//! summed out. A coefficient can then go from the spike to the slab in one
//! Metropolis step, which costs one pass over the rows. Hundreds of steps are
//! made in random order, so the whole is reversible, and one last test corrects
//! for any dependence between the local scales.

use pulp::{Simd, WithSimd};
use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

use super::coordinates::{Likelihood, Posterior, contraction};
use super::mixture::{COMPONENTS, Mixture};
use crate::math::lanes::Lanes;
use crate::math::random::Random;
use crate::settings::policy::shrinkage::*;
use crate::target::Shrinkage;

/// Which steps are proposed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Jumps {
    /// The coefficients that are most often away from zero.
    pub contenders: Vec<usize>,
    pub exchanges: Vec<Exchange>,
    /// For each coefficient's first local scale, its second, and so on.
    pub ranges: Vec<ScaleRange>,
    /// The step of a random walk for each unshared hyperparameter.
    pub steps: Vec<f64>,
    pub global_steps: Vec<GlobalStep>,
    /// How many times a single coefficient is redrawn.
    pub updates: usize,
}

/// Where a lattice lies, and the standard deviation of the local scales on it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ScaleRange {
    pub centre: f64,
    pub spread: f64,
}

/// A global scale, and the standard deviation of its random walk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct GlobalStep {
    pub index: usize,
    pub spread: f64,
}

/// The second coefficient becomes the first times `ratio`, and the first the
/// second over it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Exchange {
    pub pair: [usize; 2],
    pub ratio: f64,
}

/// The values that one local scale of each coefficient may take.
struct Lattice {
    spacing: f64,
    /// By coefficient: the hyperparameter, if it has one, and which of the
    /// values it has now.
    places: Vec<(Option<usize>, usize)>,
    /// By value, and then by coefficient.
    scales: Vec<f64>,
    log_priors: Vec<f64>,
}

/// A run of steps on one lattice.
struct Run<'a> {
    jumps: &'a Jumps,
    curvatures: &'a [f64],
    lattice: &'a Lattice,
    posterior: &'a mut Posterior,
    parts: &'a mut dyn Shrinkage,
    w: &'a mut [f64],
    hyperparameters: &'a mut [f64],
    random: &'a mut Random,
    proposal: Likelihood,
    priors: Priors,
    has_moved: Vec<bool>,
}

/// The coefficients' mixtures, each made when it is first needed.
struct Priors {
    places: Vec<Option<usize>>,
    mixtures: Vec<Option<Mixture>>,
}

impl Jumps {
    /// Moves `position`, and returns the change in the log density that the
    /// steps assumed. The move is to be tested against the true change.
    pub fn propose(
        &self,
        curvatures: &[f64],
        posterior: &mut Posterior,
        parts: &mut dyn Shrinkage,
        position: &mut [f64],
        random: &mut Random,
    ) -> Option<f64> {
        let count = curvatures.len();
        let lattice = Lattice::new(&self.ranges, parts, &position[count..], random)?;
        for (j, &(_, now)) in lattice.places.iter().enumerate() {
            posterior.scales[j] = lattice.scales[now * count + j];
        }
        posterior.locate_given_scales(position);
        posterior.likelihood.evaluate(parts);
        let before = posterior.likelihood.value;
        let (w, hyperparameters) = position.split_at_mut(count);
        let arch = posterior.arch;
        let run = Run {
            jumps: self,
            curvatures,
            lattice: &lattice,
            proposal: posterior.likelihood.clone(),
            posterior,
            parts,
            w,
            hyperparameters,
            random,
            priors: Priors {
                places: vec![None; count],
                mixtures: Vec::with_capacity(count),
            },
            has_moved: vec![false; count],
        };
        let of_priors = arch.dispatch(run);
        Some(of_priors + posterior.likelihood.value - before)
    }
}

impl Lattice {
    /// The line is cut into windows, and a local scale stays in its own. So
    /// every point of a lattice gives the same lattice.
    fn new(
        ranges: &[ScaleRange],
        parts: &mut dyn Shrinkage,
        hyperparameters: &[f64],
        random: &mut Random,
    ) -> Option<Lattice> {
        let which = random.random_range(0..ranges.len());
        let ScaleRange { centre, spread } = ranges[which];
        let spacing = spread * random.random_range(SPACING);
        let start = centre - spacing * (COMPONENTS / 2) as f64;
        let place = |own: &Vec<usize>| {
            let local = own.get(which).copied();
            let steps = local.map_or(0.0, |it| ((hyperparameters[it] - start) / spacing).floor());
            (local, (steps as i64).rem_euclid(COMPONENTS as i64) as usize)
        };
        let places: Vec<_> = parts.regression().local_scales.iter().map(place).collect();
        let count = places.len();
        let mut scales = vec![0.0; COMPONENTS * count];
        let mut log_priors = scales.clone();
        let mut shifted = hyperparameters.to_vec();
        let rows = scales.chunks_mut(count).zip(log_priors.chunks_mut(count));
        for (k, (scales, log_priors)) in rows.enumerate() {
            for &(local, now) in &places {
                if let Some(local) = local {
                    shifted[local] = hyperparameters[local] + spacing * (k as f64 - now as f64);
                }
            }
            parts.locals(&shifted, scales, log_priors).then_some(())?;
        }
        Some(Lattice {
            spacing,
            places,
            scales,
            log_priors,
        })
    }

    /// The scales and the log priors of one coefficient.
    #[inline(always)]
    fn column(&self, coefficient: usize) -> [Lanes; 2] {
        let mut column = [Lanes::ZERO; 2];
        for k in 0..COMPONENTS {
            column[0].0[k] = self.scales[k * self.places.len() + coefficient];
            column[1].0[k] = self.log_priors[k * self.places.len() + coefficient];
        }
        column
    }
}

impl Priors {
    /// The index of a coefficient's mixture.
    #[inline(always)]
    fn prepare(&mut self, simd: impl Simd, j: usize, lattice: &Lattice, curvature: f64) -> usize {
        if let Some(place) = self.places[j] {
            return place;
        }
        let [scales, log_priors] = lattice.column(j);
        let place = self.mixtures.len();
        self.places[j] = Some(place);
        self.mixtures
            .push(Mixture::new(simd, scales, log_priors, curvature));
        place
    }
}

impl WithSimd for Run<'_> {
    /// The change in the log prior.
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> f64 {
        let jumps = self.jumps;
        let exchanges =
            (EXCHANGES_PER_UPDATE * jumps.updates).min(MOST_REPEATS * jumps.exchanges.len());
        let walks = (jumps.updates / UPDATES_PER_WALK).min(MOST_REPEATS * jumps.steps.len());
        let of_any = (SHARE_OF_ANY * jumps.updates as f64) as usize;
        let total = exchanges + walks + jumps.updates;
        for _ in 0..total {
            let ticket = self.random.random_range(0..total);
            if ticket < exchanges {
                let exchange = self.random.random_range(0..jumps.exchanges.len());
                self.exchange(simd, jumps.exchanges[exchange]);
            } else if ticket < exchanges + walks {
                self.walk();
            } else if ticket < exchanges + walks + of_any {
                let coefficient = self.random.random_range(0..self.curvatures.len());
                self.update(simd, coefficient);
            } else {
                let contender = self.random.random_range(0..jumps.contenders.len());
                self.update(simd, jumps.contenders[contender]);
            }
        }
        let mut change = 0.0;
        for j in 0..self.w.len() {
            change += self.redraw_scale(simd, j);
        }
        change
    }
}

impl Run<'_> {
    /// Proposes a coefficient from its posterior under a quadratic likelihood,
    /// which has the true slope at its present value.
    #[inline(always)]
    fn update(&mut self, simd: impl Simd, j: usize) {
        let place = self
            .priors
            .prepare(simd, j, self.lattice, self.curvatures[j]);
        let Some(prior) = &self.priors.mixtures[place] else {
            return;
        };
        let Posterior {
            directions,
            likelihood,
            coefficients,
            ..
        } = &*self.posterior;
        let curvature = self.curvatures[j];
        let old = coefficients[j];
        let slope = directions.slope(simd, j, &likelihood.gradient) + curvature * old;
        let forth = prior.given(simd, slope);
        let new = prior.draw(slope, &forth, self.random);

        let proposal = &mut self.proposal;
        proposal.arguments.copy_from_slice(&likelihood.arguments);
        directions.step(simd, j, new - old, &mut proposal.arguments);
        proposal.evaluate(self.parts);
        let new_slope = directions.slope(simd, j, &proposal.gradient) + curvature * new;
        let back = prior.given(simd, new_slope);
        let log_forth = (slope - 0.5 * curvature * new) * new;
        let log_back = (new_slope - 0.5 * curvature * old) * old;
        if self.accepts(log_back - log_forth + forth.log_ratio(&back)) {
            self.set(j, new);
        }
    }

    #[inline(always)]
    fn exchange(&mut self, simd: impl Simd, Exchange { pair, ratio }: Exchange) {
        let old = pair.map(|j| self.posterior.coefficients[j]);
        let new = [old[1] / ratio, old[0] * ratio];
        // The way back is skipped just when this is.
        let size = old[0].abs().max(new[0].abs());
        if self.curvatures[pair[0]] * size * size < SMALLEST_EXCHANGED {
            return;
        }
        let likelihood = &self.posterior.likelihood;
        let arguments = &mut self.proposal.arguments;
        arguments.copy_from_slice(&likelihood.arguments);
        let mut log_ratio = 0.0;
        for (side, j) in pair.into_iter().enumerate() {
            let place = self
                .priors
                .prepare(simd, j, self.lattice, self.curvatures[j]);
            let Some(prior) = &self.priors.mixtures[place] else {
                return;
            };
            log_ratio += prior
                .at(simd, new[side])
                .log_ratio(&prior.at(simd, old[side]));
            (self.posterior.directions).step(simd, j, new[side] - old[side], arguments);
        }
        self.proposal.evaluate(self.parts);
        if self.accepts(log_ratio) {
            self.set(pair[0], new[0]);
            self.set(pair[1], new[1]);
        }
    }

    /// Moves an unshared hyperparameter.
    fn walk(&mut self) {
        let index = self.random.random_range(0..self.jumps.steps.len());
        let step = self.jumps.steps[index] * self.random.sample::<f64, _>(StandardNormal);
        let regression = &self.posterior.regression;
        let hyperparameter = regression.observed[index];
        let arguments = &self.posterior.likelihood.arguments;
        self.proposal.arguments.copy_from_slice(arguments);
        *self.proposal.argument(regression.rows + index) += step;
        self.proposal.evaluate(self.parts);
        if self.accepts(0.0) {
            self.hyperparameters[hyperparameter] += step;
        }
    }

    /// Metropolis's test of the proposal, given the log of all that is in the
    /// ratio but the likelihood.
    #[inline(always)]
    fn accepts(&mut self, log_ratio: f64) -> bool {
        let current = &mut self.posterior.likelihood;
        let log_ratio = log_ratio + self.proposal.value - current.value;
        let is_accepted = log_ratio > -self.random.sample::<f64, _>(Exp1);
        if is_accepted {
            std::mem::swap(current, &mut self.proposal);
        }
        is_accepted
    }

    #[inline(always)]
    fn set(&mut self, j: usize, coefficient: f64) {
        self.posterior.coefficients[j] = coefficient;
        self.has_moved[j] = true;
    }

    /// Draws the local scale of a coefficient that has moved, and sets its `w`.
    /// Returns the change in their log prior.
    #[inline(always)]
    fn redraw_scale(&mut self, simd: impl Simd, j: usize) -> f64 {
        let place = self.priors.places[j].filter(|_| self.has_moved[j]);
        let Some(prior) = place.and_then(|it| self.priors.mixtures[it].as_ref()) else {
            return 0.0;
        };
        let coefficient = self.posterior.coefficients[j];
        let (local, old) = self.lattice.places[j];
        let new = prior.at(simd, coefficient).pick(self.random);
        let [Lanes(scales), Lanes(log_priors)] = self.lattice.column(j);
        let precision = self.posterior.precisions[j];
        let old_contraction = contraction(precision, scales[old]);
        let new_contraction = contraction(precision, scales[new]);
        let old_ratio = self.w[j] * old_contraction;
        let new_ratio = coefficient / scales[new];
        self.w[j] = new_ratio / new_contraction;
        if let Some(local) = local {
            self.hyperparameters[local] += self.lattice.spacing * (new as f64 - old as f64);
        }
        log_priors[new] - log_priors[old] + (new_contraction / old_contraction).ln()
            - 0.5 * (new_ratio * new_ratio - old_ratio * old_ratio)
    }
}
