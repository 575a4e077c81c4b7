//! The primitive scalar operations. Everything else is written with them in the
//! Stan library.

use ergode_jit::ir::Unary;

use super::primitive::LaneFunction;
use super::{Draw, Primitive};

/// An operation on up to three doubles. Truth is any value but 0; results that
/// are truths are 0 or 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// One that the back ends expand into vector code.
    Unary(Unary),
    Max,
    Min,
    Pow,
    Primitive(Primitive),
    /// The derivative of a primitive by one operand, where that has no closed
    /// form.
    Slope(Primitive, u8),
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Not,
    Select,
    /// Its operand, with no derivative.
    Freeze,
    /// A truth that is false at all but extreme points. Code may take it to be
    /// false, and raise a flag where it is not.
    Rare,
    /// A pure function of a stream number and the distribution's parameters.
    Draw(Draw),
}

impl Op {
    pub const NEGATE: Op = Op::Unary(Unary::Negate);
    pub const EXP: Op = Op::Unary(Unary::Exp);
    pub const LOG: Op = Op::Unary(Unary::Log);

    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Unary(_) | Not | Freeze | Rare => 1,
            Select => 3,
            Primitive(primitive) | Slope(primitive, _) => primitive.arity(),
            Draw(draw) => 1 + draw.parameters(),
            _ => 2,
        }
    }

    /// Operands past the arity are ignored.
    #[inline(always)]
    pub fn eval(self, [a, b, c]: [f64; 3]) -> f64 {
        let select = |condition, then, otherwise| if condition { then } else { otherwise };
        match self {
            Op::Add => a + b,
            Op::Subtract => a - b,
            Op::Multiply => a * b,
            Op::Divide => a / b,
            Op::Unary(unary) => unary.eval(a),
            Op::Max => select(a < b, b, a),
            Op::Min => select(b < a, b, a),
            Op::Pow => a.powf(b),
            Op::Primitive(primitive) => primitive.function(None)(a, b, c),
            Op::Slope(primitive, by) => primitive.function(Some(by))(a, b, c),
            Op::Less => f64::from(a < b),
            Op::LessOrEqual => f64::from(a <= b),
            Op::Equal => f64::from(a == b),
            Op::NotEqual => f64::from(a != b),
            Op::And => f64::from(a != 0.0 && b != 0.0),
            Op::Or => f64::from(a != 0.0 || b != 0.0),
            Op::Not => f64::from(a == 0.0),
            Op::Select => select(a != 0.0, b, c),
            Op::Freeze | Op::Rare => a,
            Op::Draw(draw) => draw.sample(a, b, c),
        }
    }

    pub fn gives_truth(self) -> bool {
        use Op::*;
        matches!(
            self,
            Less | LessOrEqual | Equal | NotEqual | And | Or | Not | Rare
        )
    }

    /// Whether a gradient flows back through this operand.
    pub fn differentiates(self, operand: usize) -> bool {
        match self {
            Op::Select => operand > 0,
            Op::Freeze | Op::Draw(_) | Op::Unary(Unary::Floor) => false,
            _ => !self.gives_truth(),
        }
    }

    /// Roughly the time of one vector of results, in units of an addition.
    pub fn cost(self) -> f64 {
        match self {
            Op::Freeze => 0.0,
            Op::Divide | Op::Unary(Unary::Sqrt) => 10.0,
            Op::Unary(Unary::Negate | Unary::Abs | Unary::Floor) => 1.0,
            Op::Unary(Unary::Lgamma | Unary::Digamma) | Op::Pow => 70.0,
            Op::Unary(_) => 22.0,
            _ if self.lane_function().is_some() => 500.0,
            _ => 1.0,
        }
    }

    /// The function that compiled code calls on each lane, for operations with
    /// no vector form.
    pub fn lane_function(self) -> Option<LaneFunction> {
        macro_rules! functions {
            ($($op:expr),*) => {$(
                if self == $op {
                    extern "C" fn call(a: f64, b: f64, c: f64) -> f64 {
                        $op.eval([a, b, c])
                    }
                    return Some(call);
                }
            )*};
        }
        functions!(
            Op::Pow,
            Op::Draw(Draw::Uniform),
            Op::Draw(Draw::Normal),
            Op::Draw(Draw::Gamma)
        );
        functions!(
            Op::Draw(Draw::Poisson),
            Op::Draw(Draw::Binomial),
            Op::Draw(Draw::VonMises)
        );
        match self {
            Op::Primitive(primitive) => Some(primitive.function(None)),
            Op::Slope(primitive, by) => Some(primitive.function(Some(by))),
            _ => None,
        }
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Op::Unary(unary) => write!(f, "{unary:?}"),
            Op::Primitive(primitive) => write!(f, "{primitive:?}"),
            _ => write!(f, "{self:?}"),
        }
    }
}

impl From<Unary> for Op {
    fn from(unary: Unary) -> Op {
        Op::Unary(unary)
    }
}

impl From<Primitive> for Op {
    fn from(primitive: Primitive) -> Op {
        Op::Primitive(primitive)
    }
}
