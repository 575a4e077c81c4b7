//! Drawing the ints that were summed out, all together, given the rest.

use std::sync::Arc;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::routine::Routine;
use crate::routine::series::Coefficients;
use crate::routine::sum_product::SumProduct;

/// An int's coordinate, and where the list of its possible values starts.
#[derive(Clone, Copy)]
pub struct Slot {
    coordinate: u32,
    values: u32,
}

/// Each sum comes with the ints that it serves.
#[derive(Default)]
pub struct Drawer {
    /// With how many weights it has.
    pub singles: Vec<(usize, Vec<Slot>)>,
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
    /// For each graph: how many ints it has, and those of each copy of it in
    /// the order of their steps.
    pub users: Vec<(usize, Vec<Slot>)>,
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Scratch {
    cells: Vec<f64>,
    totals: Vec<f64>,
    weights: Vec<f64>,
    chosen: Vec<usize>,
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
        mut given: &[f64],
        has_cells: bool,
        key: u64,
        point: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let random = &mut SmallRng::seed_from_u64(key);
        let mut set = |slot: &Slot, index: usize| {
            point[slot.coordinate as usize] = self.values[slot.values as usize + index];
        };
        self.known.iter().for_each(|slot| set(slot, 0));
        for (len, slots) in &self.singles {
            let weights;
            (weights, given) = given.split_at(*len);
            slots
                .iter()
                .for_each(|slot| set(slot, pick(weights, random)));
        }
        let Scratch {
            cells,
            totals,
            weights,
            chosen,
        } = scratch;
        let (xs, given) = given.split_at(self.counts.len());
        for ((coefficients, slots), &x) in self.counts.iter().zip(xs) {
            weights.clear();
            chosen.clear();
            coefficients.terms(x, |count, term| {
                chosen.push(count);
                weights.push(term);
            });
            slots
                .iter()
                .for_each(|slot| set(slot, chosen[pick(weights, random)]));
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
            for (number, (len, slots)) in graphs.users.iter().enumerate() {
                for copy in slots.chunks(*len) {
                    routine.draw(number, cells, chosen, |weights| pick(weights, random));
                    copy.iter()
                        .zip(&*chosen)
                        .for_each(|(slot, &index)| set(slot, index));
                }
            }
        }
    }
}

impl Graphs {
    /// How many copies there are of each graph.
    pub fn copies(&self) -> impl Iterator<Item = f64> {
        self.users
            .iter()
            .map(|(len, slots)| (slots.len() / len) as f64)
    }
}

/// An index in proportion to the weights, or any if they make no distribution.
#[inline(always)]
fn pick(weights: &[f64], random: &mut SmallRng) -> usize {
    let share: f64 = random.random();
    if let &[first, second] = weights {
        return usize::from(first <= share * (first + second));
    }
    let point = share * weights.iter().sum::<f64>();
    let mut sum = 0.0;
    let mut index = 0;
    for weight in &weights[..weights.len() - 1] {
        sum += weight;
        index += usize::from(sum <= point);
    }
    index
}
