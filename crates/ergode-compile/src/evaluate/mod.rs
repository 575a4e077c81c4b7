//! A model's log density and draws at points: by machine code where there is
//! some that holds there, and by the interpreter elsewhere.

mod compiled;
mod describe;
mod evaluator;
mod explain;
mod points;
mod slow;
mod versions;

pub use compiled::Compiled;
pub use describe::{describe, listing};
pub use evaluator::Evaluator;
pub use explain::{Bound, Rejection, explain, rejection};
pub use slow::slow_code;
