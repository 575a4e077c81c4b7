//! Drawing the ints that were summed out, all together, given the rest.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::picks::{Picks, Slot, pick};
use crate::routine::Routine;
use crate::routine::series::Coefficients;
use crate::routine::sum_product::SumProduct;

#[derive(Default)]
pub struct Drawer {
    /// The ints that share no table, and how many weights they have in all.
    pub singles: Picks,
    pub single_weights: usize,
    /// Each sum over a count, with the ints that it serves.
    pub counts: Vec<(Arc<Coefficients>, Vec<Slot>)>,
    /// The graphs that are unrolled into compiled code, and the others.
    pub unrolled: Graphs,
    pub graphs: Graphs,
    /// The ints that have only one possible value.
    known: Vec<Slot>,
    values: Vec<f64>,
    /// Where the latest list of values starts.
    latest: usize,
}

#[derive(Default)]
pub struct Graphs {
    pub routine: Arc<SumProduct>,
    /// How many copies there are of each graph.
    pub copies: Vec<f64>,
    pub picks: Picks,
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Scratch {
    cells: Vec<f64>,
    totals: Vec<f64>,
    weights: Vec<f64>,
    counts: Vec<usize>,
    chosen: Vec<u32>,
}

impl Drawer {
    /// Takes note of the values that an int may have.
    pub fn slot(&mut self, coordinate: usize, values: impl Iterator<Item = f64> + Clone) -> Slot {
        if !values
            .clone()
            .eq(self.values[self.latest..].iter().copied())
        {
            self.latest = self.values.len();
            self.values.extend(values);
        }
        let slot = Slot {
            coordinate: coordinate as u32,
            values: self.latest as u32,
        };
        if self.values.len() == self.latest + 1 {
            self.known.push(slot);
        }
        slot
    }

    /// `given` has the weights of each single int, then `x` for each count,
    /// the logs of the graphs' tables, and those of the unrolled graphs, or
    /// their cells if it `has_cells`.
    pub fn draw(
        &self,
        given: &[f64],
        has_cells: bool,
        key: u64,
        point: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Scratch {
            cells,
            totals,
            weights,
            counts,
            chosen,
        } = scratch;
        chosen.resize(point.len(), 0);
        let random = &mut SmallRng::seed_from_u64(key);
        let values = &self.values[..];
        let mut set = |slot: Slot, index: usize| {
            point[slot.coordinate as usize] = values[slot.values as usize + index];
        };
        self.known.iter().for_each(|&slot| set(slot, 0));
        let (singles, given) = given.split_at(self.single_weights);
        self.singles.draw(singles, chosen, random, &mut set);
        let (xs, given) = given.split_at(self.counts.len());
        for ((coefficients, slots), &x) in self.counts.iter().zip(xs) {
            weights.clear();
            counts.clear();
            coefficients.terms(x, |count, term| {
                counts.push(count);
                weights.push(term);
            });
            for &slot in slots {
                set(slot, counts[pick(weights, random)]);
            }
        }
        let (logs, unrolled) = given.split_at(self.graphs.routine.inputs());
        for (graphs, given, has_cells) in [
            (&self.graphs, logs, false),
            (&self.unrolled, unrolled, has_cells),
        ] {
            let routine = &*graphs.routine;
            if !has_cells {
                cells.resize(cells.len().max(routine.scratch()), 0.0);
                totals.resize(routine.outputs(), 0.0);
                routine
                    .forward(&[given], totals, cells)
                    .expect("it never fails");
            }
            let cells = if has_cells { given } else { &cells[..] };
            graphs.picks.draw(cells, chosen, random, &mut set);
        }
    }
}
