//! Local scales that are the elements of a simplex, as under an R2D2 prior.
//!
//! No element can change alone. But a Dirichlet vector is a vector of
//! independent gamma variables over their total, and a global scale can take up
//! that total. So those variables stand in for the simplex, and are local scales
//! like any others. The density stays exact whatever the prior.
//!
//! The log of a gamma variable of a small shape has a long tail on one side and
//! a wall on the other, which would make trajectories long and their steps
//! short. So each is written as a function of a nearly normal *score*.

use std::ops::Range;

use ergode_jit::ir::Unary;
use ergode_lang::{ConstraintKind, Structure, Variable};

use super::FEWEST_SCALES;
use crate::graph::Term;
use crate::graph::{Graph, Hints};
use crate::instance::Instance;
use crate::scalar::Op;
use crate::value::Scalar;

/// The search for a score starts from this bound, and halves it so many times.
const WIDEST_SCORE: f64 = 1e4;
const BISECTIONS: usize = 64;

pub struct Simplex {
    /// Of its free values in a point.
    pub coordinates: Range<usize>,
    pub elements: Vec<Scalar>,
}

pub struct Gammas {
    /// Of the simplex's free values in a point.
    pub coordinates: Range<usize>,
    /// The shape of the gamma distribution of their total.
    pub shape: f64,
    /// The hyperparameter that takes up the total. The program's own value is
    /// greater by `power` times the log of the total.
    pub global: usize,
    pub power: f64,
}

pub fn is_simplex(variable: &Variable) -> bool {
    let kind = variable.constraint.as_ref().map(|it| it.kind);
    kind == Some(ConstraintKind::Structure(Structure::Simplex))
}

impl Simplex {
    /// The first long one. `columns` are those of the parameters in a draw.
    pub fn find(instance: &Instance, columns: &[Scalar]) -> Option<Simplex> {
        let variables = &instance.program().parameters.variables;
        let lengths = &instance.free_lengths;
        let index = (0..variables.len())
            .find(|&it| is_simplex(&variables[it]) && lengths[it] + 1 >= FEWEST_SCALES)?;
        let outputs = &instance.outputs;
        let output = (outputs.iter()).position(|it| it.name == variables[index].name)?;
        let &[size] = &outputs[output].dims[..] else {
            return None;
        };
        let sizes = outputs[..output]
            .iter()
            .map(|it| it.dims.iter().product::<usize>());
        let first_column: usize = sizes.sum();
        let first: usize = lengths[..index].iter().sum();
        Some(Simplex {
            coordinates: first..first + lengths[index],
            elements: columns[first_column..][..size].to_vec(),
        })
    }

    /// Whether some terms are the sum of the elements' logs, up to a constant.
    /// No others should read its free values.
    pub fn has_jacobian(&self, graph: &Graph, terms: &[Term]) -> bool {
        let [a, b] = [0.0, 1.0].map(|spread| {
            let point = (0..graph.inputs()).map(|it| spread * (it as f64).sin());
            let mut hints = Hints::at(&point.collect::<Vec<_>>());
            let mut value = |scalar| hints.value(graph, scalar);
            let total: f64 = terms.iter().map(|it| it.weight * value(it.value)).sum();
            total - self.elements.iter().map(|&it| value(it).ln()).sum::<f64>()
        });
        (a - b).abs() < 1e-9 * self.elements.len() as f64
    }
}

impl Gammas {
    /// The log of the variable with a score t, and the log of its slope by t.
    ///
    /// For a shape a, and r - 1/r = t, the variable is r^2/2 exp(-1/(2 a r^2)).
    /// That has both tails of the gamma's quantile at a standard normal t.
    pub fn warp(
        &self,
        score: Scalar,
        mut apply: impl FnMut(Op, Scalar, Scalar) -> Scalar,
    ) -> [Scalar; 2] {
        let mean_shape = self.shape / (self.coordinates.len() + 1) as f64;
        let square = apply(Op::Multiply, score, score);
        let radicand = apply(Op::Add, square, 4.0.into());
        let root = apply(Unary::Sqrt.into(), radicand, Scalar::ZERO);
        let twice_r = apply(Op::Add, root, score);
        let twice_inverse = apply(Op::Subtract, root, score);

        let tail = apply(Op::Multiply, twice_inverse, twice_inverse);
        let tail = apply(Op::Multiply, tail, (0.125 / mean_shape).into());
        let head = apply(Op::Multiply, twice_r, twice_r);
        let head = apply(Op::Multiply, head, 0.125.into());
        let log_head = apply(Op::LOG, head, Scalar::ZERO);

        let rise = apply(Op::Add, tail, Scalar::ONE);
        let rise = apply(Op::Multiply, rise, 2.0.into());
        let slope = apply(Op::Divide, rise, root);
        [
            apply(Op::Subtract, log_head, tail),
            apply(Op::LOG, slope, Scalar::ZERO),
        ]
    }

    pub fn log(&self, score: f64) -> f64 {
        let eval = |op: Op, a: Scalar, b: Scalar| op.eval([a.as_number(), b.as_number(), 0.0]);
        self.warp(score.into(), |op, a, b| eval(op, a, b).into())[0].as_number()
    }

    /// The inverse of [`Gammas::log`].
    fn score(&self, log: f64) -> f64 {
        let mut bounds = [-WIDEST_SCORE, WIDEST_SCORE];
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (bounds[0] + bounds[1]);
            bounds[usize::from(self.log(middle) > log)] = middle;
        }
        bounds[0]
    }

    /// What is added to the global scale, given the logs of the variables.
    pub fn shift(&self, logs: &[f64]) -> f64 {
        self.power * log_total(logs)
    }

    /// Writes the scores of variables that have a typical total, and the simplex
    /// of these free values. Returns their [`Gammas::shift`].
    pub fn typical_scores(&self, free: &[f64], scores: &mut [f64]) -> f64 {
        let mut logs = vec![0.0];
        let mut sum = 0.0;
        for (count, value) in (1..).zip(free) {
            logs.push((sum - value * basis_length(count)) / count as f64);
            sum += logs[count];
        }
        let excess = log_total(&logs) - self.shape.ln();
        for (score, log) in scores.iter_mut().zip(logs) {
            *score = self.score(log - excess);
        }
        self.power * self.shape.ln()
    }
}

/// Writes the free values of the simplex that is proportional to `exp(logs)`.
/// They are its coordinates in Helmert's basis.
pub fn unconstrain(logs: &[f64], free: &mut [f64]) {
    let mut sum = 0.0;
    for (count, value) in (1..).zip(free) {
        sum += logs[count - 1];
        *value = (sum - count as f64 * logs[count]) / basis_length(count);
    }
}

fn basis_length(count: usize) -> f64 {
    ((count * (count + 1)) as f64).sqrt()
}

fn log_total(logs: &[f64]) -> f64 {
    logs.iter().map(|log| log.exp()).sum::<f64>().ln()
}

#[test]
fn scores_have_the_slopes_that_they_state_and_an_inverse() {
    let gammas = Gammas {
        coordinates: 0..49,
        shape: 10.0,
        global: 0,
        power: 1.0,
    };
    let eval = |op: Op, a: Scalar, b: Scalar| op.eval([a.as_number(), b.as_number(), 0.0]).into();
    for score in [-6.0, -1.0, 0.0, 0.5, 9.0] {
        let slope = gammas.warp(score.into(), eval)[1].as_number().exp();
        let difference = (gammas.log(score + 1e-5) - gammas.log(score - 1e-5)) / 2e-5;
        assert!((difference / slope - 1.0).abs() < 1e-7, "{score}");
        assert!((gammas.score(gammas.log(score)) - score).abs() < 1e-10);
    }
}
