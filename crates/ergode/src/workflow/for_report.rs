//! The checks that a report shows, at a bounded cost and with nothing of any one
//! observation.
//!
//! Costs are counted and not timed, so a fit always has the same report.

use ergode_compile::LOG_LIK;
use ergode_draws::{
    Accuracy, Check, Checks, Leanings, Replication, ShownLeaning, ShownStatistic, first_few,
};
use ergode_sample::criticism::pareto_threshold;

use super::joints::Joints;
use super::replicates::{Measure, layout};
use super::sensitivity::NOTABLE;
use super::text::short;
use super::{Control, LeaveOut, Loo, Posterior, Reporting, Statistic, is_prior};
use crate::conditionals::first_line;
use crate::values::columns_of;
use crate::{Draws, Error, Header, Model, Target, Verdict};

/// What one check may take, in nanoseconds as the compiler counts them.
const BUDGET: f64 = 5e9;
/// What it takes to weigh or to bin one value of one draw.
const VALUE_COST: f64 = 200.0;
/// About what a sampler spends around even the cheapest gradient.
const LEAST_GRADIENT_COST: f64 = 500.0;

/// The most draws that are used, and the most values of parameters (32 MB).
const DRAWS: usize = 4000;
const VALUES: usize = 4 << 20;
/// Importance sampling needs so many draws.
const FEWEST_DRAWS: usize = 400;
/// The fewest and the most sets of replicates, and the most values in them all.
const REPLICATES: [usize; 2] = [20, 400];
const REPLICATED_VALUES: usize = 2 << 20;
/// With so many sets, a statistic that has less than this share of them on one side
/// is a problem.
const REPLICATES_TO_JUDGE: usize = 200;
const EXTREME_SHARE: f64 = 0.005;
const MOST_MENDED: usize = 50;

/// How many variables and notes are shown.
const SHOWN_VARIABLES: usize = 8;
const SHOWN_NOTES: usize = 8;

const NO_OBSERVATIONS: &str = "The program has no observations to check it against.";

/// Checks a fit of `model`.
///
/// `draws` is given a function that says how many of the first columns are needed,
/// and the most draws that are wanted. `gradients` is how many the fit took.
pub(crate) fn checks_for_report(
    model: &Model,
    draws: impl FnOnce(&dyn Fn(&Header) -> usize, usize) -> Result<Draws, Error>,
    gradients: u64,
    control: &Control,
) -> Result<Checks, Error> {
    let most = affordable(model, 0).min(VALUES / model.dimension().max(1));
    if most < REPLICATES[0] {
        return Ok(Checks::absent(&too_large(
            "predict`, `loo` and `sensitivity",
        )));
    }
    let joints = Joints::of(model);
    if joints.by_log_lik().is_ok_and(|joint| joint.is_empty()) {
        return Ok(Checks::absent(NO_OBSERVATIONS));
    }
    let draws = draws(&|header| super::columns_needed(model, header), most)?;
    if columns_of(&model.parameters(), &draws.header.columns).is_err() {
        return Ok(Checks::absent(
            "These need the draws of every parameter, and the fit lacks some.",
        ));
    }
    let posterior = match Posterior::new(model, &draws, control.clone()) {
        Ok(posterior) => posterior,
        Err(error) => {
            return Ok(Checks::absent(&why_not(
                "predict`, `loo` or `sensitivity",
                error,
            )?));
        }
    };
    drop(draws);
    let checker = Checker {
        joints,
        posterior,
        most,
        refit_cost: gradients as f64 * model.cost().max(LEAST_GRADIENT_COST),
    };
    Ok(Checks {
        predictive: or_why_not("predict", checker.predictive())?,
        accuracy: or_why_not("loo", checker.accuracy())?,
        sensitivity: or_why_not("sensitivity", checker.sensitivity())?,
    })
}

/// How many draws a check can use, if each has so many values beside the parameters.
fn affordable(model: &Model, values: usize) -> usize {
    let each = model.cost() + VALUE_COST * (model.dimension() + values) as f64;
    DRAWS.min((BUDGET / each) as usize)
}

fn too_large(command: &str) -> String {
    format!("The model is too large for this to be quick. For the result, run `{command}`.")
}

fn or_why_not<T>(command: &str, check: Result<Check<T>, Error>) -> Result<Check<T>, Error> {
    check.or_else(|error| why_not(command, error).map(Check::Absent))
}

/// An error's message may quote the data, so its numbers are left out, but for those
/// in the program's own words. An interruption stays an error.
fn why_not(command: &str, error: Error) -> Result<String, Error> {
    if error.is_interruption() {
        return Err(error);
    }
    let masked = |(index, part): (usize, &str)| {
        let words = part.split(' ').map(|word| match word {
            _ if index % 2 == 0 && word.contains(|it: char| it.is_ascii_digit()) => "...",
            word => word,
        });
        Vec::from_iter(words).join(" ")
    };
    let line = first_line(error);
    let why = Vec::from_iter(line.split('`').enumerate().map(masked)).join("`");
    let why = why.trim_end_matches('.');
    Ok(format!(
        "This is absent because {why}. `{command}` says more."
    ))
}

/// Its checks inherit no problems from the draws. The report's own verdict has those,
/// and thinning would add to them.
struct Checker<'a> {
    joints: Joints<'a>,
    posterior: Posterior,
    /// The limit that its draws were thinned to.
    most: usize,
    refit_cost: f64,
}

impl Checker<'_> {
    fn predictive(&self) -> Result<Check<Vec<Replication>>, Error> {
        let Posterior {
            model,
            draws,
            control,
            ..
        } = &self.posterior;
        let joint = self.joints.by_statements()?;
        if joint.is_empty() {
            return Ok(Check::Absent(NO_OBSERVATIONS.into()));
        }
        let replicator = joint.replicator()?;
        let values = replicator.columns.len().max(1);
        let most = affordable(model, values).min(REPLICATED_VALUES / values);
        if most < REPLICATES[0] {
            return Ok(Check::Absent(too_large("predict")));
        }
        let posterior = self.posterior.thinned(most.min(REPLICATES[1]));
        let (observed, drawn) = posterior.replicated(&replicator)?;
        let source = if is_prior(draws) {
            "prior"
        } else {
            "posterior"
        };
        let mut notes = vec![format!(
            "There are {} sets of replicates, from the {source}.",
            drawn.len()
        )];
        notes.extend(joint.notes().iter().take(SHOWN_NOTES).cloned());
        let variables = layout(model, &replicator);
        if let left_out @ 1.. = variables.len().saturating_sub(SHOWN_VARIABLES) {
            notes.push(format!("{left_out} more variables are left out."));
        }
        let mut result = Vec::new();
        for replicates in variables.iter().take(SHOWN_VARIABLES) {
            let name = &replicates.variable;
            let own = |row: &[f64]| Vec::from_iter(replicates.columns.iter().map(|it| row[it.1]));
            // The values that are not censored are no fair sample.
            if own(&observed).iter().any(|value| value.is_nan()) {
                notes.push(format!("`{name}` is left out, as some of it is censored."));
                continue;
            }
            let statistics = replicates.statistics(&observed, &drawn, control)?;
            let shown = statistics.iter().filter_map(aggregate).collect();
            let sets = drawn.iter().map(|row| own(row)).collect();
            result.push(Replication::new(name, &own(&observed), sets, shown));
        }
        let can_judge = drawn.len() >= REPLICATES_TO_JUDGE && !is_prior(draws);
        Ok(Check::Made {
            problems: misfit(&result).filter(|_| can_judge).into_iter().collect(),
            result,
            notes,
        })
    }

    fn accuracy(&self) -> Result<Check<Accuracy>, Error> {
        let model = &self.posterior.model;
        let joint = self.joints.by_log_lik();
        let by_log_lik = || {
            let variables = model.variables().into_iter();
            variables
                .filter(|it| it.name == LOG_LIK)
                .map(|it| it.size())
                .sum()
        };
        let observations = joint.map_or_else(|_| by_log_lik(), |joint| joint.len());
        let most = affordable(model, observations).min(self.most);
        if most < FEWEST_DRAWS {
            return Ok(Check::Absent(too_large("loo")));
        }
        let posterior = self.posterior.thinned(most);
        let threshold = pareto_threshold(posterior.points.len());
        let up_to = |loo: &Loo, limit: f64| loo.pareto_k.iter().filter(|&&k| k <= limit).count();
        let mut leave_out = LeaveOut {
            mend: false,
            ..LeaveOut::default()
        };
        let mut loo = posterior.loo_with(&self.joints, &leave_out, Verdict::clean())?;
        let high = loo.pareto_k.len() - up_to(&loo, threshold);
        leave_out.mend = high <= MOST_MENDED && high as f64 * self.refit_cost <= BUDGET;
        if high > 0 && leave_out.mend {
            loo = posterior.loo_with(&self.joints, &leave_out, Verdict::clean())?;
        } else if high > 0 {
            let note = "To mend so many would take too long for a report. `loo` mends them.";
            loo.verdict.notes.insert(0, note.into());
        }
        let [good, bad] = [threshold, 1.0].map(|limit| up_to(&loo, limit));
        let result = Accuracy {
            elpd_loo: loo.elpd_loo,
            se: loo.se,
            mcse: loo.mcse,
            p_loo: loo.p_loo,
            threshold,
            counts: [good, bad - good, loo.pareto_k.len() - bad],
        };
        Ok(made(result, loo.verdict, &posterior))
    }

    fn sensitivity(&self) -> Result<Check<Leanings>, Error> {
        if self.most < FEWEST_DRAWS {
            return Ok(Check::Absent(too_large("sensitivity")));
        }
        let posterior = self.posterior.thinned(self.most);
        let mut sensitivity = posterior.sensitivity_with(&self.joints, Verdict::clean())?;
        let all = &mut sensitivity.variables;
        all.sort_by(|a, b| b.interest().total_cmp(&a.interest()));
        let shown = all.iter().map(|it| ShownLeaning {
            name: it.name.clone(),
            prior: it.prior,
            likelihood: it.likelihood,
            diagnosis: it.diagnosis,
        });
        let result = Leanings {
            parameters: shown.collect(),
            total: all.len(),
            threshold: NOTABLE,
        };
        Ok(made(result, sensitivity.verdict, &posterior))
    }
}

fn made<T>(result: T, verdict: Verdict, posterior: &Posterior) -> Check<T> {
    let problems = verdict.problems.into_iter();
    let mut notes = Vec::from_iter(verdict.notes.into_iter().take(SHOWN_NOTES));
    notes.push(format!(
        "This used {} of the fit's draws.",
        posterior.points.len()
    ));
    Check::Made {
        result,
        problems: problems.map(|it| [it.message, it.advice]).collect(),
        notes,
    }
}

/// The statistic, unless it tells of one observation, as a minimum does.
fn aggregate(statistic: &Statistic) -> Option<ShownStatistic> {
    let text: fn(f64) -> String = match statistic.measure {
        Measure::Mean | Measure::Sd => short,
        Measure::Zeros if Replication::hides_individuals(statistic.observed as usize) => {
            |count| format!("{count:.0}")
        }
        _ => return None,
    };
    let [low, middle, high] = statistic.replicated;
    Some(ShownStatistic {
        name: statistic.name.clone(),
        values: [statistic.observed, low, middle, high].map(text),
        p: statistic.p,
    })
}

/// A problem, with its advice, if any statistic lies beyond nearly all its replicates.
fn misfit(replications: &[Replication]) -> Option<[String; 2]> {
    let statistics = replications.iter().flat_map(|it| &it.statistics);
    let missed = Vec::from_iter(statistics.filter(|it| it.p.min(1.0 - it.p) < EXTREME_SHARE));
    let names = first_few(missed.iter().map(|it| it.name.clone()));
    let advice = "If that matters for your question, change the distribution or the prior.";
    (!missed.is_empty()).then(|| {
        [
            format!("The model doesn't reproduce {names}."),
            advice.into(),
        ]
    })
}
