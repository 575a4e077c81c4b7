//! Inputs that are given with each run but have no derivative, such as the data
//! of a minibatch.

use std::ops::Range;

use super::{Column, Cycles, Graph};
use crate::value::{Scalar, Symbol};

/// Inputs start on a multiple of the widest vector.
const ALIGNMENT: usize = 8;

#[derive(Default)]
pub struct Held {
    pub inputs: Range<usize>,
    /// By site: whether it depends on no other inputs. Empty if nothing is
    /// held.
    sites: Vec<bool>,
}

impl Held {
    /// Whether a derivative flows through any element.
    pub fn lets_through(&self, column: &Column) -> bool {
        self.sites.is_empty() || column.iter().any(|scalar| self.varies(scalar))
    }

    pub fn varies(&self, scalar: Scalar) -> bool {
        match scalar.symbol() {
            Some(Symbol { site: 0, row }) => !self.inputs.contains(&(row as usize)),
            Some(Symbol { site, .. }) => self.sites.get(site as usize) != Some(&true),
            None => false,
        }
    }
}

impl Graph {
    /// Adds inputs, and returns the first of them.
    pub(super) fn add_inputs(&mut self, len: usize) -> usize {
        let first = self.sites[0].rows.next_multiple_of(ALIGNMENT);
        self.sites[0].rows = first + len;
        first
    }

    /// Takes no derivatives by these inputs. No sites may be added afterwards.
    pub(super) fn hold(&mut self, inputs: Range<usize>) {
        let mut held = Held {
            inputs,
            sites: vec![true; self.sites.len()],
        };
        for group in Cycles::find(self).groups {
            let mut columns = group.iter().flat_map(|&id| &self.sites[id].columns);
            let varies = columns.any(|column| !column.is_data() && held.lets_through(column));
            group.iter().for_each(|&id| held.sites[id] = !varies);
        }
        self.held = held;
    }
}

/// The symbol of an input.
pub(super) fn input(row: usize) -> Scalar {
    Symbol {
        site: 0,
        row: row as u32,
    }
    .into()
}
