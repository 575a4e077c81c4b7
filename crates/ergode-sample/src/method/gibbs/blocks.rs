//! How Gibbs treats each kind of block.

use super::conjugate::Conjugate;
use super::{Block, Domain, Member, Remainder, Sufficient};

/// An int with no more values than this is enumerated even if each takes an
/// evaluation.
pub(super) const ENUMERATED: f64 = 32.0;

impl Sufficient {
    /// How much greater it is at `x` than at `from`, without losing digits far
    /// from zero.
    pub(super) fn rise(self, from: f64, x: f64) -> f64 {
        match self {
            Sufficient::Power(1.0) => x - from,
            Sufficient::Power(2.0) => (x - from) * (x + from),
            Sufficient::Power(-2.0) => (x * x).recip() - (from * from).recip(),
            Sufficient::Power(power) => x.powf(power) - from.powf(power),
            Sufficient::Log => (x / from).ln(),
            Sufficient::Log1m => ((1.0 - x) / (1.0 - from)).ln(),
        }
    }
}

impl Member {
    /// How many values it has, if it is an integer.
    pub(super) fn count(self) -> f64 {
        self.bounds[1] - self.bounds[0] + 1.0
    }
}

impl Block {
    pub(super) fn is_integer(&self) -> bool {
        matches!(self.domain, Domain::Finite | Domain::Integer)
    }

    pub(super) fn width(&self) -> usize {
        if let Domain::Simplex(len) = self.domain {
            len
        } else {
            1
        }
    }

    pub(super) fn is_enumerated(&self) -> bool {
        self.domain == Domain::Integer
            && self
                .members
                .iter()
                .all(|member| member.count() <= ENUMERATED)
    }

    fn method(&self) -> &'static str {
        match Conjugate::of(self) {
            _ if self.domain == Domain::Finite || self.is_enumerated() => "exact finite",
            Some(family) => family.name(),
            None if self.remainder == Remainder::Anything => "slice",
            None => "slice on sufficient statistics",
        }
    }

    /// Says how each variable is updated, and in how many passes if its
    /// elements can't all be at once.
    pub fn describe(blocks: &[Block]) -> Vec<String> {
        let describe = |same: &[Block]| {
            let mut methods: Vec<_> = same.iter().map(Block::method).collect();
            methods.sort_unstable();
            methods.dedup();
            let passes = if same.len() > 1 {
                format!(", in {} passes", same.len())
            } else {
                String::new()
            };
            format!("{} ({}{passes})", same[0].name, methods.join(" or "))
        };
        blocks
            .chunk_by(|a, b| a.name == b.name)
            .map(describe)
            .collect()
    }
}
