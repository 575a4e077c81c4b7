//! Arithmetic and random numbers, which know nothing of sampling.

pub(crate) mod lanes;
pub(crate) mod logs;
#[cfg(all(windows, target_env = "gnu", target_arch = "x86_64"))]
mod mingw;
pub(crate) mod moments;
pub(crate) mod psis;
pub(crate) mod random;
pub(crate) mod student;
pub(crate) mod vector;
