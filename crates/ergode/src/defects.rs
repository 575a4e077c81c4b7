//! What a Stan program does wrong during a run: statements that reject points,
//! and parameters that it doesn't use.

use ergode_compile::{Bound, Model};
use ergode_draws::{QUOTED_REASON, bracketed, element_names, first_few};
use ergode_sample::{Cause, Defects};

use crate::cut_offs::{self, CountWatch};
use crate::{Problem, ProblemKind, Report};

/// If not every candidate is unused, this many are tried one by one.
const CANDIDATES: usize = 32;
/// Rejections that cause no divergence are worth a note from this share of the
/// evaluations on.
const NOTABLE: f64 = 0.01;

/// One chain's watch on its evaluations. It starts at the first draw, since
/// warm-up strays far on purpose.
pub(crate) struct Watch {
    model: Model,
    defects: Option<Defects>,
    /// A rejected point, which waits for the next draw to be compared with.
    pending: Option<Vec<f64>>,
    /// Explaining is slow, so each rejection that is explained comes half as
    /// late again as the last.
    due: u64,
    counts: Option<CountWatch>,
}

impl Watch {
    pub fn new(model: &Model) -> Watch {
        Watch {
            model: model.clone(),
            defects: None,
            pending: None,
            due: 0,
            counts: None,
        }
    }

    pub fn defects(&self) -> Defects {
        let mut defects = self
            .defects
            .clone()
            .filter(|it| it.rejections > 0 || !it.unused.is_empty())
            .unwrap_or_default();
        defects
            .cut_offs
            .extend(self.counts.iter().flat_map(CountWatch::cut_offs));
        defects
    }

    #[inline]
    pub fn note_evaluation(&mut self, point: &[f64], log_density: f64) -> f64 {
        if let Some(defects) = &mut self.defects {
            defects.evaluations += 1;
            if !log_density.is_finite() {
                defects.rejections += 1;
                if defects.rejections > self.due && self.pending.is_none() {
                    self.due = defects.rejections + defects.rejections / 2;
                    self.pending = Some(point.to_vec());
                }
            }
        }
        log_density
    }

    #[inline]
    pub fn note_draw(&mut self, point: &[f64]) {
        let counts = self
            .counts
            .get_or_insert_with(|| CountWatch::new(&self.model));
        counts.note_draw(&self.model, point);
        let first = || Defects {
            unused: unused(&self.model, point),
            ..Defects::default()
        };
        let defects = self.defects.get_or_insert_with(first);
        let Some(rejected) = self.pending.take() else {
            return;
        };
        let Some(rejection) = self.model.rejection(&rejected, point) else {
            return;
        };
        defects.causes.push(Cause {
            statement: rejection.statement,
            reason: rejection.reason,
            remedy: rejection.bound.map(remedy),
        });
    }
}

fn remedy(bound: Bound) -> String {
    let Bound {
        parameter, limit, ..
    } = bound;
    let side = if bound.is_lower { "lower" } else { "upper" };
    format!("The {side} bound of `{parameter}` is missing: declare it with `{side}={limit}`.")
}

/// The parameters that are unbounded on some side, and on which the density
/// doesn't depend.
///
/// The slope by such a coordinate is that of its Jacobian term alone: zero, or
/// one if it has a bound.
#[cold]
fn unused(model: &Model, point: &[f64]) -> Vec<String> {
    let mut evaluator = model.evaluator();
    let mut gradient = vec![0.0; point.len()];
    let Some(log_density) = evaluator.natively(point, Some(&mut gradient)) else {
        return Vec::new();
    };
    let slopes = gradient.clone();
    for &(coordinate, _) in model.integers() {
        gradient[coordinate] = f64::NAN;
    }
    let mut candidates: Vec<usize> = (0..point.len())
        .filter(|&i| [0.0, 1.0].contains(&gradient[i]))
        .collect();
    // A flat density may still have walls or steps, so the coordinates are
    // moved near and far.
    let moved = |coordinates: &[usize], value: f64| {
        let mut point = point.to_vec();
        for &i in coordinates {
            point[i] = if slopes[i] == 0.0 {
                value.powi(9)
            } else {
                value
            };
        }
        point
    };
    let mut are_unused = |coordinates: &[usize]| {
        let jacobian = |point: &[f64]| {
            coordinates
                .iter()
                .map(|&i| slopes[i] * point[i])
                .sum::<f64>()
        };
        [0.5, -1.25, 40.0, -40.0].into_iter().all(|value| {
            let there = moved(coordinates, value);
            let change = evaluator
                .natively(&there, Some(&mut gradient))
                .unwrap_or(f64::NAN)
                - log_density;
            let rounding =
                1e-12 * (log_density.abs() + jacobian(point).abs() + jacobian(&there).abs());
            (change - (jacobian(&there) - jacobian(point))).abs() <= rounding
        })
    };
    if !candidates.is_empty() && !are_unused(&candidates) {
        candidates.truncate(CANDIDATES);
        candidates.retain(|&coordinate| are_unused(&[coordinate]));
    }
    if candidates.is_empty() {
        return Vec::new();
    }
    let [low, high] = [0.5, 1.25].map(|value| {
        model
            .constrain(&moved(&candidates, value))
            .unwrap_or_default()
    });
    let names = model
        .variables()
        .iter()
        .flat_map(|variable| element_names(&variable.name, &variable.dims));
    let changed = names
        .zip(low.iter().zip(&high))
        .filter(|(_, (low, high))| low != high);
    changed.map(|(name, _)| bracketed(&name)).collect()
}

/// What the chains' defects amount to.
pub(crate) fn problems(reports: &[Report]) -> Vec<Problem> {
    let unused = reports
        .iter()
        .map(|report| &report.defects.unused)
        .find(|names| !names.is_empty());
    let improper = unused.map(|names| {
        let named = first_few(names.iter().cloned());
        let (subject, object) = match names.len() {
            1 => (format!("parameter {named} doesn't"), "it"),
            _ => (format!("parameters {named} don't"), "them"),
        };
        Problem {
            kind: ProblemKind::Improper,
            message: format!("The {subject} affect the density, so the posterior is improper."),
            advice: format!("Give {object} a prior, or remove {object}."),
            variables: names.clone(),
        }
    });
    improper
        .into_iter()
        .chain(cut_offs::problem(reports))
        .chain(rejections(reports).filter(|_| explain_divergences(reports)))
        .collect()
}

/// Rejections that are no problem, as when a method without trajectories meets
/// a bound.
pub(crate) fn note(reports: &[Report]) -> Option<String> {
    let rejected = total(reports, |it| it.defects.rejections);
    let evaluated = total(reports, |it| it.defects.evaluations);
    let is_notable = rejected as f64 >= NOTABLE * evaluated as f64 && !explain_divergences(reports);
    rejections(reports)
        .filter(|_| is_notable)
        .map(|problem| format!("{} {}", problem.message, problem.advice))
}

fn total(reports: &[Report], count: fn(&Report) -> u64) -> u64 {
    reports.iter().map(count).sum()
}

/// A rejection ends a trajectory as a divergence. But one that has diverged
/// already may go on to be rejected.
fn explain_divergences(reports: &[Report]) -> bool {
    let divergences = total(reports, |it| it.divergences);
    let rejected = total(reports, |it| it.defects.rejections);
    let lacks_bound = reports
        .iter()
        .flat_map(|it| &it.defects.causes)
        .any(|cause| cause.remedy.is_some());
    divergences > 0 && (2 * rejected >= divergences || lacks_bound)
}

fn rejections(reports: &[Report]) -> Option<Problem> {
    let causes: Vec<&Cause> = reports
        .iter()
        .flat_map(|report| &report.defects.causes)
        .collect();
    let mut statements = Vec::<(&Cause, usize)>::new();
    let mut remedies = Vec::new();
    for &cause in &causes {
        match statements
            .iter_mut()
            .find(|(first, _)| first.statement == cause.statement)
        {
            Some((_, count)) => *count += 1,
            None => statements.push((cause, 1)),
        }
        remedies.extend(
            cause
                .remedy
                .as_deref()
                .filter(|remedy| !remedies.contains(remedy)),
        );
    }
    statements.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let example = &statements.first()?.0.reason;
    let counted = first_few(
        statements
            .iter()
            .map(|(cause, count)| format!("{count} at {}", cause.statement)),
    );
    let rejected = total(reports, |it| it.defects.rejections);
    let examined = causes.len();
    let message = format!(
        "The program rejected {rejected} of the points that were tried after warm-up. Of a sample of {examined}, it \
         rejected {counted}. {QUOTED_REASON} {}.",
        example.trim_end_matches('.')
    );
    remedies.truncate(4);
    let advice = match remedies.is_empty() {
        true => {
            "The draws leave out such points. If they are impossible, rule them out with constraints on the \
                 parameters or with tighter priors."
                .into()
        }
        false => remedies.join(" "),
    };
    Some(Problem {
        kind: ProblemKind::Rejections,
        message,
        advice,
        variables: Vec::new(),
    })
}
