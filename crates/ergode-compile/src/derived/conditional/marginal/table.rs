//! The table of a group of terms: their sum for each set of values of their
//! ints.
//!
//! A term that stays the same from some value of an int onwards, or up to it,
//! is entered once, and reaches the other cells by a running sum. So a change
//! point costs time in proportion to the series, and not to its square.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::assign::Assigner;
use super::choose::Obstacle;
use super::linear::Linear;
use super::runs::{self, Runs};
use crate::arithmetic::Key;
use crate::derived::conditional::net::Net;
use crate::derived::conditional::terms::Term;
use crate::routine::sum_product::Scope;
use crate::scalar::Op;
use crate::value::Scalar;

/// If the terms of a running sum have no more nodes than this between them,
/// their weights are added up while compiling.
const FEW_NODES: usize = 8;

/// A place along each axis.
pub type Places = SmallVec<[usize; 4]>;

pub struct Table {
    pub scope: Scope,
    pub sizes: Places,
    pub cells: Vec<Linear>,
}

/// Which cells along an axis an entry counts for, besides its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nowhere,
    Up,
    Down,
}

impl Table {
    pub fn new(assigner: &mut Assigner, scope: &Scope, terms: &[Term]) -> Result<Table, Obstacle> {
        let size = |&int: &u32| assigner.ints[int as usize].count();
        let sizes: Places = scope.iter().map(size).collect();
        let mut table = Table {
            scope: scope.clone(),
            cells: vec![Linear::default(); sizes.iter().product()],
            sizes,
        };
        let mut everywhere = Vec::new();
        let mut entries = BTreeMap::new();
        for term in terms {
            let find = |&int: &u32| runs::find(assigner, term, int);
            let runs: SmallVec<[Option<Runs>; 2]> = scope.iter().map(find).collect();
            if runs.iter().all(Option::is_none) {
                everywhere.push(term);
            } else {
                table.enter(assigner, term, &runs, &mut entries)?;
            }
        }
        for (number, (reaches, entries)) in entries.into_iter().enumerate() {
            table.add_running_sum(assigner.net, Key(2).part(number), &reaches, entries);
        }
        let mut places: Places = smallvec![0; scope.len()];
        assigner.run = 0;
        for cell in &mut table.cells {
            assigner.assign(scope, &places);
            for term in &everywhere {
                if cell.is_possible() {
                    assigner.add_term(term, cell);
                }
            }
            cell.tidy();
            assigner.check()?;
            advance(&mut places, &table.sizes);
        }
        Ok(table)
    }

    pub fn index(&self, places: &[usize]) -> usize {
        let axes = places.iter().zip(&self.sizes);
        axes.fold(0, |index, (place, size)| index * size + place)
    }

    /// Enters a term once for each set of runs, among the entries of the same
    /// reach.
    fn enter(
        &self,
        assigner: &mut Assigner,
        term: &Term,
        runs: &[Option<Runs>],
        entries: &mut BTreeMap<Vec<Reach>, Vec<Linear>>,
    ) -> Result<(), Obstacle> {
        let axes = || runs.iter().zip(&self.sizes);
        let count = |(runs, &size): (&Option<Runs>, &usize)| runs.as_ref().map_or(size, Vec::len);
        let counts: Places = axes().map(count).collect();
        let mut picks: Places = smallvec![0; runs.len()];
        loop {
            let mut reaches = Vec::new();
            let mut corner = Places::new();
            let mut extents = Places::new();
            for ((runs, &size), &pick) in axes().zip(&picks) {
                let (reach, places) = match runs {
                    Some(runs) => reach(runs[pick].clone(), size),
                    None => (Reach::Nowhere, pick..pick + 1),
                };
                reaches.push(reach);
                corner.push(places.start);
                extents.push(places.len());
            }
            let mut entry = Linear::default();
            assigner.run = reaches
                .iter()
                .fold(0, |run, &reach| 3 * run + reach as usize);
            assigner.assign(&self.scope, &corner);
            assigner.add_term(term, &mut entry);
            if entry.constant != 0.0 || !entry.items.is_empty() {
                let empty = || vec![Linear::default(); self.cells.len()];
                let entries = entries.entry(reaches).or_insert_with(empty);
                let mut offsets: Places = smallvec![0; runs.len()];
                loop {
                    entries[self.index(&corner) + self.index(&offsets)].add(&entry);
                    assigner.net.work += 1 + entry.items.len();
                    if !advance(&mut offsets, &extents) {
                        break;
                    }
                }
            }
            assigner.check()?;
            if !advance(&mut picks, &counts) {
                return Ok(());
            }
        }
    }

    fn add_running_sum(
        &mut self,
        net: &mut Net,
        key: Key,
        reaches: &[Reach],
        mut entries: Vec<Linear>,
    ) {
        entries.iter_mut().for_each(Linear::tidy);
        let mut nodes = Vec::new();
        let has_few_nodes = entries.iter().flat_map(|it| &it.items).all(|&(node, _)| {
            nodes.extend((!nodes.contains(&node)).then_some(node));
            nodes.len() <= FEW_NODES
        });
        let mut totals = vec![Scalar::ZERO; entries.len()];
        if !has_few_nodes {
            for (entry, total) in entries.iter_mut().zip(&mut totals) {
                let varying = Linear {
                    constant: 0.0,
                    items: std::mem::take(&mut entry.items),
                };
                *total = varying.node(net);
            }
        }
        for (axis, &reach) in reaches.iter().enumerate() {
            for (from, to) in self.steps(axis, reach) {
                let before = entries[from].clone();
                entries[to].add(&before);
                entries[to].tidy();
                totals[to] = net.op(key.part(axis), Op::Add, &[totals[from], totals[to]]);
            }
        }
        for ((cell, entry), total) in self.cells.iter_mut().zip(entries).zip(totals) {
            cell.add(&entry);
            cell.push(total, 1.0);
        }
    }

    /// Each cell and its neighbour along an axis, in the order of a running
    /// sum.
    fn steps(&self, axis: usize, reach: Reach) -> Vec<(usize, usize)> {
        let stride: usize = self.sizes[axis + 1..].iter().product();
        let is_inner = |cell: &usize| !(cell / stride).is_multiple_of(self.sizes[axis]);
        let inner = (0..self.cells.len()).filter(is_inner);
        match reach {
            Reach::Nowhere => Vec::new(),
            Reach::Up => inner.map(|cell| (cell - stride, cell)).collect(),
            Reach::Down => inner.rev().map(|cell| (cell, cell - stride)).collect(),
        }
    }
}

/// How a run on an axis of this size is entered, and at which places.
fn reach(run: Range<usize>, size: usize) -> (Reach, Range<usize>) {
    if run.end == size {
        (Reach::Up, run.start..run.start + 1)
    } else if run.start == 0 {
        (Reach::Down, run.end - 1..run.end)
    } else {
        (Reach::Nowhere, run)
    }
}

/// Moves on to the next cell, and says whether there was one.
pub fn advance(places: &mut [usize], sizes: &[usize]) -> bool {
    for (place, &size) in places.iter_mut().zip(sizes).rev() {
        *place += 1;
        if *place < size {
            return true;
        }
        *place = 0;
    }
    false
}
