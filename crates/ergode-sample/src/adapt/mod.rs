//! Adaptation: fitting a map to draws, and the warm-up that does so in rounds.

pub(crate) mod fit;
pub(crate) mod warmup;
