//! Conditionals from the whole log density, for a target that has none.

use super::{Block, Conditionals, Domain, Integer, Member, Remainder};
use crate::error::Error;
use crate::probe::Probe;
use crate::target::Target;

/// The conditionals that any target has: each coordinate is a block, whose
/// remainder is the whole log density.
pub(super) struct Whole<'p, 'a> {
    pub probe: &'p mut Probe<'a>,
    pub log_density: [f64; 1],
}

impl Whole<'_, '_> {
    fn blocks_of(target: &dyn Target) -> Vec<Block> {
        let block = |name: &str, domain, slot, bounds| Block {
            name: name.into(),
            domain,
            members: vec![Member { slot, bounds }],
            statistics: Vec::new(),
            remainder: Remainder::Anything,
        };
        let line = [f64::NEG_INFINITY, f64::INFINITY];
        let mut blocks: Vec<_> = (0..target.dimension())
            .map(|slot| block("the reals", Domain::Real, slot, line))
            .collect();
        for Integer { coordinate, bounds } in target.integers() {
            blocks[coordinate] = block(
                "the integers",
                Domain::Integer,
                coordinate,
                bounds.map(f64::from),
            );
        }
        blocks.sort_by_key(Block::is_integer);
        blocks
    }
}

impl Conditionals for Whole<'_, '_> {
    fn blocks(&self) -> Vec<Block> {
        Whole::blocks_of(self.probe.target)
    }

    fn coefficients(&mut self, _: usize, _: &[f64]) -> Result<&[f64], Error> {
        Ok(&[])
    }

    fn remainders(&mut self, _: usize, state: &[f64]) -> Result<&[f64], Error> {
        self.log_density = [self.probe.evaluate(state, None)?];
        Ok(&self.log_density)
    }
}
