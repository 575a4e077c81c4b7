//! Says what tells modes apart, in the target's own parameters.

use super::region::Visit;
use crate::error::Error;
use crate::math::moments::Moments;
use crate::probe::Probe;
use crate::report::Likeness;
use crate::target::Variable;

/// How many parameters are named.
const NAMED: usize = 3;

/// Two means differ if they are this many standard deviations apart, and are
/// the same if within that many.
const APART: f64 = 3.0;
const SAME: f64 = 1.5;

/// The mean and standard deviation in one mode of each parameter, and last of
/// the log density.
struct Description {
    means: Vec<f64>,
    deviations: Vec<f64>,
}

/// For each mode, some parameters' values there. Also how the modes are alike,
/// and in which variables they differ.
pub(super) fn describe(
    modes: &[Vec<Visit>],
    probe: &mut Probe,
) -> Result<(Vec<String>, Likeness, Vec<String>), Error> {
    let variables = probe.target.variables();
    let descriptions = modes
        .iter()
        .map(|draws| Description::new(draws, &variables, probe))
        .collect::<Result<Vec<_>, _>>()?;
    let elements: Vec<(&Variable, usize)> = variables
        .iter()
        .filter(|it| !it.derived)
        .flat_map(|it| (0..it.size()).map(move |at| (it, at)))
        .collect();
    let greatest = &descriptions[0];
    let contrast = |i: usize| {
        let contrasts = descriptions.iter().map(|other| greatest.contrast(other, i));
        let contrast = contrasts.fold(0.0, f64::max);
        // The weights of modes would be taken for the probabilities of an
        // integer's values, so one is named only if it does tell them apart.
        let is_blurred = elements[i].0.integer && contrast <= APART;
        if is_blurred { 0.0 } else { contrast }
    };
    let mut telling: Vec<usize> = (0..elements.len()).collect();
    telling.sort_by(|&a, &b| contrast(b).total_cmp(&contrast(a)));
    telling.truncate(telling.partition_point(|&i| contrast(i) > APART).max(1));
    let mut names: Vec<String> = Vec::new();
    for name in telling.iter().map(|&i| &elements[i].0.name) {
        if !names.contains(name) && names.len() < NAMED {
            names.push(name.clone());
        }
    }
    telling.truncate(NAMED);
    telling.sort_unstable();
    let values = |mode: &Description| {
        let value = |&i: &usize| {
            let (variable, at) = elements[i];
            format!(
                "{} = {}",
                element_name(variable, at),
                rounded(mode.means[i], mode.deviations[i])
            )
        };
        telling.iter().map(value).collect::<Vec<_>>().join(", ")
    };
    // Among many modes, noise hides the likeness of a few.
    let mut likenesses: Vec<Likeness> = descriptions[1..]
        .iter()
        .map(|other| greatest.likeness(other))
        .collect();
    likenesses.sort_unstable();
    let likeness = likenesses[likenesses.len() / 5];
    Ok((descriptions.iter().map(values).collect(), likeness, names))
}

impl Description {
    fn new(
        draws: &[Visit],
        variables: &[Variable],
        probe: &mut Probe,
    ) -> Result<Description, Error> {
        let is_parameter: Vec<bool> = variables
            .iter()
            .flat_map(|it| std::iter::repeat_n(!it.derived, it.size()))
            .collect();
        let mut moments = Moments::new(is_parameter.iter().filter(|&&is| is).count() + 1);
        let mut row = vec![0.0; is_parameter.len()];
        for (key, draw) in (0..).zip(draws) {
            probe.write_draw(&draw.point, key, &mut row)?;
            let parameters = row
                .iter()
                .zip(&is_parameter)
                .filter(|(_, is)| **is)
                .map(|(value, _)| *value);
            moments.push(&parameters.chain([draw.log_density]).collect::<Vec<_>>());
        }
        Ok(Description {
            deviations: moments.deviations(),
            means: moments.means,
        })
    }

    /// How far element `i` is from `value`, whose own standard deviation is
    /// `deviation`.
    fn distance(&self, i: usize, value: f64, deviation: f64) -> f64 {
        let gap = (self.means[i] - value).abs();
        if gap <= 1e-9 * value.abs() {
            0.0
        } else {
            gap / self.deviations[i].max(deviation)
        }
    }

    /// Modes may differ in where an element is, or only in how wide it is.
    fn contrast(&self, other: &Description, i: usize) -> f64 {
        let widths = (self.deviations[i] / other.deviations[i]).ln().abs();
        self.distance(i, other.means[i], other.deviations[i])
            .max(if widths.is_finite() { widths } else { 0.0 })
    }

    fn likeness(&self, other: &Description) -> Likeness {
        let parameters = self.means.len() - 1;
        let distance = |i: usize, j: usize| self.distance(i, other.means[j], other.deviations[j]);
        let has_image = |i: usize, image: fn(f64) -> f64| {
            self.distance(i, image(other.means[i]), other.deviations[i]) < SAME
        };
        let is_swapped =
            |i: usize| (0..parameters).any(|j| distance(j, j) > SAME && distance(i, j) < SAME);
        let differing: Vec<usize> = (0..parameters)
            .filter(|&i| distance(i, i) > APART)
            .collect();
        if differing.is_empty() || distance(parameters, parameters) > SAME {
            return Likeness::None;
        }
        // The weight of one of two labels becomes that of the other.
        let is_relabelled = |&i: &usize| is_swapped(i) || has_image(i, |share| 1.0 - share);
        if differing.iter().any(|&i| is_swapped(i)) && differing.iter().all(is_relabelled) {
            Likeness::Labels
        } else if differing.iter().all(|&i| has_image(i, |value| -value)) {
            Likeness::Signs
        } else {
            Likeness::None
        }
    }
}

/// As `theta[1,2]`. The first index runs fastest.
pub(super) fn element_name(Variable { name, dims, .. }: &Variable, mut at: usize) -> String {
    let mut indices = Vec::new();
    for size in dims {
        indices.push((at % size + 1).to_string());
        at /= size;
    }
    if dims.is_empty() {
        name.clone()
    } else {
        format!("{name}[{}]", indices.join(","))
    }
}

/// As `3.25 ± 0.04`, to the first digit of the deviation.
fn rounded(mean: f64, deviation: f64) -> String {
    if !deviation.is_normal() {
        return mean.to_string();
    }
    match (0.3 - deviation.log10()).ceil() {
        decimals @ -6.0..=6.0 => {
            format!("{mean:.0$} ± {deviation:.0$}", decimals.max(0.0) as usize)
        }
        _ => format!("{mean:.3e} ± {deviation:.0e}"),
    }
}
