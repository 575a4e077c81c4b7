//! The derivative rules, used on numbers by the tape and on expressions by the
//! compiler.

use ergode_jit::ir::Unary;

use super::{Op, Primitive};

/// Something that scalar operations can be applied to.
pub trait Algebra {
    type Value: Copy;

    fn constant(&mut self, value: f64) -> Self::Value;

    /// Operands past the arity are ignored.
    fn apply(&mut self, op: Op, operands: [Self::Value; 3]) -> Self::Value;
}

/// The algebra of plain doubles.
pub struct Numbers;

impl Algebra for Numbers {
    type Value = f64;

    fn constant(&mut self, value: f64) -> f64 {
        value
    }

    fn apply(&mut self, op: Op, operands: [f64; 3]) -> f64 {
        op.eval(operands)
    }
}

/// An expression in prefix notation: `(Multiply g (Exp a))`, with constants in
/// braces.
macro_rules! rule {
    ($algebra:ident, {$constant:expr}) => { $algebra.constant($constant) };
    ($algebra:ident, $value:ident) => { $value };
    ($algebra:ident, ($op:ident $($operand:tt)+)) => {{
        let given = [$($crate::scalar::derivative::rule!($algebra, $operand)),+];
        $algebra.apply(Op::from($op), [0, 1, 2].map(|index| *given.get(index).unwrap_or(&given[0])))
    }};
}

pub(super) use rule;

/// What the adjoint `g` of `result = op(a, b, c)` adds to the adjoint of one
/// operand, for which [`Op::differentiates`] holds.
pub fn pullback<A: Algebra>(
    algebra: &mut A,
    op: Op,
    [a, b, c]: [A::Value; 3],
    result: A::Value,
    operand: usize,
    g: A::Value,
) -> A::Value {
    use Op::{Add, Divide, Equal, Less, Multiply, Select, Subtract};
    use Primitive::Trigamma;
    use Unary::{Digamma, Exp, Log, Negate};
    match (op, operand) {
        (Op::Add, _) | (Op::Subtract, 0) => g,
        (Op::Subtract, _) => rule!(algebra, (Negate g)),
        (Op::Multiply, 0) => rule!(algebra, (Multiply g b)),
        (Op::Multiply, _) => rule!(algebra, (Multiply g a)),
        (Op::Divide, 0) => rule!(algebra, (Multiply g (Divide {1.0} b))),
        (Op::Divide, _) => rule!(algebra, (Negate (Multiply (Multiply g (Divide {1.0} b)) result))),
        (Op::Unary(unary), _) => match unary {
            Unary::Negate => rule!(algebra, (Negate g)),
            Unary::Abs => {
                rule!(algebra, (Select (Less a {0.0}) (Negate g) (Select (Equal a {0.0}) {0.0} g)))
            }
            // Stan gives the square root no slope at zero, nor a power at base
            // zero.
            Unary::Sqrt => {
                rule!(algebra, (Multiply g (Select (Equal a {0.0}) {0.0} (Divide {0.5} result))))
            }
            Unary::Floor => rule!(algebra, { 0.0 }),
            Unary::Exp => rule!(algebra, (Multiply g result)),
            Unary::Expm1 => rule!(algebra, (Multiply g (Exp a))),
            Unary::Log => rule!(algebra, (Multiply g (Divide {1.0} a))),
            Unary::Log1p => rule!(algebra, (Multiply g (Divide {1.0} (Add {1.0} a)))),
            Unary::Tanh => rule!(algebra, (Multiply g (Subtract {1.0} (Multiply result result)))),
            Unary::Lgamma => rule!(algebra, (Multiply g (Digamma a))),
            Unary::Digamma => rule!(algebra, (Multiply g (Trigamma a))),
        },
        (Op::Max, 0) => rule!(algebra, (Select (Less a b) {0.0} g)),
        (Op::Max, _) => rule!(algebra, (Select (Less a b) g {0.0})),
        (Op::Min, 0) => rule!(algebra, (Select (Less b a) {0.0} g)),
        (Op::Min, _) => rule!(algebra, (Select (Less b a) g {0.0})),
        (Op::Pow, 0) => {
            rule!(algebra, (Multiply g (Select (Equal a {0.0}) (Equal b {1.0}) (Divide (Multiply b result) a))))
        }
        (Op::Pow, _) => {
            rule!(algebra, (Select (Equal a {0.0}) {0.0} (Multiply g (Multiply result (Log a)))))
        }
        (Op::Primitive(primitive), _) => {
            let partial = primitive.partial(algebra, [a, b, c], result, operand);
            rule!(algebra, (Multiply g partial))
        }
        (Op::Select, 1) => rule!(algebra, (Select a g {0.0})),
        (Op::Select, _) => rule!(algebra, (Select a {0.0} g)),
        _ => unreachable!("programs cannot differentiate {op:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_match_finite_differences() {
        use Unary::*;
        let unary = [
            Negate, Abs, Sqrt, Exp, Expm1, Log, Log1p, Tanh, Lgamma, Digamma,
        ]
        .map(Op::Unary);
        let others = [
            Op::Add,
            Op::Subtract,
            Op::Multiply,
            Op::Divide,
            Op::Max,
            Op::Min,
            Op::Pow,
            Op::Select,
        ];
        // Only other derivatives use these, so the library's tests do not
        // differentiate them.
        let inner = [
            Primitive::Mills,
            Primitive::LogGammaKernel,
            Primitive::LogBetaKernel,
        ]
        .map(Op::from);
        let ops = unary.into_iter().chain(others).chain(inner);
        let cases = ops.flat_map(|op| [(op, [0.3, 1.7, 0.6]), (op, [17.5, 4.0, 0.7])]);
        for (op, at) in cases {
            for operand in (0..op.arity()).filter(|&operand| op.differentiates(operand)) {
                let moved = |step| {
                    let mut at = at;
                    at[operand] += step;
                    op.eval(at)
                };
                let expected = 2.0 * (moved(1e-6) - moved(-1e-6)) / 2e-6;
                let found = pullback(&mut Numbers, op, at, op.eval(at), operand, 2.0);
                assert!(
                    (found - expected).abs() < 1e-6 * (0.01 + expected.abs()),
                    "{op:?} {operand} {at:?}"
                );
            }
        }
    }
}
