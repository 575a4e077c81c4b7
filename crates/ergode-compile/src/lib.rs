//! A typed Stan program and its data to a log density with gradients, as
//! machine code.
//!
//! `interpret` runs the program once with its data, into the term `graph`.
//! `passes` lists what follows: `rewrite` simplifies the graph, `plan` fuses it
//! into loops, and `emit` differentiates those and hands them to the code
//! generator.
//!
//! The modules are declared in layers, from the bottom up. Each imports only
//! from the layers before its own, which `tests/oracle/layers.rs` checks.

// Ids, and the ways of stopping early.
mod entity;
mod fault;
mod resources;

// What a program is given, and what it computes on.
mod data;
mod value;

// Operations on scalars.
mod scalar;

// Operations on whole arrays.
mod routine;

// What the interpreter asks of whoever owns its symbols.
mod arithmetic;

// Two such owners.
mod graph;
mod tape;

// Passes on the term graph.
mod plan;
mod rewrite;

// What runs.
mod executable;

// From a plan to what runs.
mod emit;

// From a graph to machine code.
mod passes;

// From a program to a graph.
mod interpret;

// A program with its data.
mod instance;

// Its log density and its draws, at points.
mod evaluate;

// What is derived from it on demand.
mod derived;

// The public face of it all.
mod functions;
mod model;

pub use data::{Coding, Data, DataError};
pub use derived::conditional::marginal::{Decision, Marginal, Summation};
pub use derived::conditional::{ConditionalBlock, Conditionals, Domain, Member, Statistic, Urns};
pub use derived::curvature::Curvature;
pub use derived::factors::{
    Argument, Degree, Element, Factor, FactorFamily, FactorId, FactorTable, Role,
};
pub use derived::field::{BlockCosts, Field, FieldOutline};
pub use derived::joint::{
    Code, Joint, LOG_LIK, OwnEffect, PriorPlan, Replicated, Replicator, Runner,
};
pub use derived::minibatch::Minibatch;
pub use derived::shrinkage::{Regression, Shrinkage};
pub use evaluate::{Bound, Evaluator, Rejection};
pub use fault::Error;
pub use functions::{Functions, Returned};
pub use instance::{DeclaredAs, Output};
pub use model::Model;
pub use passes::Options;
pub use resources::budget::{budget_for, within_budget};
pub use resources::interrupt::interruptible;
pub use resources::memory::require as require_memory;
pub use tape::{print_to_stdout, print_with};
