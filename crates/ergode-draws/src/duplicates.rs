//! Columns that repeat others.
//!
//! Programs often save a value for each observation that only its group
//! decides, so most of a wide fit can be copies. One draw suggests them, and
//! whoever takes a short cut checks that it holds.

use rustc_hash::FxHashMap;

/// For each of the `values` of one draw, the position of the first that has the
/// same bits.
pub(crate) fn originals(values: &[f64]) -> Vec<usize> {
    let mut firsts = FxHashMap::default();
    values
        .iter()
        .enumerate()
        .map(|(index, value)| *firsts.entry(value.to_bits()).or_insert(index))
        .collect()
}
