//! Cross-validation: how well a model predicts observations that it has not seen.

use std::fmt;

use ergode_compile::{Joint, LOG_LIK};
use ergode_draws::first_few;
use ergode_sample::criticism::{Prediction, Weights, pareto_threshold};
use serde::{Deserialize, Serialize};

use super::compare::Observed;
use super::joints::Joints;
use super::mend::{Mended, Mender, SUSPECT_K};
use super::sets::{LeaveOut, Sets};
use super::text::table;
use super::{Control, Posterior, Reporting, rows};
use crate::{Draws, Error, Sampler, Verdict};

/// How many log likelihoods are held at once (32 MB).
pub(super) const BLOCK_VALUES: usize = 4 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loo {
    /// The sum of the log predictive densities, and its standard error over data
    /// sets.
    pub elpd_loo: f64,
    pub se: f64,
    /// The effective number of parameters.
    pub p_loo: f64,
    /// The Monte Carlo standard error of `elpd_loo`.
    pub mcse: f64,
    /// For each observation, in the order of the data.
    pub pointwise: Vec<f64>,
    /// That of the weights which were used in the end. It is 0 after a refit.
    pub pareto_k: Vec<f64>,
    pub mended: Vec<Mended>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub(super) observed: Observed,
    #[serde(skip)]
    pub(super) sets: Sets,
}

/// What is known of one observation.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub prediction: Prediction,
    pub pareto_k: f64,
}

impl Posterior {
    /// Estimates the log predictive density of each observation from the others, by
    /// Pareto-smoothed importance sampling. Where that can't be trusted, it
    /// integrates out the observation's own effect, matches moments, or refits.
    ///
    /// # Errors
    /// Which statement hides the observations, and what to add.
    pub fn loo(&self, leave_out: &LeaveOut) -> Result<Loo, Error> {
        self.loo_with(&Joints::of(&self.model), leave_out, self.inherited())
    }

    pub(super) fn loo_with(
        &self,
        joints: &Joints,
        leave_out: &LeaveOut,
        mut verdict: Verdict,
    ) -> Result<Loo, Error> {
        self.require_draws_for("cross-validation")?;
        let joint = match joints.by_log_lik() {
            Err(why) if leave_out.is_one_at_a_time() => {
                return self.loo_by_generating(verdict).unwrap_or(Err(why));
            }
            joint => joint?,
        };
        if joint.len() < 2 {
            return Err(too_few(joint));
        }
        verdict.notes = [&joint.describe()[..], joint.notes()].concat();
        let sets = self.sets(joint, leave_out)?;
        let units = sets.units(joint.len());
        let mut threshold = pareto_threshold(self.points.len());
        if leave_out.group.is_some() {
            threshold = threshold.min(SUSPECT_K);
        }
        let mut estimates = self.by_importance(joint, &units)?;
        let mut mender = Mender::new(self, joint, &mut estimates, &mut verdict);
        let is_high = |unit: &&Vec<usize>| mender.pareto_k(unit[0]) > threshold;
        let mended = match leave_out.folds {
            Some(_) => mender.refit(&Vec::from_iter(&units)).map(|()| Vec::new())?,
            None if leave_out.mend => {
                let high = Vec::from_iter(units.iter().filter(is_high));
                mender.mend(high, threshold, leave_out.is_one_at_a_time())?
            }
            None => Vec::new(),
        };
        verdict.notes.extend(sets.note(leave_out));
        verdict.notes.extend(Mended::note(&mended, threshold));
        report_high(
            &estimates,
            threshold,
            |index| joint.name(index),
            "Run it again with mending.",
            &mut verdict,
        );
        Ok(Loo {
            mended,
            ..Loo::new(&estimates, Observed::of(joint), sets, verdict)
        })
    }

    /// A `log_lik` that can't be traced can still be computed, though not mended.
    fn loo_by_generating(&self, inherited: Verdict) -> Option<Result<Loo, Error>> {
        let variables = self.model.compiled().variables();
        variables.iter().find(|it| it.name == LOG_LIK)?;
        let sampler = Sampler::new(self.control.settings(0)).keep([LOG_LIK]);
        let fit = sampler.generate(&self.model, &self.draws);
        Some(fit.and_then(|fit| Loo::of_columns(&fit.draws, inherited, &self.control)))
    }

    /// Weighs the draws for each unit of observations, a block of them at a time. A
    /// unit that is larger than a block gets an infinite Pareto k.
    fn by_importance(&self, joint: &Joint, units: &[Vec<usize>]) -> Result<Vec<Estimate>, Error> {
        let room = (BLOCK_VALUES / self.points.len()).max(1);
        let pieces = units
            .iter()
            .flat_map(|unit| unit.chunks(room).map(|piece| (piece, unit.len() <= room)));
        let pieces = Vec::from_iter(pieces);
        let mut estimates = vec![None; joint.len()];
        let mut rest = &pieces[..];
        while !rest.is_empty() {
            let mut firsts = vec![0];
            for (piece, _) in rest {
                match firsts[firsts.len() - 1] + piece.len() {
                    end if end <= room => firsts.push(end),
                    _ => break,
                }
            }
            let block = rest
                .split_off(..firsts.len() - 1)
                .expect("they were counted");
            let observations = Vec::from_iter(block.iter().flat_map(|(piece, _)| *piece).copied());
            let values = log_likelihoods(joint, &observations, &self.points, &self.control)?;
            let weigh = |(): &mut (), index: usize| {
                let columns = Vec::from_iter(
                    (firsts[index]..firsts[index + 1]).map(|at| column(&values, at)),
                );
                let mut own = estimate_together(&columns);
                own.iter_mut()
                    .filter(|_| !block[index].1)
                    .for_each(|it| it.pareto_k = f64::INFINITY);
                own
            };
            let weighed = self.control.map(block.len(), || (), weigh)?;
            for (&observation, estimate) in observations.iter().zip(weighed.into_iter().flatten()) {
                estimates[observation] = Some(estimate);
            }
        }
        Ok(estimates.into_iter().flatten().collect())
    }
}

/// A row for each point, with a value for each observation.
pub(super) fn log_likelihoods(
    joint: &Joint,
    observations: &[usize],
    points: &[Vec<f64>],
    control: &Control,
) -> Result<Vec<Vec<f64>>, Error> {
    let code = joint.log_likelihoods(observations)?;
    let row = |runner: &mut ergode_compile::Runner, index: usize| {
        runner.values(&points[index]).map(Vec::from_iter)
    };
    let rows = control.map(points.len(), || code.runner(), row)?;
    // A point of a refit may rule out what it has not seen.
    let or_impossible =
        |row: Option<Vec<f64>>| row.unwrap_or_else(|| vec![f64::NEG_INFINITY; observations.len()]);
    Ok(rows.into_iter().map(or_impossible).collect())
}

pub(super) fn column(rows: &[Vec<f64>], index: usize) -> Vec<f64> {
    rows.iter().map(|row| row[index]).collect()
}

/// The estimates for observations that are left out together, from the log
/// likelihood of each at every draw.
pub(super) fn estimate_together(columns: &[Vec<f64>]) -> Vec<Estimate> {
    let total = |draw: usize| -columns.iter().map(|column| column[draw]).sum::<f64>();
    let weights = Weights::new((0..columns[0].len()).map(total).collect());
    let estimate = |column: &Vec<f64>| Estimate {
        prediction: weights.predict(column),
        pareto_k: weights.pareto_k,
    };
    columns.iter().map(estimate).collect()
}

fn too_few(joint: &Joint) -> Error {
    let found = match joint.describe().first() {
        Some(sentence) => format!("the program has only one observation. {sentence}"),
        None => "the program has no observations.".into(),
    };
    let advice =
        "Give each observation a density of its own, or add `log_lik` to the generated quantities";
    Error::Data(
        format!("nothing can be left out, as {found} {advice}, with an element for each.").into(),
    )
}

fn report_high(
    estimates: &[Estimate],
    threshold: f64,
    name: impl Fn(usize) -> String,
    advice: &str,
    verdict: &mut Verdict,
) {
    let high =
        Vec::from_iter((0..estimates.len()).filter(|&index| estimates[index].pareto_k > threshold));
    if !high.is_empty() {
        let names = first_few(high.into_iter().map(&name));
        verdict.report(
            format!(
                "The Pareto k is over {threshold:.2} for {names}, so the estimate is unreliable."
            ),
            advice,
        );
    }
    let lost = Vec::from_iter(
        (0..estimates.len()).filter(|&index| !estimates[index].prediction.elpd.is_finite()),
    );
    if !lost.is_empty() {
        let names = first_few(lost.into_iter().map(&name));
        let advice =
            "The model rules it out when it is left out, or its log likelihood is not a number.";
        verdict.report(
            format!("The predictive density is not positive for {names}."),
            advice,
        );
    }
}

impl Loo {
    fn new(estimates: &[Estimate], observed: Observed, sets: Sets, verdict: Verdict) -> Loo {
        let total =
            |of: fn(&Prediction) -> f64| estimates.iter().map(|it| of(&it.prediction)).sum::<f64>();
        let pointwise = Vec::from_iter(estimates.iter().map(|it| it.prediction.elpd));
        Loo {
            elpd_loo: total(|it| it.elpd),
            se: sets.error_of_sum(pointwise.iter().copied()),
            p_loo: total(|it| it.unweighted - it.elpd),
            mcse: total(|it| it.variance).sqrt(),
            pointwise,
            pareto_k: estimates.iter().map(|it| it.pareto_k).collect(),
            mended: Vec::new(),
            verdict,
            observed,
            sets,
        }
    }

    /// From the columns of `log_lik` alone, as for draws that have no Stan program.
    /// Nothing is mended.
    pub fn from_log_lik(draws: &Draws, control: &Control) -> Result<Loo, Error> {
        Loo::of_columns(draws, Verdict::clean(), control)
    }

    fn of_columns(draws: &Draws, mut verdict: Verdict, control: &Control) -> Result<Loo, Error> {
        let names = &draws.header.columns;
        let is_log_lik = |&index: &usize| names[index].split(['.', '[']).next() == Some(LOG_LIK);
        let places = Vec::from_iter((0..names.len()).filter(is_log_lik));
        let rows = Vec::from_iter(rows(draws));
        if places.len() < 2 || rows.len() < super::FEWEST_DRAWS {
            let problem = format!(
                "without its Stan program and data, a fit needs {} draws of `log_lik`, with an element for each observation",
                super::FEWEST_DRAWS
            );
            return Err(Error::Data(problem.into()));
        }
        let estimate = |(): &mut (), index: usize| {
            estimate_together(&[rows.iter().map(|row| row[places[index]]).collect()])[0]
        };
        let estimates = control.map(places.len(), || (), estimate)?;
        verdict
            .notes
            .push(format!("Each element of `{LOG_LIK}` is one observation."));
        let name = |index: usize| ergode_draws::bracketed(&names[places[index]]);
        let advice = "Mending needs the Stan program and its data, and a `log_lik` that makes no random draws.";
        report_high(
            &estimates,
            pareto_threshold(rows.len()),
            name,
            advice,
            &mut verdict,
        );
        Ok(Loo::new(
            &estimates,
            Observed(vec![f64::NAN; places.len()]),
            Sets::default(),
            verdict,
        ))
    }
}

impl fmt::Display for Loo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [elpd, se, p] = [self.elpd_loo, self.se, self.p_loo].map(|it| format!("{it:.1}"));
        let rows = [
            ["elpd_loo".into(), elpd, se, format!("{:.2}", self.mcse)],
            ["p_loo".into(), p, String::new(), String::new()],
        ];
        table(f, ["", "estimate", "se", "mcse"], rows)?;
        self.verdict.fmt(f)
    }
}
