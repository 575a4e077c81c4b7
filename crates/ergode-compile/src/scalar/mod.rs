//! Scalar operations: their values, their derivatives, and expressions made of
//! them.

mod adjoint;
mod derivative;
mod dual;
mod exprs;
mod formula;
mod op;
mod primitive;
mod random;
mod special;

pub use adjoint::{Adjoint, Adjoints};
pub use derivative::{Algebra, Numbers, pullback};
pub use dual::Dual;
pub use ergode_jit::procedure::mix;
pub use exprs::{Exprs, Id, Node};
pub use formula::{Formula, FormulaName};
pub use op::Op;
pub use primitive::Primitive;
pub use random::{Draw, stream_offset};
