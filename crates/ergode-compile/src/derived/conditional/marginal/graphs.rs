//! Summing out ints that share tables, such as the states of a chain.
//!
//! [`SumProduct`](crate::routine::sum_product::SumProduct) does that one graph
//! at a time. Where many small graphs have one shape, as the histories of marked
//! animals do, its steps are *unrolled* into the net, to run in vector lanes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::choose::Obstacle;
use super::code::{Elimination, Roots};
use super::draw::{Drawer, Graphs};
use super::linear::{Linear, shape};
use super::picks::{Picks, Slot};
use super::prune::Live;
use super::sets::Distinct;
use super::sums::{call, exponentials, sum_row};
use super::table::Table;
use crate::arithmetic::Key;
use crate::derived::conditional::net::Net;
use crate::routine::Operation;
use crate::routine::sum_product::{Builder, Factor, SOUND, Scope};
use crate::scalar::Op;
use crate::value::Scalar;

/// Graphs run in vector lanes if this many have one shape, and their tables have
/// no more than that many cells.
const FEWEST_ALIKE: usize = 6;
const MOST_UNROLLED: usize = 128;

#[derive(Default)]
pub struct FactorGraphs {
    /// The logs of their cells.
    tables: Distinct<Vec<Scalar>>,
    /// The cells of each of those, if it is in a graph that may be unrolled.
    cells: FxHashMap<u32, Vec<Linear>>,
    /// The sizes of a graph's ints, and its factors.
    graphs: Distinct<(Vec<usize>, Vec<Factor>)>,
}

impl FactorGraphs {
    pub fn add(&mut self, net: &mut Net, tables: &[Table], live: &Live) {
        let mut ints: Vec<u32> = tables.iter().flat_map(|it| it.scope.clone()).collect();
        ints.sort_unstable();
        ints.dedup();
        let local = |int: &u32| ints.partition_point(|other| other < int) as u32;
        let is_small = tables.iter().map(|it| it.cells.len()).sum::<usize>() <= MOST_UNROLLED;
        let factor = |table: &Table| {
            let logs = table.cells.iter().map(|cell| cell.node(net)).collect();
            let number = self.tables.add(logs, &[]) as u32;
            if is_small {
                self.cells
                    .entry(number)
                    .or_insert_with(|| table.cells.clone());
            }
            (table.scope.iter().map(local).collect(), number)
        };
        let factors = tables.iter().map(factor).collect();
        let sizes = ints.iter().map(|&int| live[int as usize].len());
        self.graphs.add((sizes.collect(), factors), &ints);
    }

    /// Adds their sums to the roots of everything else.
    pub fn finish(
        &self,
        net: &mut Net,
        mut usual: Roots,
        mut drawer: Drawer,
        slots: &[Slot],
        most_cells: usize,
    ) -> Result<Elimination, Obstacle> {
        let keys = self.keys(net);
        let mut numbers: Vec<usize> = (0..keys.len()).collect();
        // Graphs of one length then follow each other, which the processor
        // predicts.
        numbers.sort_by_key(|&number| self.graphs.items[number].0.len());
        let (unrolled, others): (Vec<usize>, _) =
            numbers.iter().partition(|&&it| keys[it].is_some());
        let keys = unrolled.iter().filter_map(|&number| keys[number]).collect();
        let mut tables;
        (drawer.graphs, tables) = self.lay_out(others, slots, most_cells)?;
        self.call(net, &drawer.graphs, &tables, &mut usual);
        (drawer.unrolled, tables) = self.lay_out(unrolled, slots, most_cells)?;
        let mut complete = usual.clone();
        self.call(net, &drawer.unrolled, &tables, &mut complete);
        let underflows = self.unroll(net, &drawer.unrolled, &tables, keys, &mut usual);
        Ok(Elimination {
            usual,
            underflows,
            complete,
            drawer,
        })
    }

    /// For each graph, the key of its shape, if it is small and many others have
    /// that shape. With sites of their own they all fuse into one loop.
    fn keys(&self, net: &Net) -> Vec<Option<Key>> {
        let mut shapes = Distinct::default();
        for (number, (sizes, factors)) in (0..).zip(&self.graphs.items) {
            let tables = factors
                .iter()
                .map(|&(_, table)| &self.tables.items[table as usize]);
            if tables.clone().map(Vec::len).sum::<usize>() <= MOST_UNROLLED {
                let scopes: Vec<&Scope> = factors.iter().map(|(scope, _)| scope).collect();
                let sites = shape(net, tables.flatten().copied());
                shapes.add((sizes, scopes, sites), &[number]);
            }
        }
        let mut keys = vec![None; self.graphs.items.len()];
        for (shape, alike) in shapes.users.iter().enumerate() {
            for &number in alike.iter().filter(|_| alike.len() >= FEWEST_ALIKE) {
                keys[number as usize] = Some(Key(5).part(shape));
            }
        }
        keys
    }

    /// The steps that sum some of the graphs, and the numbers of their tables.
    fn lay_out(
        &self,
        numbers: Vec<usize>,
        slots: &[Slot],
        most_cells: usize,
    ) -> Result<(Graphs, Vec<u32>), Obstacle> {
        let mut used = Distinct::default();
        let mut graphs = Vec::new();
        for number in numbers {
            let (sizes, factors) = &self.graphs.items[number];
            let renumbered =
                |(scope, table): &Factor| (scope.clone(), used.add(*table, &[]) as u32);
            let factors: Vec<Factor> = factors.iter().map(renumbered).collect();
            graphs.push((sizes, factors, &self.graphs.users[number]));
        }
        let tables = used
            .items
            .iter()
            .map(|&table| &self.tables.items[table as usize]);
        let mut builder = Builder::new(tables.map(Vec::len));
        let mut users = Vec::new();
        for (sizes, factors, ints) in graphs {
            let order = builder
                .add(sizes, &factors, most_cells)
                .ok_or(Obstacle::Loops)?;
            users.push((order, ints));
        }
        let routine = Arc::new(builder.finish());
        let mut copies = Vec::new();
        let mut picks = Picks::default();
        for (graph, (order, ints)) in users.into_iter().enumerate() {
            copies.push((ints.len() / order.len()) as f64);
            for copy in ints.chunks(order.len()) {
                let slot = |&at: &u32| slots[copy[at as usize] as usize];
                let ordered: Vec<Slot> = order.iter().map(slot).collect();
                picks.add_graph(&routine, graph, &ordered);
            }
        }
        picks.arrange();
        let graphs = Graphs {
            routine,
            copies,
            picks,
        };
        Ok((graphs, used.items))
    }

    /// Sums some graphs by their routine.
    fn call(&self, net: &mut Net, graphs: &Graphs, tables: &[u32], roots: &mut Roots) {
        let logs = tables
            .iter()
            .flat_map(|&table| &self.tables.items[table as usize]);
        let logs: Vec<Scalar> = logs.copied().collect();
        let sums = call(net, Operation::SumProduct(graphs.routine.clone()), &logs);
        roots
            .terms
            .extend(sums.into_iter().zip(graphs.copies.iter().copied()));
        roots.needs.extend(logs);
    }

    /// Sums some graphs in the net, as products of probabilities. Returns the
    /// conditions under which a sum is too small to be trusted.
    fn unroll(
        &self,
        net: &mut Net,
        graphs: &Graphs,
        tables: &[u32],
        mut keys: Vec<Key>,
        roots: &mut Roots,
    ) -> Vec<Scalar> {
        let mut weights = Vec::new();
        let mut shifts = Vec::new();
        for table in tables {
            let logs = &self.tables.items[*table as usize];
            let (own, shift) = exponentials(net, &self.cells[table], logs);
            weights.extend(own);
            shifts.push(shift);
        }
        let sums = graphs.routine.replay(&weights, |number, cells| {
            sum_row(net, &mut keys[number], cells, &mut roots.needs)
        });
        let mut underflows = Vec::new();
        for (number, (sum, &copies)) in sums.into_iter().zip(&graphs.copies).enumerate() {
            let key = keys[number].part(0);
            let own = graphs.routine.tables_of(number).iter();
            roots
                .terms
                .extend(own.map(|&table| (shifts[table as usize], copies)));
            roots.terms.push((net.op(key, Op::LOG, &[sum]), copies));
            let is_sound = net.op(key, Op::Less, &[SOUND.into(), sum]);
            underflows.push(net.op(key, Op::Not, &[is_sound]));
        }
        underflows
    }
}
