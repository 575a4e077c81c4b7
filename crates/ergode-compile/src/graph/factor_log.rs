//! What a trace keeps so that a factor table can be made from it.
//!
//! The graph merges equal rows, and a density may be no site at all, but a
//! number or a whole function of the user's. So each place in the source that
//! calls a density gets a site of *labels*: a sum of one item, with a row for
//! every call, which is never merged. The program goes on with the label in
//! place of the value, and so the label shows wherever the density ends up.

use std::hash::Hash;
use std::ops::Range;

use ergode_lang::{FunctionId, NodeId, Span};
use rustc_hash::FxHashMap;

use super::{Site, SiteKind};
use crate::arithmetic::{DensityCall, Occurrence, VariateSource};
use crate::entity::EntityVec;
use crate::scalar::Op;
use crate::value::{Scalar, SiteId, Symbol, Value};

#[derive(Default)]
pub struct FactorLog {
    /// By site of labels.
    pub densities: FxHashMap<SiteId, DensityCalls>,
    /// The site of labels for each place.
    pub labels: FxHashMap<Span, SiteId>,
    /// In the order in which the program added them.
    pub terms: Vec<AddedTerm>,
    /// Those that added any terms, in the order in which they ended.
    pub iterations: Vec<Iteration>,
    rows: RowNumbers<SiteId>,
}

pub struct Iteration {
    /// The loop.
    pub of: Span,
    pub terms: Range<usize>,
}

/// The calls of a density at one place, by the rows of their labels.
pub struct DensityCalls {
    pub function: FunctionId,
    pub span: Span,
    /// The number of each call among all those of the place.
    pub rows: Vec<u32>,
    pub node: NodeId,
    pub source: VariateSource,
    /// As a [`DensityCall`] has them: one for each call, or none.
    pub offsets: Vec<Value>,
    pub truncations: Vec<[Scalar; 2]>,
    arity: usize,
    arguments: Vec<Value>,
}

pub struct AddedTerm {
    pub value: Scalar,
    pub occurrence: Occurrence,
    pub is_jacobian: bool,
}

impl DensityCalls {
    /// The variate is the first.
    pub fn arguments(&self, label: u32) -> &[Value] {
        &self.arguments[label as usize * self.arity..][..self.arity]
    }
}

impl FactorLog {
    pub(super) fn label(
        &mut self,
        sites: &mut EntityVec<SiteId, Site>,
        call: &DensityCall<'_>,
    ) -> Scalar {
        let span = call.occurrence.span;
        let new_site = || sites.push(Site::new(SiteKind::Fold(Op::Add), 1));
        let id = *self.labels.entry(span).or_insert_with(new_site);
        let calls = self.densities.entry(id).or_insert(DensityCalls {
            function: call.function,
            span,
            rows: Vec::new(),
            node: call.node,
            source: call.source,
            offsets: Vec::new(),
            truncations: Vec::new(),
            arity: call.arguments.len(),
            arguments: Vec::new(),
        });
        let row = self.rows.next(id, call.occurrence);
        // A density of data alone stays a number, since a loop or a size may
        // depend on it.
        let mut scalars = call.arguments.iter().flat_map(Value::scalars);
        if !call.is_observation
            && !call.value.is_symbol()
            && !call.occurrence.guard.is_symbol()
            && !scalars.any(|x| x.is_symbol())
        {
            return call.value;
        }
        calls.rows.push(row);
        calls.offsets.extend(call.offsets.clone());
        calls.truncations.extend(call.truncation);
        calls.arguments.extend_from_slice(call.arguments);
        let site = &mut sites[id];
        site.columns[0].push(call.value);
        site.rows += 1;
        Symbol::new(id, site.rows - 1).into()
    }

    /// The calls that a scalar is one of, and its row there, if it is a label.
    pub fn labelled(&self, scalar: Scalar) -> Option<(&DensityCalls, u32)> {
        let symbol = scalar.symbol()?;
        Some((self.densities.get(&symbol.site)?, symbol.row))
    }
}

/// Numbers what happens at each place, from 0.
///
/// A statement may be traced once for each value of an int parameter. Those
/// cases are one row, of which just one holds at any point.
pub struct RowNumbers<Place> {
    counts: FxHashMap<Place, u32>,
    guarded: FxHashMap<(Place, u64), u32>,
}

impl<Place> Default for RowNumbers<Place> {
    fn default() -> Self {
        RowNumbers {
            counts: FxHashMap::default(),
            guarded: FxHashMap::default(),
        }
    }
}

impl<Place: Copy + Eq + Hash> RowNumbers<Place> {
    pub fn next(&mut self, place: Place, occurrence: Occurrence) -> u32 {
        let count = self.counts.entry(place).or_default();
        let mut row = *count;
        if occurrence.guard.is_symbol() {
            row = *self.guarded.entry((place, occurrence.visit)).or_insert(row);
        }
        if row == *count {
            *count += 1;
        }
        row
    }
}
