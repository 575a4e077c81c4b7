//! Markov kernels, one to a file. They are given their step and their map, and
//! tune nothing.

pub(crate) mod hmc;
pub(crate) mod leapfrog;
pub(crate) mod nuts;
pub(crate) mod refinement;
pub(crate) mod slice;
