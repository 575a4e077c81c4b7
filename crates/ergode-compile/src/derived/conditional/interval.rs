//! Bounds on the values of expressions, which settle most of a program's checks
//! before it runs.
//!
//! They are bounds on real numbers: a finite or a positive result is taken not
//! to overflow or underflow.

use ergode_jit::ir::Unary;

use crate::scalar::Op;

/// Both ends belong to it. Ends that are NaN stand for anything, NaN included,
/// and so fail every comparison.
#[derive(Debug, Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ANY: Interval = Interval::point(f64::NAN);
    pub const FINITE: Interval = Interval {
        low: f64::MIN,
        high: f64::MAX,
    };
    pub const TRUTH: Interval = Interval {
        low: 0.0,
        high: 1.0,
    };

    pub const fn point(value: f64) -> Interval {
        Interval {
            low: value,
            high: value,
        }
    }

    /// The numbers strictly between two bounds.
    pub fn open([low, high]: [f64; 2]) -> Interval {
        Interval {
            low: low.next_up(),
            high: high.next_down(),
        }
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn may_be_nan(self) -> bool {
        self.low.is_nan()
    }

    /// Its one value, unless that only stands in for an overflow or an
    /// underflow.
    pub fn value(self) -> Option<f64> {
        (self.low == self.high && (self.low == 0.0 || (1e-300..1e300).contains(&self.low.abs())))
            .then_some(self.low)
    }

    pub fn hull(self, other: Interval) -> Interval {
        match self.may_be_nan() || other.may_be_nan() {
            true => Interval::ANY,
            false => Interval {
                low: self.low.min(other.low),
                high: self.high.max(other.high),
            },
        }
    }

    pub fn truth(self) -> Option<bool> {
        if self.excludes_zero() {
            Some(true)
        } else {
            (self.low == 0.0 && self.high == 0.0).then_some(false)
        }
    }

    pub fn of(op: Op, [a, b, c]: [Interval; 3]) -> Interval {
        let settled = |always: bool, never: bool| match (always, never) {
            (false, false) => Interval::TRUTH,
            _ => Interval::point(always.into()),
        };
        let apart = a.high < b.low || b.high < a.low;
        let [p, q] = [a, b].map(Interval::truth);
        match op {
            Op::Less => settled(a.high < b.low, a.low >= b.high),
            Op::LessOrEqual => settled(a.high <= b.low, a.low > b.high),
            Op::Equal => settled(false, apart),
            Op::NotEqual => settled(apart, false),
            Op::And => settled(
                p == Some(true) && q == Some(true),
                p == Some(false) || q == Some(false),
            ),
            Op::Or => settled(
                p == Some(true) || q == Some(true),
                p == Some(false) && q == Some(false),
            ),
            Op::Not => settled(p == Some(false), p == Some(true)),
            Op::Rare => a,
            Op::Select => b.hull(c),
            _ if !a.is_finite() || !b.is_finite() => Interval::ANY,
            Op::Add | Op::Subtract | Op::Max | Op::Min => Interval::corners(op, a, b),
            Op::Multiply => Interval::corners(op, a, b).off_zero(a, b),
            Op::Divide if b.excludes_zero() => Interval::corners(op, a, b).off_zero(a, b),
            Op::Pow if a.low > 0.0 => Interval::corners(op, a, b).off_zero(a, a),
            Op::Unary(unary) => a.unary(unary),
            _ => Interval::ANY,
        }
    }

    pub fn squared(self) -> Interval {
        let size = Interval::of(Op::Unary(Unary::Abs), [self; 3]);
        Interval::of(Op::Multiply, [size; 3])
    }

    fn unary(self, unary: Unary) -> Interval {
        let monotone = || Interval::corners(Op::Unary(unary), self, self);
        match unary {
            Unary::Negate | Unary::Floor | Unary::Tanh | Unary::Expm1 => monotone(),
            Unary::Exp => monotone().off_zero(Interval::point(1.0), Interval::point(1.0)),
            Unary::Abs if self.excludes_zero() => monotone(),
            Unary::Abs => monotone().hull(Interval::point(0.0)),
            Unary::Sqrt if self.low >= 0.0 => monotone(),
            Unary::Log if self.low > 0.0 => monotone(),
            Unary::Log1p if self.low > -1.0 => monotone(),
            Unary::Lgamma | Unary::Digamma if self.low > 0.0 => Interval::FINITE,
            _ => Interval::ANY,
        }
    }

    fn excludes_zero(self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }

    /// For an operation that is monotone in each operand.
    fn corners(op: Op, a: Interval, b: Interval) -> Interval {
        let corners = [
            [a.low, b.low],
            [a.low, b.high],
            [a.high, b.low],
            [a.high, b.high],
        ];
        let [p, q, r, s] = corners.map(|[a, b]| op.eval([a, b, 0.0]).clamp(f64::MIN, f64::MAX));
        Interval {
            low: p.min(q).min(r.min(s)),
            high: p.max(q).max(r.max(s)),
        }
    }

    /// For a result that has the sign of the product of `a` and `b`.
    fn off_zero(self, a: Interval, b: Interval) -> Interval {
        let least = 0f64.next_up();
        match (
            a.excludes_zero() && b.excludes_zero(),
            (a.low > 0.0) == (b.low > 0.0),
        ) {
            (false, _) => self,
            (true, true) => Interval {
                low: self.low.max(least),
                high: self.high.max(least),
            },
            (true, false) => Interval {
                low: self.low.min(-least),
                high: self.high.min(-least),
            },
        }
    }
}

#[test]
fn every_result_is_within_its_interval() {
    use Unary::*;
    let unary = [
        Negate, Abs, Sqrt, Floor, Exp, Expm1, Log, Log1p, Tanh, Lgamma, Digamma,
    ]
    .map(Op::Unary);
    let arithmetic = [
        Op::Add,
        Op::Subtract,
        Op::Multiply,
        Op::Divide,
        Op::Max,
        Op::Min,
        Op::Pow,
    ];
    let logic = [
        Op::Less,
        Op::LessOrEqual,
        Op::Equal,
        Op::NotEqual,
        Op::And,
        Op::Or,
        Op::Not,
    ];
    let points = [
        f64::NEG_INFINITY,
        -2.5,
        -1.0,
        -0.5,
        0.0,
        0.5,
        1.0,
        3.0,
        f64::INFINITY,
    ];
    let spans: Vec<&[f64]> = (1..=points.len())
        .flat_map(|len| points.windows(len))
        .collect();
    let interval = |span: &[f64]| Interval {
        low: span[0],
        high: span[span.len() - 1],
    };
    for op in unary.into_iter().chain(arithmetic).chain(logic) {
        for (a, b) in spans.iter().flat_map(|a| spans.iter().map(move |b| (a, b))) {
            let bounds = Interval::of(op, [interval(a), interval(b), Interval::ANY]);
            for (&x, &y) in a.iter().flat_map(|x| b.iter().map(move |y| (x, y))) {
                let result = op.eval([x, y, 0.0]);
                assert!(
                    bounds.may_be_nan() || (bounds.low..=bounds.high).contains(&result),
                    "{op:?} {a:?} {b:?}"
                );
            }
        }
    }
}
