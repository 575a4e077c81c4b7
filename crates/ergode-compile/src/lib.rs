//! A typed Stan program and its data to a log density with gradients, as
//! machine code.
//!
//! The passes, in order: `interpret` runs the program once with its data, into
//! the term graph of `trace`, which simplifies it; `plan` fuses that into
//! loops; `emit` differentiates them and hands them to the code generator.
//! `model` drives them.

mod budget;
mod conditional;
mod curvature;
mod data;
mod emit;
mod evaluator;
mod executable;
mod explain;
mod fault;
mod interpret;
mod interrupt;
mod memory;
mod minibatch;
mod model;
mod plan;
mod route;
mod routine;
mod scalar;
mod shared;
mod tape;
mod trace;
mod value;

pub use budget::{budget_for, within_budget};
pub use conditional::{ConditionalBlock, Conditionals, Domain, Member, Statistic};
pub use curvature::Curvature;
pub use data::{Data, DataError};
pub use evaluator::Evaluator;
pub use explain::{Bound, Rejection};
pub use fault::Error;
pub use interrupt::interruptible;
pub use memory::require as require_memory;
pub use minibatch::Minibatch;
pub use model::{DeclaredAs, Model, Options, Output};
pub use tape::print_to_stdout;
