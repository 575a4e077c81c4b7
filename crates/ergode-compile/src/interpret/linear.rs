//! Linear algebra: as scalar operations where that lets rows batch, and as
//! routines elsewhere.

use super::intrinsic::Intrinsic;
use super::watchdog::has_symbols;
use super::{Arithmetic, Key, Machine, count, mismatch};
use crate::fault::{Outcome, Severity, Unknown};
use crate::graph::MAX_WIDTH;
use crate::routine::Operation;
use crate::routine::dense::{Dense, Qr};
use crate::scalar::Op;
use crate::value::{Dims, Scalar, Value};

/// A product of fewer multiplications is always written out.
const SHORTEST_ROUTINE: usize = 128;

/// A matrix with fewer columns is not worth taking apart.
const SHORTEST_AFFINE: usize = 8;

/// A small matrix is sparse if no more than one entry in so many is not zero.
const SPARSENESS: usize = 4;

/// A product with few columns and many rows, or the reverse, has a site for each of
/// the few. The small factor is then the same for all of a site's rows.
const FEW_LINES: usize = 4;
const MANY_LINES: usize = 32;

impl<A: Arithmetic> Machine<'_, A> {
    pub(super) fn dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        let products = left
            .iter()
            .zip(right)
            .map(|(a, b)| Some(a.number()? * b.number()?));
        match products.sum::<Option<f64>>() {
            // An empty sum of doubles is -0.
            Some(sum) => (sum + 0.0).into(),
            None => self.arithmetic.dot(key, left, right),
        }
    }

    pub(super) fn matmul(&mut self, key: Key, a: &Value, b: &Value) -> Outcome<Value> {
        let (outer, inner) = a.dims().split_at(a.dims().len() - 1);
        if inner != &b.dims()[..1] {
            let left = a.dims();
            let right = b.dims();
            return Err(Severity::Fatal.fault(format!(
                "the sizes are {left:?} and {right:?}, but the left needs as many columns as the right has rows"
            )));
        }
        let dims: Dims = outer.iter().chain(&b.dims()[1..]).copied().collect();
        let rows = outer.iter().product();
        let inner = inner[0];
        let cols = b.dims()[1..].iter().product();
        let mut scalars = Vec::with_capacity(self.room(&dims)?);
        if cols == 1
            && rows * inner >= SHORTEST_ROUTINE
            && inner >= SHORTEST_AFFINE
            && let Some(parts) = self.arithmetic.affine_parts(a.scalars())
        {
            // A matrix such as `I - rho W` need never be formed.
            let mut atoms = Vec::new();
            let mut products = Vec::new();
            for (part, (atom, numbers)) in parts.into_iter().enumerate() {
                let matrix = Value::new(a.dims(), numbers.into_iter().map(Scalar::from).collect());
                products.push(self.matmul(key.part(part), &matrix, b)?);
                atoms.push(atom);
            }
            for row in 0..rows {
                let own: Vec<_> = products
                    .iter()
                    .map(|product| product.scalars()[row])
                    .collect();
                scalars.push(self.dot(key, &atoms, &own));
            }
        } else if self.leaves_out_zeros(a, b, [rows, inner, cols]) {
            let columns = b.clone().transposed();
            for left in a.scalars().chunks(inner) {
                for right in columns.scalars().chunks(inner) {
                    scalars.push(self.sparse_dot(key, left, right));
                }
            }
        } else if self.prefers_routine(a, b, [rows, inner, cols]) {
            scalars = self.routine(
                key,
                &Operation::Dense(Dense::Matmul { rows, inner, cols }),
                &[a.scalars(), b.scalars()],
            )?;
        } else {
            let columns = b.clone().transposed();
            let separates = self.separates(rows * cols);
            for index in 0..rows * cols {
                self.keep_watch()?;
                let left = &a.scalars()[index / cols * inner..][..inner];
                let right = &columns.scalars()[index % cols * inner..][..inner];
                let key = match (rows, cols) {
                    _ if separates => key.part(index),
                    (MANY_LINES.., 2..=FEW_LINES) => key.part(index % cols),
                    (2..=FEW_LINES, MANY_LINES..) => key.part(index / cols),
                    _ => key,
                };
                let half = if self.halves([rows, inner, cols]) {
                    inner / 2
                } else {
                    inner
                };
                let mut sum = self.dot(key, &left[..half], &right[..half]);
                if half < inner {
                    let rest = self.dot(key.part(usize::MAX), &left[half..], &right[half..]);
                    sum = self.binary(key, Op::Add, sum, rest);
                }
                scalars.push(sum);
            }
        }
        Ok(Value::new(&dims, scalars))
    }

    /// Whether a product of small matrices in a loop has a square one of data
    /// that is mostly zeros, as the transition of a structural time series is.
    fn leaves_out_zeros(&self, a: &Value, b: &Value, sizes: [usize; 3]) -> bool {
        let is_sparse = |value: &Value| {
            let entries = value.scalars();
            let others = entries.iter().filter(|&&entry| entry != Scalar::ZERO);
            value.dims()[0] == value.dims()[1]
                && !has_symbols(&[entries])
                && SPARSENESS * others.count() <= entries.len()
        };
        self.is_often_reached()
            && sizes.iter().all(|size| (2..=MAX_WIDTH).contains(size))
            && has_symbols(&[a.scalars(), b.scalars()])
            && (is_sparse(a) || is_sparse(b))
    }

    pub(super) fn sparse_dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        let pairs = left.iter().copied().zip(right.iter().copied());
        let pairs = pairs.filter(|&(a, b)| a != Scalar::ZERO && b != Scalar::ZERO);
        let (left, right): (Vec<_>, Vec<_>) = pairs.unzip();
        match (&left[..], &right[..]) {
            (&[Scalar::ONE], &[other]) | (&[other], &[Scalar::ONE]) => other,
            // Each length has a site of its own, however many others there are.
            _ => self.dot(key.part(left.len()), &left, &right),
        }
    }

    /// Whether a product with a vector takes each row as two dot products,
    /// which are short enough to fuse. A routine would read the matrix once on
    /// the way out and again on the way back, and a tall one is slow to read.
    fn halves(&self, [rows, inner, cols]: [usize; 3]) -> bool {
        self.arithmetic.halves_products()
            && cols == 1
            && rows >= 2000
            && (MAX_WIDTH + 1..=2 * MAX_WIDTH).contains(&inner)
    }

    /// Rows of dot products fuse with the work around them, but only a product
    /// of data and a short vector keeps their operands contiguous or uniform.
    fn prefers_routine(&self, a: &Value, b: &Value, [rows, inner, cols]: [usize; 3]) -> bool {
        let [a_varies, b_varies] =
            [a, b].map(|value| value.scalars().iter().any(|scalar| scalar.is_symbol()));
        let data_times_vector = (cols == 1 && !a_varies) || (rows == 1 && !b_varies);
        match rows * inner * cols {
            ..SHORTEST_ROUTINE => false,
            _ if !a_varies && !b_varies => true,
            _ if A::IS_FORMULA || self.branches.guard.is_symbol() => false,
            _ if data_times_vector => inner > MAX_WIDTH && !self.halves([rows, inner, cols]),
            // The matrix need then not be stored, as in `rows_dot_product`.
            _ if cols == 1 && !b_varies => inner > MAX_WIDTH,
            _ => inner > 3,
        }
    }

    pub(super) fn decompose(
        &mut self,
        key: Key,
        intrinsic: Intrinsic,
        arguments: &[Value],
    ) -> Outcome<Value> {
        let matrix = arguments[0].dims();
        let last = arguments[arguments.len() - 1].dims();
        let n = matrix[0];
        let cols = last[1..].iter().product();
        if matrix[1] != n {
            return Err(Severity::Fatal.fault(format!(
                "the matrix has size {matrix:?}, but must be square"
            )));
        }
        if last[0] != n {
            return Err(mismatch(matrix, last));
        }
        let (dense, dims) = match intrinsic {
            Intrinsic::Cholesky => (Dense::Cholesky { n }, matrix),
            Intrinsic::SolveLower => (Dense::SolveLower { n, cols }, last),
            Intrinsic::Solve => (Dense::Solve { n, cols }, last),
            Intrinsic::EigenSym => (Dense::EigenSym { n }, &[n + 1, n][..]),
            Intrinsic::Determinant { is_log } => (Dense::Determinant { n, is_log }, &[][..]),
            Intrinsic::MatrixExp => (Dense::Exponential { n }, matrix),
            _ => unreachable!("the library passes {intrinsic:?} the wrong number of arguments"),
        };
        let mut arguments = arguments.to_vec();
        if matches!(intrinsic, Intrinsic::Cholesky | Intrinsic::SolveLower) {
            self.room(matrix)?;
            // What is not read need not be fetched, or even computed.
            let rows = arguments[0].scalars_mut().chunks_mut(n.max(1));
            for (row, entries) in rows.enumerate() {
                entries[row + 1..].fill(Scalar::ZERO);
            }
        }
        let inputs: Vec<_> = arguments.iter().map(Value::scalars).collect();
        let results = match self.write_out(key, dense, &inputs) {
            Some(results) => results,
            None => self.routine(key, &Operation::Dense(dense), &inputs)?,
        };
        Ok(Value::new(dims, results))
    }

    pub(super) fn qr(&mut self, key: Key, a: &Value, width: &Value) -> Outcome<Value> {
        let rows = a.dims()[0];
        let cols = a.dims()[1];
        let width = self.dims_of(std::slice::from_ref(width))?[0];
        let len = count(&[width, rows + cols])?;
        let qr = Dense::Qr(Qr { rows, cols, width });
        Ok(Value::new(
            &[len],
            self.routine(key, &Operation::Dense(qr), &[a.scalars()])?,
        ))
    }

    pub(super) fn routine(
        &mut self,
        key: Key,
        operation: &Operation,
        inputs: &[&[Scalar]],
    ) -> Outcome<Vec<Scalar>> {
        let routine = operation.routine();
        let given = inputs.iter().map(|input| input.len()).sum::<usize>();
        // Inputs and results are each held as scalars, as numbers, and in the
        // routine's own form.
        let recorded = if has_symbols(inputs) {
            A::OPERATION_BYTES * routine.outputs()
        } else {
            0
        };
        let numbers = 2 * given + 3 * routine.outputs() + routine.scratch();
        self.reserve(numbers * size_of::<f64>() + recorded)?;
        let numbers = |input: &&[Scalar]| input.iter().map(|scalar| scalar.number()).collect();
        if let Some(numbers) = inputs
            .iter()
            .map(numbers)
            .collect::<Option<Vec<Vec<f64>>>>()
        {
            let (output, _) = operation.eval(&numbers)?;
            return Ok(output.into_iter().map(Scalar::from).collect());
        }
        if self.branches.guard.is_symbol() && operation.can_fail() {
            if operation.why_interpreted().is_some() || !self.may_assume() {
                // On a side that is not taken, it might fail, print or never end.
                return Err(Unknown::RoutineUse.fault());
            }
            // It runs whether its side is taken or not, so its failure proves
            // nothing.
            self.arithmetic
                .fail_if(key, Scalar::ZERO, &Unknown::RoutineUse.fault());
        }
        self.arithmetic.routine(key, operation, inputs)
    }
}
