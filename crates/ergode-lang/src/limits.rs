//! Bounds on the size of a program, so that none can exhaust the stack or loop
//! through includes.

/// How deep the tree of statements and expressions may be. Each operator of
/// `a + b + c` and each `else if` adds a level. Whatever walks a
/// [`Program`](crate::Program) needs the stack for this.
pub const DEPTH: usize = 5000;

/// Dimensions of an array.
pub const ARRAY_RANK: u8 = 32;

/// Includes within includes.
pub const INCLUDE_DEPTH: usize = 32;

/// Files in one program, counting a file each time it is included.
pub const FILES: usize = 1000;

/// Bytes in one program, includes and all.
pub const SOURCE_BYTES: usize = 64 << 20;

/// Specialised copies of functions in one program.
pub const FUNCTIONS: usize = 100_000;

/// Syntax errors that are reported at once.
pub const SYNTAX_ERRORS: usize = 10;

/// Warnings that are shown at once.
pub const WARNINGS: usize = 20;
