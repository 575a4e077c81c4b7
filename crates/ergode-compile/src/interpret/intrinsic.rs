//! The functions that the library cannot write in Stan.

use ergode_jit::ir::Unary;
use ergode_lang::NodeId;

use super::complex::Complex;
use super::running::Reduction;
use super::{Arithmetic, Key, Machine, count, mismatch};
use crate::fault::{Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::routine::filter::Filter;
use crate::routine::hypergeometric::Hypergeometric;
use crate::routine::sort::Sort;
use crate::scalar::{Draw, Op, Primitive, mix, stream_offset};
use crate::value::{Dims, Scalar, Value};

#[derive(Debug, Clone, Copy)]
pub enum Intrinsic {
    /// Scalars are broadcast against containers.
    Elementwise(Op),
    /// The same, with the two operands swapped.
    Swapped(Op),
    /// The same for ints, which have no negative zero.
    Whole(Op),
    Complex(Complex),
    Draw(Draw),
    Fold(Op),
    /// The shift and the total of a running sum of exponentials, or nothing.
    RunningExponentials,
    Identity,
    Size,
    Count,
    Dims,
    Reshape,
    Flatten,
    Transpose,
    Repeat,
    Concat,
    Dot,
    Matmul,
    Cholesky,
    SolveLower,
    Solve,
    EigenSym,
    Determinant {
        is_log: bool,
    },
    MatrixExp,
    Qr,
    Filter {
        in_logs: bool,
    },
    Hypergeometric,
    Sort {
        gives_order: bool,
    },
}

impl Intrinsic {
    pub fn named(name: &str) -> Intrinsic {
        use Intrinsic::{Elementwise, Fold, Swapped};
        let unary = |unary| Elementwise(Op::Unary(unary));
        match name {
            _ if let Some(complex) = Complex::named(name) => Intrinsic::Complex(complex),
            "int_multiply" => Intrinsic::Whole(Op::Multiply),
            "int_negate" => Intrinsic::Whole(Op::Unary(Unary::Negate)),
            "int_floor" => Intrinsic::Whole(Op::Unary(Unary::Floor)),
            _ if let Some(primitive) = Primitive::named(name) => Elementwise(primitive.into()),
            "add" => Elementwise(Op::Add),
            "subtract" => Elementwise(Op::Subtract),
            "multiply" => Elementwise(Op::Multiply),
            "divide" => Elementwise(Op::Divide),
            "negate" => unary(Unary::Negate),
            "abs" => unary(Unary::Abs),
            "sqrt" => unary(Unary::Sqrt),
            "floor" => unary(Unary::Floor),
            "exp" => unary(Unary::Exp),
            "expm1" => unary(Unary::Expm1),
            "log" => unary(Unary::Log),
            "log1p" => unary(Unary::Log1p),
            "tanh" => unary(Unary::Tanh),
            "lgamma" => unary(Unary::Lgamma),
            "digamma" => unary(Unary::Digamma),
            "pow" => Elementwise(Op::Pow),
            "less" => Elementwise(Op::Less),
            "less_or_equal" => Elementwise(Op::LessOrEqual),
            "greater" => Swapped(Op::Less),
            "greater_or_equal" => Swapped(Op::LessOrEqual),
            "equal" => Elementwise(Op::Equal),
            "not_equal" => Elementwise(Op::NotEqual),
            "not" => Elementwise(Op::Not),
            "freeze" => Elementwise(Op::Freeze),
            "rarely" => Elementwise(Op::Rare),
            "uniform_draw" => Intrinsic::Draw(Draw::Uniform),
            "normal_draw" => Intrinsic::Draw(Draw::Normal),
            "gamma_draw" => Intrinsic::Draw(Draw::Gamma),
            "poisson_draw" => Intrinsic::Draw(Draw::Poisson),
            "binomial_draw" => Intrinsic::Draw(Draw::Binomial),
            "von_mises_draw" => Intrinsic::Draw(Draw::VonMises),
            "sum" => Fold(Op::Add),
            "product" => Fold(Op::Multiply),
            "max" => Fold(Op::Max),
            "min" => Fold(Op::Min),
            "running_exponentials" => Intrinsic::RunningExponentials,
            "identity" => Intrinsic::Identity,
            "size" => Intrinsic::Size,
            "count" => Intrinsic::Count,
            "dims" => Intrinsic::Dims,
            "reshape" => Intrinsic::Reshape,
            "flatten" => Intrinsic::Flatten,
            "transpose" => Intrinsic::Transpose,
            "repeat" => Intrinsic::Repeat,
            "concat" => Intrinsic::Concat,
            "dot" => Intrinsic::Dot,
            "matmul" => Intrinsic::Matmul,
            "cholesky" => Intrinsic::Cholesky,
            "solve_lower" => Intrinsic::SolveLower,
            "solve" => Intrinsic::Solve,
            "eigen_sym" => Intrinsic::EigenSym,
            "determinant" => Intrinsic::Determinant { is_log: false },
            "log_determinant" => Intrinsic::Determinant { is_log: true },
            "matrix_exp" => Intrinsic::MatrixExp,
            "qr" => Intrinsic::Qr,
            "hmm_filter" => Intrinsic::Filter { in_logs: false },
            "hmm_log_filter" => Intrinsic::Filter { in_logs: true },
            "hypergeometric" => Intrinsic::Hypergeometric,
            "sort" => Intrinsic::Sort { gives_order: false },
            "order" => Intrinsic::Sort { gives_order: true },
            _ => unreachable!("the library names an intrinsic `{name}` that does not exist"),
        }
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    pub(super) fn call_intrinsic(
        &mut self,
        node: NodeId,
        intrinsic: Intrinsic,
        arguments: &[Value],
    ) -> Outcome<Value> {
        let key = self.key(node);
        let whole = |number: usize| Scalar::from(number as f64);
        Ok(match (intrinsic, arguments) {
            (Intrinsic::Elementwise(op), _) => self.elementwise(key, op, arguments)?,
            (Intrinsic::Whole(op), _) => {
                let mut result = self.elementwise(key, op, arguments)?;
                for n in result.scalars_mut().iter_mut() {
                    *n = self.select(key, *n, *n, Scalar::ZERO);
                }
                result
            }
            (Intrinsic::Complex(complex), _) => self.call_complex(key, complex, arguments)?,
            (Intrinsic::Swapped(op), [a, b]) => {
                self.elementwise(key, op, &[b.clone(), a.clone()])?
            }
            (Intrinsic::Draw(_), _) if A::IS_FORMULA => {
                return Err(Severity::Untraceable.fault("it makes a random draw"));
            }
            (Intrinsic::Draw(draw), _) => {
                self.use_allowance(1)?;
                let offset = stream_offset(mix(self.context.visit, u64::from(node.0)));
                let stream = self.binary(key, Op::Add, self.seed, offset.into());
                let parameter = |index| {
                    arguments
                        .get(index)
                        .map_or(Scalar::ZERO, |value: &Value| value.scalars()[0])
                };
                Value::Scalar(self.apply(key, Op::Draw(draw), [stream, parameter(0), parameter(1)]))
            }
            (Intrinsic::Fold(op), [x]) => Value::Scalar(self.fold(key, op, x.scalars())),
            (Intrinsic::RunningExponentials, [x]) => {
                match self.running_total(key, Reduction::Exponentials, [x.scalars(), &[]]) {
                    Some(total) => Value::new(&[2], vec![total.shift, total.value]),
                    None => Value::new(&[0], Vec::new()),
                }
            }
            (Intrinsic::Identity, [x]) => x.clone(),
            (Intrinsic::Size, [x, axis]) => Value::Scalar(whole(
                x.dims()[self.need(axis.scalars()[0], Unknown::Size)? as usize - 1],
            )),
            (Intrinsic::Count, [x]) => Value::Scalar(whole(x.scalars().len())),
            (Intrinsic::Dims, [x]) => Value::new(
                &[x.dims().len()],
                x.dims().iter().map(|&size| whole(size)).collect(),
            ),
            (Intrinsic::Reshape, [x, sizes @ ..]) => match self.dims_of(sizes)? {
                dims if count(&dims)? == x.scalars().len() => self.reshape(x, &dims)?,
                dims => return Err(mismatch(x.dims(), &dims)),
            },
            (Intrinsic::Flatten, [x]) => self.reshape(x, &[x.scalars().len()])?,
            (Intrinsic::Transpose, [x]) => self.room(x.dims()).map(|_| x.clone().transposed())?,
            (Intrinsic::Repeat, [x, sizes @ ..]) => {
                self.dims_of(sizes).and_then(|dims| self.repeat(x, &dims))?
            }
            (Intrinsic::Concat, [a, b]) => self.concat(a, b)?,
            (Intrinsic::Dot, [a, b]) if a.dims() != b.dims() => {
                return Err(mismatch(a.dims(), b.dims()));
            }
            (Intrinsic::Dot, [a, b]) => {
                let [a, b] = [a.scalars(), b.scalars()];
                let running = self.running_total(key, Reduction::Dot, [a, b]);
                Value::Scalar(running.map_or_else(|| self.dot(key, a, b), |total| total.value))
            }
            (Intrinsic::Matmul, [a, b]) => self.matmul(key, a, b)?,
            (Intrinsic::Qr, [a, width]) => self.qr(key, a, width)?,
            (Intrinsic::Filter { in_logs }, [x]) => {
                let states = x.dims()[1];
                let times = x.dims()[0] - x.dims()[1] - 1;
                let filter = Operation::Filter(Filter {
                    states,
                    times,
                    in_logs,
                });
                Value::new(
                    &[times, states],
                    self.routine(key, &filter, &[x.scalars()])?,
                )
            }
            (Intrinsic::Hypergeometric, [a, b, z]) => {
                let function = Operation::Hypergeometric(Hypergeometric {
                    upper: a.scalars().len(),
                });
                let input = [z.scalars(), a.scalars(), b.scalars()].concat();
                Value::Scalar(self.routine(key, &function, &[&input])?[0])
            }
            (Intrinsic::Sort { gives_order }, [x]) => {
                let sort = Operation::Sort(Sort {
                    len: x.scalars().len(),
                    gives_order,
                });
                Value::new(x.dims(), self.routine(key, &sort, &[x.scalars()])?)
            }
            _ => self.decompose(key, intrinsic, arguments)?,
        })
    }

    fn reshape(&mut self, x: &Value, dims: &[usize]) -> Outcome<Value> {
        if x.dims() != dims {
            self.room(dims)?;
        }
        Ok(x.clone().reshaped(dims))
    }

    fn elementwise(&mut self, key: Key, op: Op, arguments: &[Value]) -> Outcome<Value> {
        let shapes = || {
            arguments
                .iter()
                .map(Value::dims)
                .filter(|dims| !dims.is_empty())
        };
        let dims = shapes().next().unwrap_or_default();
        if let Some(odd) = shapes().find(|&other| other != dims) {
            return Err(mismatch(dims, odd));
        }
        let operands =
            [0, 1, 2].map(|index| arguments.get(index).unwrap_or(&Value::NOTHING).scalars());
        let len = if dims.is_empty() {
            1
        } else {
            self.room_for_results(dims, &operands)?
        };
        let separates = self.separates(len);
        let mut element = |index: usize| {
            let key = if separates {
                key.part(len).part(index)
            } else {
                key
            };
            let at = |scalars: &[Scalar]| scalars[index.min(scalars.len() - 1)];
            self.apply(key, op, [at(operands[0]), at(operands[1]), at(operands[2])])
        };
        Ok(match dims {
            [] => Value::Scalar(element(0)),
            _ => Value::new(dims, (0..len).map(element).collect()),
        })
    }

    pub(super) fn fold(&mut self, key: Key, op: Op, items: &[Scalar]) -> Scalar {
        if let Some(total) = self.running_total(key, Reduction::Fold(op), [items, &[]]) {
            return total.value;
        }
        if items.len() > 1 && items.iter().any(|item| item.is_symbol()) {
            return self.arithmetic.fold(key, op, items);
        }
        items
            .iter()
            .copied()
            .reduce(|a, b| self.binary(key, op, a, b))
            .unwrap_or_else(|| match op {
                Op::Multiply => Scalar::ONE,
                Op::Max => f64::NEG_INFINITY.into(),
                Op::Min => f64::INFINITY.into(),
                _ => Scalar::ZERO,
            })
    }

    /// Joins along the first dimension. A scalar counts as one element.
    fn concat(&mut self, a: &Value, b: &Value) -> Outcome<Value> {
        let [left, right] = [a, b].map(|value| value.dims().split_first().unwrap_or((&1, &[])));
        let inner = match (left, right) {
            ((0, _), (_, inner)) | ((_, inner), (0, _)) => inner,
            ((_, inner), (_, other)) if inner == other => inner,
            _ => return Err(mismatch(a.dims(), b.dims())),
        };
        let dims: Dims = [left.0 + right.0]
            .into_iter()
            .chain(inner.iter().copied())
            .collect();
        self.room(&dims)?;
        Ok(Value::new(&dims, [a.scalars(), b.scalars()].concat()))
    }
}
