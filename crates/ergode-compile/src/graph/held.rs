//! Inputs that are given with each run but have no derivative, such as the data
//! of a minibatch.

use std::ops::Range;

use super::{Column, Cycles, Graph};
use crate::entity::EntityVec;
use crate::value::{Scalar, SiteId, Symbol};

/// Inputs start on a multiple of the widest vector.
const ALIGNMENT: usize = 8;

#[derive(Default)]
pub struct Held {
    pub inputs: Range<usize>,
    /// By site: whether it depends on no other inputs. Empty if nothing is
    /// held.
    sites: EntityVec<SiteId, bool>,
}

impl Held {
    /// Whether a derivative flows through any element.
    pub fn lets_through(&self, column: &Column) -> bool {
        self.sites.len() == 0 || column.iter().any(|scalar| self.varies(scalar))
    }

    pub fn varies(&self, scalar: Scalar) -> bool {
        match scalar.symbol() {
            Some(Symbol {
                site: SiteId::INPUTS,
                row,
            }) => !self.inputs.contains(&(row as usize)),
            Some(Symbol { site, .. }) => self.sites.get(site) != Some(&true),
            None => false,
        }
    }
}

impl Graph {
    /// Adds inputs, and returns the first of them.
    pub fn add_inputs(&mut self, len: usize) -> usize {
        let first = first_added_input(self.inputs());
        self.sites[SiteId::INPUTS].rows = first + len;
        first
    }

    /// Takes no derivatives by these inputs. No sites may be added afterwards.
    pub fn hold(&mut self, inputs: Range<usize>) {
        let mut held = Held {
            inputs,
            sites: self.sites.map(|_| true),
        };
        for group in Cycles::find(self).components.values() {
            let mut columns = group.iter().flat_map(|&id| &self.sites[id].columns);
            let varies = columns.any(|column| !column.is_data() && held.lets_through(column));
            group.iter().for_each(|&id| held.sites[id] = !varies);
        }
        self.held = held;
    }
}

/// The first input that is added to a graph that has so many.
pub fn first_added_input(inputs: usize) -> usize {
    inputs.next_multiple_of(ALIGNMENT)
}

/// The symbol of an input.
pub fn input(row: usize) -> Scalar {
    Symbol::new(SiteId::INPUTS, row).into()
}
