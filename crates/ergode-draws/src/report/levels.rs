//! Numbers at the resolution of a plot.

use serde::{Serialize, Serializer};

use crate::Estimates;

/// The ends of an axis.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Extent(pub f64, pub f64);

impl Extent {
    /// From the least finite value to the greatest.
    pub fn of(chains: &[&[f64]]) -> Option<Extent> {
        let finite = chains
            .iter()
            .copied()
            .flatten()
            .filter(|value| value.is_finite());
        finite
            .map(|&value| Extent(value, value))
            .reduce(|a, b| Extent(a.0.min(b.0), a.1.max(b.1)))
    }

    /// Stops `reach` times the central 90% beyond it, so that a heavy tail
    /// doesn't squeeze the rest to a line.
    pub fn without_outliers(self, Estimates { q5, q95, .. }: Estimates, reach: f64) -> Extent {
        let margin = reach * (q95 - q5);
        if margin > 0.0 {
            Extent(self.0.max(q5 - margin), self.1.min(q95 + margin))
        } else {
            self
        }
    }

    /// Where `value` lies, from 0 to 1 inside the span. A span of one value has
    /// it in the middle.
    pub fn place(self, value: f64) -> f64 {
        match self.1 - self.0 {
            0.0 if value == self.0 => 0.5,
            f64::INFINITY => Extent(self.0 / 2.0, self.1 / 2.0).place(value / 2.0),
            width => (value - self.0) / width,
        }
    }
}

/// Places along an axis, a byte each: 0 to 254, or 255 for a gap. They
/// serialise as base 64.
pub(super) struct Levels(Vec<u8>);

impl Levels {
    /// Values beyond the span are put at its ends, and those that are not
    /// finite become gaps.
    pub fn new(span: Extent, values: impl IntoIterator<Item = f64>) -> Levels {
        let level = |value: f64| (254.0 * span.place(value).clamp(0.0, 1.0)).round() as u8;
        Levels(
            values
                .into_iter()
                .map(|value| if value.is_finite() { level(value) } else { 255 })
                .collect(),
        )
    }

    /// The length as JSON of this many levels, with a comma.
    pub fn bytes(count: usize) -> usize {
        (4 * count).div_ceil(3) + 3
    }
}

impl Serialize for Levels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let digits = self.0.chunks(3).flat_map(|group| {
            let bits = group
                .iter()
                .zip([16, 8, 0])
                .fold(0, |bits, (&byte, at)| bits | usize::from(byte) << at);
            [18, 12, 6, 0]
                .map(|at| char::from(DIGITS[bits >> at & 63]))
                .into_iter()
                .take(group.len() + 1)
        });
        serializer.serialize_str(&digits.collect::<String>())
    }
}
