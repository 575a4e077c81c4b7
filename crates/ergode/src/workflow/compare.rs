//! Comparing the predictions of several fits.

use std::fmt;

use ergode_compile::Joint;
use ergode_draws::Problem;
use ergode_sample::criticism::stacking_weights;
use serde::{Deserialize, Serialize};

use super::Loo;
use super::text::table;
use crate::{Error, Verdict};

/// The value of each observation, or NaN where the program doesn't show it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Observed(pub Vec<f64>);

impl Observed {
    pub fn of(joint: &Joint) -> Observed {
        Observed(
            (0..joint.len())
                .map(|index| joint.observed(index).unwrap_or(f64::NAN))
                .collect(),
        )
    }

    pub fn require_same<'a>(
        fits: impl Iterator<Item = (&'a String, &'a Observed)>,
    ) -> Result<(), Error> {
        let fits = Vec::from_iter(fits);
        if fits.len() < 2 {
            return Err(Error::Usage("a comparison needs two fits or more".into()));
        }
        for (index, (name, Observed(own))) in fits.iter().enumerate() {
            for (other_name, Observed(other)) in &fits[..index] {
                let differs = |(a, b): (&f64, &f64)| (a - b).abs() > 1e-9 * a.abs().max(b.abs());
                let why = match own.iter().zip(other).position(differs) {
                    _ if own.len() != other.len() => {
                        format!("they have {} and {} observations", other.len(), own.len())
                    }
                    Some(at) => format!("their observation {} differs", at + 1),
                    None => continue,
                };
                let advice =
                    "Both must observe the same values, on the same scale and in the same order";
                return Err(Error::Data(
                    format!("can't compare {other_name} with {name}: {why}. {advice}.").into(),
                ));
            }
        }
        Ok(())
    }
}

/// Several fits' predictive accuracy, in the order in which they were given.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison(pub Vec<Compared>);

#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    pub name: String,
    #[serde(flatten)]
    pub loo: Loo,
    /// Its `elpd_loo` less the best one's, and the standard error of that.
    pub elpd_diff: f64,
    pub se_diff: f64,
    /// Its share in the mixture of the fits that predicts best.
    pub weight: f64,
}

/// # Errors
/// If the fits' observations differ, or were left out in different sets.
pub fn compare(fits: Vec<(String, Loo)>) -> Result<Comparison, Error> {
    Observed::require_same(fits.iter().map(|(name, loo)| (name, &loo.observed)))?;
    if let Some((name, _)) = fits.iter().find(|(_, loo)| loo.sets != fits[0].1.sets) {
        let problem = format!(
            "can't compare {} with {name}: they left out different sets of observations",
            fits[0].0
        );
        return Err(Error::Data(problem.into()));
    }
    let best = fits
        .iter()
        .map(|(_, loo)| loo)
        .max_by(|a, b| a.elpd_loo.total_cmp(&b.elpd_loo));
    let best = best.expect("there are several").clone();
    let weights = stacking_weights(&Vec::from_iter(
        fits.iter().map(|(_, loo)| &loo.pointwise[..]),
    ));
    let compared = |((name, loo), weight): ((String, Loo), f64)| {
        let differences = loo
            .pointwise
            .iter()
            .zip(&best.pointwise)
            .map(|(own, best)| own - best);
        Compared {
            name,
            elpd_diff: loo.elpd_loo - best.elpd_loo,
            se_diff: loo.sets.error_of_sum(differences),
            weight,
            loo,
        }
    };
    Ok(Comparison(
        fits.into_iter().zip(weights).map(compared).collect(),
    ))
}

/// One verdict, in which each sentence says which fit it is about.
pub(super) fn joined<'a>(verdicts: impl Iterator<Item = (&'a String, &'a Verdict)>) -> Verdict {
    let mut all = Verdict::default();
    for (name, verdict) in verdicts {
        let about = |sentence: &String| format!("{name}: {sentence}");
        all.notes.extend(verdict.notes.iter().map(about));
        let problems = verdict.problems.iter();
        all.problems.extend(problems.map(|it| Problem {
            message: about(&it.message),
            ..it.clone()
        }));
    }
    Verdict {
        ok: all.problems.is_empty(),
        ..all
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fits = Vec::from_iter(&self.0);
        fits.sort_by(|a, b| b.elpd_diff.total_cmp(&a.elpd_diff));
        let row = |it: &&Compared| {
            let [elpd, se, p, difference, error] = [
                it.loo.elpd_loo,
                it.loo.se,
                it.loo.p_loo,
                it.elpd_diff,
                it.se_diff,
            ]
            .map(|it| format!("{it:.1}"));
            [
                it.name.clone(),
                elpd,
                se,
                p,
                difference,
                error,
                format!("{:.3}", it.weight),
            ]
        };
        let titles = [
            "",
            "elpd_loo",
            "se",
            "p_loo",
            "elpd_diff",
            "se_diff",
            "weight",
        ];
        table(f, titles, fits.iter().map(row))?;
        joined(fits.iter().map(|it| (&it.name, &it.loo.verdict))).fmt(f)
    }
}
