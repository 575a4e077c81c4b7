//! What to do where importance sampling fails, from the cheapest remedy to the surest.

use ergode_compile::{Joint, OwnEffect, Runner};
use ergode_draws::first_few;
use ergode_sample::criticism::{Prediction, Quadrature, Weights, bridge, match_moments};
use serde::{Deserialize, Serialize};

use super::loo::{BLOCK_VALUES, Estimate, column, estimate_together, log_likelihoods};
use super::refit::Part;
use super::{Posterior, Reporting};
use crate::{Error, Verdict};

/// Where what is left out has a parameter to itself, the true Pareto k is near 1,
/// and a few thousand draws often show one under 0.7. They seldom show one under
/// this.
pub(super) const SUSPECT_K: f64 = 0.4;

/// Moment matching is given up once it has failed this many more times than it has
/// worked, since a failure costs about as much as a refit.
const MOST_FAILURES: usize = 4;

/// It takes so many observations at a time, on as many threads.
const MATCHED_TOGETHER: usize = 8;

/// An observation whose Pareto k was too high.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mended {
    /// Its place in `pointwise`, from 0.
    pub index: usize,
    pub name: String,
    /// Before it was mended.
    pub pareto_k: f64,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// A parameter that only this observation has was integrated out.
    Integration,
    MomentMatching,
    Refit,
}

impl Mended {
    pub(super) fn note(all: &[Mended], threshold: f64) -> Option<String> {
        let ways = [
            (Remedy::Integration, "by integrating out their own effects"),
            (Remedy::MomentMatching, "by moment matching"),
            (Remedy::Refit, "by refitting"),
        ];
        let counted = |(remedy, words)| match all.iter().filter(|it| it.remedy == remedy).count() {
            0 => None,
            count => Some(format!("{count} {words}")),
        };
        let ways = Vec::from_iter(ways.into_iter().filter_map(counted)).join(", ");
        let names = first_few(all.iter().map(|it| it.name.clone()));
        (!all.is_empty()).then(|| {
            format!("The Pareto k was over {threshold:.2} for {names}. All were mended: {ways}.")
        })
    }
}

pub(super) struct Mender<'a> {
    posterior: &'a Posterior,
    joint: &'a Joint,
    estimates: &'a mut [Estimate],
    verdict: &'a mut Verdict,
}

impl<'a> Mender<'a> {
    pub fn new(
        posterior: &'a Posterior,
        joint: &'a Joint,
        estimates: &'a mut [Estimate],
        verdict: &'a mut Verdict,
    ) -> Mender<'a> {
        Mender {
            posterior,
            joint,
            estimates,
            verdict,
        }
    }

    pub fn pareto_k(&self, observation: usize) -> f64 {
        self.estimates[observation].pareto_k
    }

    /// Brings each unit's Pareto k under the threshold.
    pub fn mend(
        &mut self,
        mut units: Vec<&Vec<usize>>,
        threshold: f64,
        is_one_at_a_time: bool,
    ) -> Result<Vec<Mended>, Error> {
        let entry = |&index: &usize| Mended {
            index,
            name: self.joint.name(index),
            pareto_k: self.pareto_k(index),
            remedy: Remedy::Refit,
        };
        let mut mended = Vec::from_iter(units.iter().copied().flatten().map(entry));
        mended.sort_by(|a, b| b.pareto_k.total_cmp(&a.pareto_k));
        for remedy in [Remedy::Integration, Remedy::MomentMatching] {
            let singles = Vec::from_iter(
                units
                    .iter()
                    .filter(|unit| unit.len() == 1)
                    .map(|unit| unit[0]),
            );
            match remedy {
                _ if singles.is_empty() => {}
                Remedy::Integration if !is_one_at_a_time => {}
                Remedy::Integration => self.integrate(threshold)?,
                _ => self.match_moments(&singles, threshold)?,
            }
            for entry in mended.iter_mut().filter(|it| it.remedy == Remedy::Refit) {
                if self.pareto_k(entry.index) <= threshold {
                    entry.remedy = remedy;
                }
            }
            units.retain(|unit| self.pareto_k(unit[0]) > threshold);
        }
        self.refit(&units)?;
        Ok(mended)
    }

    /// The mean likelihood under the posterior stays as it was.
    fn replace(&mut self, observation: usize, prediction: Prediction, pareto_k: f64) {
        let unweighted = self.estimates[observation].prediction.unweighted;
        self.estimates[observation] = Estimate {
            prediction: Prediction {
                unweighted,
                ..prediction
            },
            pareto_k,
        };
    }

    fn integrate(&mut self, threshold: f64) -> Result<(), Error> {
        let Posterior {
            model,
            points,
            control,
            ..
        } = self.posterior;
        let suspects = (0..self.estimates.len()).filter(|&index| self.pareto_k(index) > SUSPECT_K);
        let effects = self.joint.own_effects(&Vec::from_iter(suspects));
        for block in effects.chunks((BLOCK_VALUES / points.len()).max(1)) {
            let code = self.joint.effect_terms(block)?;
            let integrator = Integrator::new(block, model.compiled().integers(), points);
            let row = |runner: &mut Runner, index: usize| {
                integrator.log_likelihoods(runner, &points[index])
            };
            let rows = control.map(points.len(), || code.runner(), row)?;
            let weigh = |(): &mut (), index: usize| {
                let values = column(&rows, index);
                values
                    .iter()
                    .all(|it| it.is_finite())
                    .then(|| estimate_together(&[values])[0])
            };
            for (effect, estimate) in block.iter().zip(control.map(block.len(), || (), weigh)?) {
                if let Some(estimate) = estimate.filter(|it| it.pareto_k <= threshold) {
                    self.replace(effect.observation, estimate.prediction, estimate.pareto_k);
                }
            }
        }
        Ok(())
    }

    fn match_moments(&mut self, observations: &[usize], threshold: f64) -> Result<(), Error> {
        let Posterior {
            model,
            points,
            control,
            ..
        } = self.posterior;
        if !self.posterior.is_smooth() {
            return Ok(());
        }
        let log_density = |evaluator: &mut crate::Evaluator, point: &[f64]| {
            evaluator.log_density(point).unwrap_or(f64::NEG_INFINITY)
        };
        let log_densities = control.map(
            points.len(),
            || model.evaluator(),
            |it, index| log_density(it, &points[index]),
        )?;
        let mut credit = MOST_FAILURES as isize;
        for batch in observations.chunks(MATCHED_TOGETHER) {
            let codes = batch
                .iter()
                .map(|&observation| self.joint.log_likelihoods(&[observation]));
            let codes = codes.collect::<Result<Vec<_>, _>>()?;
            let matched = control.map(
                batch.len(),
                || model.evaluator(),
                |evaluator, index| {
                    let mut runner = codes[index].runner();
                    let mut own = |point: &[f64]| {
                        runner
                            .values(point)
                            .and_then(|mut it| it.next())
                            .unwrap_or(f64::NAN)
                    };
                    let weights =
                        Weights::without(&Vec::from_iter(points.iter().map(|point| own(point))));
                    match_moments(points, &log_densities, weights, threshold, |point| {
                        [log_density(evaluator, point), own(point)]
                    })
                },
            )?;
            for (&observation, outcome) in batch.iter().zip(matched) {
                credit += if outcome.is_some() { 1 } else { -1 };
                if let Some((prediction, pareto_k)) = outcome {
                    self.replace(observation, prediction, pareto_k);
                }
            }
            if credit <= 0 {
                break;
            }
        }
        Ok(())
    }

    /// Samples the posterior without each unit in turn.
    pub fn refit(&mut self, units: &[&Vec<usize>]) -> Result<(), Error> {
        let Posterior {
            model,
            points,
            control,
            ..
        } = self.posterior;
        let mut unconverged = Vec::new();
        for unit in units {
            let code = self.joint.without(unit)?;
            let refit =
                Part::new(&code, model).sample(control.settings(unit[0]), points, control)?;
            unconverged.extend(refit.unconverged.map(|_| self.joint.name(unit[0])));
            let equal = Weights::equal(refit.points.len());
            for block in unit.chunks((BLOCK_VALUES / refit.points.len()).max(1)) {
                let rows = log_likelihoods(self.joint, block, &refit.points, control)?;
                let mut predictions = control.map(
                    block.len(),
                    || (),
                    |(), index| equal.predict(&column(&rows, index)),
                )?;
                // One predictive density is the ratio of the two posteriors' constants.
                // The draws of both measure that far better than the refit's alone.
                if unit.len() == 1 {
                    let with = log_likelihoods(self.joint, block, points, control)?;
                    let ratio = bridge(&column(&with, 0), &column(&rows, 0));
                    predictions[0].elpd = ratio.estimate;
                    predictions[0].variance = ratio.variance;
                }
                for (&observation, prediction) in block.iter().zip(predictions) {
                    self.replace(observation, prediction, 0.0);
                }
            }
        }
        if !unconverged.is_empty() {
            self.verdict.report(
                format!(
                    "The refit did not converge without {}.",
                    first_few(unconverged.into_iter())
                ),
                "A parameter may have nothing else to inform it. Give it a proper prior.",
            );
        }
        Ok(())
    }
}

/// Integrates out each of some effects, all in the same runs of their code.
struct Integrator<'a> {
    effects: &'a [OwnEffect],
    rule: Quadrature,
    ranges: Vec<Range>,
}

enum Range {
    /// With its posterior standard deviation.
    Real(f64),
    Integer([i32; 2]),
}

impl<'a> Integrator<'a> {
    fn new(
        effects: &'a [OwnEffect],
        integers: &[(usize, [i32; 2])],
        points: &[Vec<f64>],
    ) -> Integrator<'a> {
        let range = |effect: &OwnEffect| match integers
            .binary_search_by_key(&effect.coordinate, |it| it.0)
        {
            Ok(place) => Range::Integer(integers[place].1),
            Err(_) => Range::Real(
                ergode_sample::variance(points, effect.coordinate)
                    .unwrap_or(1.0)
                    .sqrt(),
            ),
        };
        Integrator {
            effects,
            rule: Quadrature::real(),
            ranges: effects.iter().map(range).collect(),
        }
    }

    /// NaN where an integral can't be trusted.
    fn log_likelihoods(&self, runner: &mut Runner, point: &[f64]) -> Vec<f64> {
        let count = self.rule.offsets.len();
        let mut nodes = vec![[f64::NEG_INFINITY; 2]; self.effects.len() * count];
        let mut moved = point.to_vec();
        for (node, offset) in self.rule.offsets.iter().enumerate() {
            for (effect, range) in self.effects.iter().zip(&self.ranges) {
                moved[effect.coordinate] = match *range {
                    Range::Real(scale) => point[effect.coordinate] + scale * offset,
                    Range::Integer([low, high]) => (f64::from(low) + node as f64).min(high.into()),
                };
            }
            // Far out some checks fail, but the other effects' values are still right.
            runner.run(&moved);
            for (index, value) in runner.outputs().enumerate() {
                nodes[index / 2 * count + node][index % 2] = value.max(f64::NEG_INFINITY);
            }
        }
        let mean = |(nodes, range): (&[[f64; 2]], &Range)| match *range {
            Range::Real(_) => self.rule.log_mean(nodes),
            Range::Integer([low, high]) => nodes
                .get(..=high.abs_diff(low) as usize)
                .map(Quadrature::log_mean_of_all),
        };
        nodes
            .chunks(count)
            .zip(&self.ranges)
            .map(|it| mean(it).unwrap_or(f64::NAN))
            .collect()
    }
}
