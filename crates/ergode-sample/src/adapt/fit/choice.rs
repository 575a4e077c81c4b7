//! Chooses among maps by measurement.
//!
//! Each candidate is fitted to the older draws and scored on the newest. Costs
//! are counted, in rough nanoseconds, and never timed, so the choice depends on
//! the seed alone. The effort of a fit is charged at about three times its
//! time, since every chain waits for it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::linear::{Fits, Form, Linear, leading_directions};
use super::sample::{Draws, Sample};
use super::{forest, hierarchy, warps};
use crate::map::{Map, Recentring, Untangling};
use crate::math::vector::{centre, squares};
use crate::settings::Metric;
use crate::settings::policy::cost;
use crate::settings::policy::maps::*;

/// What is asked of the fits of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fitter {
    pub metric: Metric,
    pub gradient_cost: f64,
    pub has_gradient: bool,
    /// Whether the maps are for `auto`, which untangles and needs a centre.
    pub automatic: bool,
    /// The hyperparameters of the latest map that had any. Under that map they
    /// stand out less, and could be lost again.
    pub hyperparameters: Vec<usize>,
}

/// The divergence that a map leaves on draws that it has not seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Quality {
    pub loss: f64,
    /// That of the worst direction. One whose variance is v, or 1/v, has v +
    /// 1/v - 2.
    pub worst: f64,
}

impl Quality {
    pub const UNKNOWN: Quality = Quality {
        loss: f64::INFINITY,
        worst: f64::INFINITY,
    };
}

pub(crate) struct Fitted {
    pub map: Map,
    pub quality: Quality,
    /// Roughly how many nanoseconds a step takes under it, and how many it took
    /// to find.
    pub step_cost: f64,
    pub effort: f64,
}

/// What a map is made of.
#[derive(Clone, Debug, Default)]
struct Layers {
    hyperparameters: Vec<usize>,
    has_warps: bool,
    has_links: bool,
    form: Form,
}

enum Layer {
    Hyperparameters,
    Warps,
    Links,
}

/// One choice in the making.
struct Comparison<'a> {
    fitter: &'a Fitter,
    scales: &'a [f64],
    /// The best so far, with its time for an effective draw, up to a factor.
    best: Layers,
    quality: Quality,
    work: f64,
    effort: f64,
    /// The most effort that one linear form may take.
    budget: f64,
}

impl Fitter {
    /// The cheapest fit, which is not scored. It updates `scales`.
    pub fn refresh(&self, sample: &Sample, scales: &mut Vec<f64>) -> Fitted {
        let n = sample.len();
        let d = sample.dimension();
        let linear = if self.has_gradient {
            Fits::new(sample, scales).diagonal
        } else {
            let dense = self.metric == Metric::Dense
                || (self.metric == Metric::Auto && d <= MOST_DENSE_WITHOUT_GRADIENTS);
            Linear::fit_points(sample, dense, scales)
        };
        scales.clone_from(&linear.scales);
        let step_cost = self.step_cost(&linear, &Untangling::default());
        Fitted {
            map: linear.whitening().into(),
            quality: Quality::UNKNOWN,
            step_cost,
            effort: cost::scales(n, d),
        }
    }

    /// The map that does best on all but the first `older` draws, fitted again
    /// to the whole sample.
    pub fn choose(&self, draws: Draws, older: usize, budget: f64, scales: &mut Vec<f64>) -> Fitted {
        let sample = Sample::new(draws);
        let plain = self.refresh(&sample, scales);
        let best = Layers::default();
        let quality = Quality::UNKNOWN;
        let effort = plain.effort;
        let mut trial = Comparison {
            fitter: self,
            scales,
            best,
            quality,
            work: f64::INFINITY,
            effort,
            budget,
        };
        trial.run(&[&draws[..older], &draws[older..]].map(Sample::new));
        let Layers {
            hyperparameters,
            has_warps,
            has_links,
            form,
        } = trial.best;
        let quality = trial.quality;
        let effort = cost::REFIT * trial.effort;

        let recentring = hierarchy::fit(&sample, &hyperparameters).map(hierarchy::Hierarchy::map);
        let mut untangling = Untangling {
            recentring,
            ..Untangling::default()
        };
        if has_warps {
            untangling.warps = warps::fit(&sample.moved(&mut untangling));
        }
        if has_links {
            untangling.forest = forest::fit(&sample.moved(&mut untangling));
        }
        let Some(linear) = Fits::new(&sample.moved(&mut untangling), scales).of(form) else {
            return Fitted { effort, ..plain };
        };
        // A centre that is far off would cost the chain its digits.
        let centre = (self.automatic && quality.loss < MOST_CENTRED_LOSS).then(|| linear.centre());
        let step_cost = self.step_cost(&linear, &untangling);
        Fitted {
            map: Map {
                whitening: linear.whitening(),
                centre,
                untangling,
            },
            quality,
            step_cost,
            effort,
        }
    }

    fn step_cost(&self, linear: &Linear, untangling: &Untangling) -> f64 {
        let d = linear.scales.len();
        self.gradient_cost + cost::STEP + d as f64 + linear.cost() + untangling.cost(d)
    }
}

impl Comparison<'_> {
    /// Adds one layer after another, and keeps for the next each that lowers
    /// the divergence.
    fn run(&mut self, halves: &[Sample; 2]) {
        let n = halves[0].len();
        let d = halves[0].dimension();
        let mut kept = Untangling::default();
        let mut kept_recipe = Layers::default();
        let mut least = self.try_forms(halves.each_ref(), &kept_recipe, &kept);
        if !self.fitter.automatic || self.fitter.metric != Metric::Auto || n < FEWEST_FOR_LAYERS {
            return;
        }
        let mut training = Cow::Borrowed(&halves[0]);
        for layer in [Layer::Hyperparameters, Layer::Warps, Layer::Links] {
            if self.quality.loss < LEAST_LOSS {
                return;
            }
            let mut untangling = kept.clone();
            let mut recipe = kept_recipe.clone();
            let is_found = match layer {
                Layer::Hyperparameters => {
                    self.effort += cost::hyperparameters(n, d);
                    untangling.recentring =
                        hierarchy::find(&training, &self.fitter.hyperparameters);
                    recipe.hyperparameters = untangling
                        .recentring
                        .as_ref()
                        .map_or(Vec::new(), Recentring::hyperparameters);
                    untangling.recentring.is_some()
                }
                Layer::Warps => {
                    self.effort += cost::warps(n, d);
                    recipe.has_warps = true;
                    untangling.warps = warps::fit(&training);
                    !untangling.warps.is_empty()
                }
                Layer::Links => {
                    let tries = d >= LEAST_SPARSE && self.affords(cost::links(n, d));
                    recipe.has_links = true;
                    untangling.forest = tries.then(|| forest::fit(&training)).flatten();
                    untangling.forest.is_some()
                }
            };
            if is_found {
                let moved = halves.each_ref().map(|half| half.moved(&mut untangling));
                let loss = self.try_forms([&moved[0], &moved[1]], &recipe, &untangling);
                if loss < least - (LAYER_GAIN_SHARE * least).min(LAYER_GAIN) {
                    [training, _] = moved;
                    kept = untangling;
                    kept_recipe = recipe;
                    least = loss;
                }
            }
        }
    }

    fn affords(&mut self, effort: f64) -> bool {
        let affords = effort < self.budget || self.fitter.metric != Metric::Auto;
        self.effort += if affords { effort } else { 0.0 };
        affords
    }

    /// Returns the least divergence that any form leaves.
    fn try_forms(
        &mut self,
        [training, held_out]: [&Sample; 2],
        recipe: &Layers,
        untangling: &Untangling,
    ) -> f64 {
        let n = training.len();
        let d = training.dimension();
        let metric = self.fitter.metric;
        let rank = MOST_RANK.min(n / 4).min(d / 2);
        let free = metric == Metric::Auto;
        let dense = metric == Metric::Dense || (free && d <= MOST_DENSE && d < 2 * n);
        let forms = [
            (Form::Diagonal, free || metric == Metric::Diagonal),
            (
                Form::LowRank(rank),
                rank > 0 && (metric == Metric::LowRank || (free && d >= LEAST_SPARSE)),
            ),
            // A normal target needs no prior, and others need one that grows
            // with the number of correlations.
            (Form::Dense(SLIGHT_PRIOR), dense && (d < n || !free)),
            (Form::Dense(PRIOR_PER_DIMENSION * d as f64), dense),
        ];
        let fits = Fits::new(training, self.scales);
        let mut least = f64::INFINITY;
        for (form, _) in forms.into_iter().filter(|(_, wanted)| *wanted) {
            self.effort += cost::score(n, d);
            let affords = match form {
                Form::Diagonal => true,
                _ if self.quality.loss < LEAST_FORM_LOSS => break,
                Form::LowRank(rank) => self.affords(cost::low_rank(n, d, rank)),
                Form::Dense(_) => self.affords(cost::dense(n, d)),
            };
            let Some(linear) = affords.then(|| fits.of(form)).flatten() else {
                continue;
            };
            if matches!(form, Form::LowRank(_)) && free && linear.rank() == 0 {
                continue;
            }
            let mut residuals = linear.residuals(held_out);
            let freedom = held_out.len() as f64 - 1.0;
            let off_centre: f64 = residuals
                .columns_mut()
                .map(|column| centre(column).powi(2))
                .sum();
            let loss = squares(&residuals.values) / freedom;
            let worst = residuals.matrix() * leading_directions(&residuals, 1).matrix();
            let worst = squares(worst.col_as_slice(0)) / freedom;
            let step_cost = self.fitter.step_cost(&linear, untangling) + STEP_SURCHARGE;
            let work = (steps_for(loss) * step_cost + cost::transition(d)) * transitions_for(worst);
            if work < self.work {
                self.quality = Quality {
                    loss: loss + off_centre,
                    worst: worst + off_centre,
                };
                self.best = Layers {
                    form,
                    ..recipe.clone()
                };
                self.work = work;
            }
            least = least.min(loss);
        }
        least
    }
}
