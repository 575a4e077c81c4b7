//! A quadratic in the predictors for each term.
//!
//! A curved term's slopes and curvature come from central differences. They are
//! averaged over two points, a standard deviation to either side, which is Gauss
//! and Hermite's rule for their mean over the posterior.

use smallvec::SmallVec;

use super::coefficient::Coefficient;
use super::forms::Predictors;
use super::net::{Net, Node};
use super::terms::{Curve, MOST_PREDICTORS, Shape, Term};

/// Stands for the form that is always 1.
pub const CONSTANT_FORM: u32 = u32::MAX;

/// The step of a difference, in standard deviations.
const STEP: f64 = 0.02;

/// How often those are cut to a tenth, when they leave the term's domain.
const MOST_CUTS: usize = 6;

/// A part of minus the log density: the weight times the changes in two forms,
/// halved if they are one.
#[derive(Clone, Copy)]
pub struct Piece {
    pub forms: [u32; 2],
    pub weight: Coefficient,
}

pub struct Quadratic {
    /// In the order of their weights' atoms.
    pub pieces: Vec<Piece>,
    /// Whether every curved term was concave where it was measured.
    pub is_concave: bool,
}

type Square = [[f64; MOST_PREDICTORS]; MOST_PREDICTORS];

/// `deviations` has the standard deviation of each form. If it is empty, nothing
/// is averaged.
pub fn expand(
    net: &Net,
    terms: &[Term],
    predictors: &Predictors,
    values: &mut [f64],
    deviations: &[f64],
) -> Quadratic {
    let mut pieces = Vec::with_capacity(2 * terms.len());
    let mut is_concave = !predictors.has_tangents();
    let mut differences = Differences {
        net,
        values,
        scratch: Vec::new(),
    };
    for Term { weight, shape } in terms {
        let form = |node| predictors.form_of(node);
        let value = |node: Node| differences.values[node as usize];
        let mut add = |forms, factor: f64| {
            let weight = weight.scaled(-factor);
            pieces.push(Piece { forms, weight });
        };
        match *shape {
            Shape::Straight(node) => add([form(node), CONSTANT_FORM], 1.0),
            Shape::Product([a, b]) if a == b => {
                add([form(a), CONSTANT_FORM], 2.0 * value(a));
                add([form(a), form(a)], 2.0);
            }
            Shape::Product([a, b]) => {
                add([form(a), CONSTANT_FORM], value(b));
                add([form(b), CONSTANT_FORM], value(a));
                add([form(a), form(b)], 1.0);
            }
            Shape::Curve(ref curve) => {
                let nodes = &curve.predictors;
                let deviation = |&node: &Node| deviations.get(form(node) as usize).copied();
                let deviations = nodes.iter().map(|node| deviation(node).unwrap_or(0.0));
                let sign = weight.value(differences.values).signum();
                let Local {
                    slopes,
                    mut hessian,
                } = differences.mean(curve, deviations.collect());
                is_concave &= make_concave(&mut hessian, nodes.len(), sign);
                for (i, &node) in nodes.iter().enumerate() {
                    add([form(node), CONSTANT_FORM], slopes[i]);
                    for (j, &other) in nodes[..=i].iter().enumerate() {
                        add([form(node), form(other)], hessian[i][j]);
                    }
                }
            }
        }
    }
    pieces.sort_by_key(|piece| piece.weight.atom);
    Quadratic { pieces, is_concave }
}

/// Clears each entry of the lower triangle that stands in the way, and returns
/// whether the diagonal had none.
///
/// For a normal's location and log scale that leaves Fisher's information.
fn make_concave(hessian: &mut Square, len: usize, sign: f64) -> bool {
    let mut was_concave = true;
    for i in 0..len {
        if sign * hessian[i][i] > 0.0 {
            was_concave &= sign * hessian[i][i] < 1e-6;
            hessian[i][i] = 0.0;
        }
        for j in 0..i {
            let most = (hessian[i][i] * hessian[j][j]).sqrt();
            // Differences can put a singular matrix a little over.
            hessian[i][j] = match hessian[i][j] {
                entry if entry.abs() <= 1.1 * most => entry.clamp(-most, most),
                _ => 0.0,
            };
        }
    }
    was_concave
}

struct Differences<'a> {
    net: &'a Net,
    values: &'a mut [f64],
    scratch: Vec<f64>,
}

/// Slopes, and the lower triangle of a Hessian.
#[derive(Default)]
struct Local {
    slopes: [f64; MOST_PREDICTORS],
    hessian: Square,
}

/// A number for each predictor of a curve.
type Each = SmallVec<[f64; MOST_PREDICTORS]>;

impl Differences<'_> {
    /// It is 0 if the term is not finite however near.
    fn mean(&mut self, curve: &Curve, mut deviations: Each) -> Local {
        let nodes = curve.predictors.iter().chain(&curve.path);
        let saved: SmallVec<[f64; 16]> =
            nodes.clone().map(|&it| self.values[it as usize]).collect();
        let step = |(&deviation, value): (&f64, &f64)| match deviation {
            0.0 => 1e-3 * value.abs().max(1e-2),
            _ => (STEP * deviation).max(1e-6 * value.abs()),
        };
        let mut steps: Each = deviations.iter().zip(&saved).map(step).collect();
        let is_averaged = deviations.iter().any(|&it| it != 0.0);
        let signs: &[f64] = if is_averaged { &[1.0, -1.0] } else { &[0.0] };
        let mut mean = Local::default();
        for _ in 0..MOST_CUTS {
            for sign in signs {
                let point = deviations
                    .iter()
                    .zip(&saved)
                    .map(|(it, value)| value + sign * it);
                self.add(
                    curve,
                    &point.collect(),
                    &steps,
                    1.0 / signs.len() as f64,
                    &mut mean,
                );
            }
            if mean.hessian.as_flattened().iter().all(|it| it.is_finite()) {
                break;
            }
            mean = Local::default();
            steps
                .iter_mut()
                .chain(&mut deviations)
                .for_each(|it| *it *= 0.1);
        }
        for (&node, saved) in nodes.zip(saved) {
            self.values[node as usize] = saved;
        }
        mean
    }

    /// Adds a share of the derivatives at a point.
    fn add(&mut self, curve: &Curve, point: &Each, steps: &[f64], share: f64, sum: &mut Local) {
        let mut at = |moved: &[usize], sign: f64| {
            for (i, &node) in curve.predictors.iter().enumerate() {
                let step = if moved.contains(&i) { steps[i] } else { 0.0 };
                self.values[node as usize] = point[i] + sign * step;
            }
            let mut value = 0.0;
            for &node in &curve.path {
                value = self.net.value(node, self.values, &mut self.scratch);
                self.values[node as usize] = value;
            }
            value
        };
        let centre = at(&[], 0.0);
        let mut bends = [0.0; MOST_PREDICTORS];
        for (i, &step) in steps.iter().enumerate() {
            let above = at(&[i], 1.0);
            let below = at(&[i], -1.0);
            bends[i] = above + below - 2.0 * centre;
            sum.slopes[i] += share * (above - below) / (2.0 * step);
            sum.hessian[i][i] += share * bends[i] / (step * step);
            for (j, &other) in steps[..i].iter().enumerate() {
                let bend = at(&[i, j], 1.0) + at(&[i, j], -1.0) - 2.0 * centre;
                sum.hessian[i][j] += share * (bend - bends[i] - bends[j]) / (2.0 * step * other);
            }
        }
    }
}
