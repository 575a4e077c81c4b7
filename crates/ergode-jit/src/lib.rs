//! Numeric loops to machine code.
//!
//! [`Code::compile`] takes an [`ir::Program`] through these steps:
//!
//! 1. `verify` checks its types and bounds, which is what makes [`Code::run`]
//!    safe.
//! 2. `lower` turns each block into a `kernel` of primitives: it expands the
//!    elementary functions, shares equal values, hoists invariants, keeps sums
//!    and recurrences in variables, drops dead code and fuses multiply-adds.
//! 3. A back end allocates registers and encodes: `x86` for AVX2 and AVX-512,
//!    and `portable`, by way of Cranelift, for everything else.
//!
//! The bodies of those loops are straight lines. Scalar code that branches is a
//! [`procedure`].
//!
//! The only unsafe code is in `executable`, which maps the result, `code` and
//! `procedure::run`, which enter it, and `pages`.

// Much of the kernel language exists only for the x86 emitter.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod code;
mod coefficients;
mod error;
mod eval;
mod executable;
pub mod ir;
mod isa;
mod kernel;
mod lower;
mod pages;
mod portable;
mod print;
pub mod procedure;
mod verify;
mod workspace;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use code::{Code, Parts};
pub use error::Error;
pub use isa::Isa;
pub use pages::will_fill;
pub use workspace::Workspace;
