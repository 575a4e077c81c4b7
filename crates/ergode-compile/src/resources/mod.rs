//! Stopping before a program takes too much memory or too much work, or when
//! the user asks.

pub mod budget;
pub mod interrupt;
pub mod memory;
