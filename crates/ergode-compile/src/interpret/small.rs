//! Cholesky factors and triangular solves of small matrices, written out.
//!
//! A routine's call costs more than such work does. Here each element is a site
//! of its own, so the matrices of many rows run in vector lanes, and those of a
//! filter stay in registers.

use ergode_jit::ir::Unary;

use super::watchdog::has_symbols;
use super::{Arithmetic, Key, Machine};
use crate::fault::Severity;
use crate::routine::dense::Dense;
use crate::scalar::Op;
use crate::value::Scalar;

/// The most multiplications that are written out, in code that runs once and in
/// code that is often reached.
const MOST_ONCE: usize = 40;
const MOST_REPEATED: usize = 300;

impl<A: Arithmetic> Machine<'_, A> {
    /// The results of a routine, if it is better written out.
    pub(super) fn write_out(
        &mut self,
        key: Key,
        dense: Dense,
        inputs: &[&[Scalar]],
    ) -> Option<Vec<Scalar>> {
        (self.arithmetic.makes_loops() && has_symbols(inputs)).then_some(())?;
        let most = if self.is_often_reached() {
            MOST_REPEATED
        } else {
            MOST_ONCE
        };
        match dense {
            Dense::Cholesky { n } if n * n * (n + 3) / 6 <= most => {
                Some(self.cholesky(key.part(n), n, inputs[0]))
            }
            Dense::SolveLower { n, cols } if n * (n + 1) / 2 * cols <= most => {
                Some(self.solve_lower(key.part(n).part(cols), n, inputs[0], inputs[1]))
            }
            _ => None,
        }
    }

    fn cholesky(&mut self, key: Key, n: usize, matrix: &[Scalar]) -> Vec<Scalar> {
        let mut lower = vec![Scalar::ZERO; n * n];
        for j in 0..n {
            let row = lower[j * n..][..j].to_vec();
            let key = key.part(j);
            let pivot = self.less_products(key, matrix[j * n + j], &row, &row);
            self.require_positive(key.part(n), pivot);
            let root = self.binary(key, Op::Unary(Unary::Sqrt), pivot, Scalar::ZERO);
            let inverse = self.binary(key, Op::Divide, Scalar::ONE, root);
            lower[j * n + j] = root;
            for i in j + 1..n {
                let key = key.part(i);
                let rest = self.less_products(key, matrix[i * n + j], &row, &lower[i * n..][..j]);
                lower[i * n + j] = self.binary(key, Op::Multiply, rest, inverse);
            }
        }
        lower
    }

    fn require_positive(&mut self, key: Key, pivot: Scalar) {
        let is_positive = self.binary(key, Op::Less, Scalar::ZERO, pivot);
        let is_finite = self.binary(key.part(0), Op::Less, pivot, f64::INFINITY.into());
        let passes = self.binary(key, Op::And, is_positive, is_finite);
        let fails = self.binary(key, Op::Not, passes, Scalar::ZERO);
        let fails = self.binary(key.part(0), Op::And, self.branches.guard, fails);
        if fails != Scalar::ZERO {
            let fault = Severity::Reject.fault(Dense::NOT_POSITIVE_DEFINITE);
            self.arithmetic.fail_if(key, fails, &fault);
        }
    }

    fn solve_lower(
        &mut self,
        key: Key,
        n: usize,
        lower: &[Scalar],
        right: &[Scalar],
    ) -> Vec<Scalar> {
        let mut solved = right.to_vec();
        let cols = right.len() / n;
        for i in 0..n {
            let key = key.part(i);
            let inverse = self.binary(key, Op::Divide, Scalar::ONE, lower[i * n + i]);
            for col in 0..cols {
                let key = key.part(col);
                let earlier = Vec::from_iter((0..i).map(|j| solved[j * cols + col]));
                let rest =
                    self.less_products(key, right[i * cols + col], &lower[i * n..][..i], &earlier);
                solved[i * cols + col] = match rest {
                    Scalar::ZERO => rest,
                    _ => self.binary(key, Op::Multiply, rest, inverse),
                };
            }
        }
        solved
    }

    /// `from` less a dot product.
    fn less_products(
        &mut self,
        key: Key,
        from: Scalar,
        left: &[Scalar],
        right: &[Scalar],
    ) -> Scalar {
        match self.sparse_dot(key, left, right) {
            Scalar::ZERO => from,
            products => self.binary(key, Op::Subtract, from, products),
        }
    }
}
