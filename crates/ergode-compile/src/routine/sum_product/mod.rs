//! Summing the variables out of factor graphs by bucket elimination (Dechter
//! 1999). On a chain it is the forward algorithm.
//!
//! Each step multiplies the tables that hold one variable into a grid of
//! *cells*, with a column for each of its values and a row for each set of
//! values of its neighbours. The rows' sums are a *message*: a table for a later
//! step. A row over its sum is the variable's distribution given those that
//! come after it, so the same cells, taken in reverse, give both the gradient
//! and a joint draw.
//!
//! The work is done on probabilities, which needs no logarithm in any step. A
//! graph in which some row all but underflows is done again in logs.

mod build;
mod exponential;
mod order;

use std::f64::consts::LN_2;
use std::ops::Range;

pub use build::{Builder, Factor};
use exponential::exponentiate;
pub use order::{Scope, order};

use super::{Backward, Routine};
use crate::fault::Outcome;

/// No factor of a cell is above one, so underflow takes nothing visible from a
/// sum above this.
pub const SOUND: f64 = 1e-250;

/// A message is scaled when its greatest element is above one or below this,
/// to about its square root.
const FAINT: f64 = 1.0 / (1_u128 << 100) as f64;
const SCALED_EXPONENT: i64 = -50;

/// Its one input has the logs of all the tables, in which NaN stands for an
/// impossible cell. It gives the log of each graph's sum.
#[derive(Default)]
pub struct SumProduct {
    tables: Vec<Range<usize>>,
    components: Vec<Component>,
    steps: Vec<Step>,
    sources: Vec<Source>,
    places: Vec<u32>,
    /// The variables that pick the row of a step: each one's turn in its graph,
    /// and its number of values.
    givens: Vec<(u32, u32)>,
    /// The length of the input, and of that and the messages together.
    inputs: usize,
    values: usize,
    cells: usize,
}

struct Component {
    steps: Range<usize>,
    tables: Vec<u32>,
}

struct Step {
    rows: u32,
    columns: u32,
    sources: Range<u32>,
    /// So many of its sources come first, and have only its own variable.
    own: u32,
    givens: Range<u32>,
    /// Where its cells and its message start.
    cells: u32,
    message: u32,
}

/// A table or a message, as one step reads it.
struct Source {
    start: u32,
    /// Where the list starts that says which of its elements each cell takes.
    places: u32,
}

/// The parts of the scratch space.
struct Space<'a> {
    cells: &'a mut [f64],
    /// The sums of the rows, in the places of the messages.
    sums: &'a mut [f64],
    /// The tables and the messages. On the way back, their adjoints.
    values: &'a mut [f64],
    logs: &'a mut [f64],
    /// The greatest log of each table.
    shifts: &'a mut [f64],
}

/// Calls a method with a step's number of rows and room for a number for each
/// column. Small sizes are constants, so that its loops unroll.
macro_rules! specialised {
    ($routine:ident.$method:ident($step:ident, $space:expr, $room:ident)) => {
        match ($step.rows, $step.columns) {
            (2, 2) => $routine.$method($step, $space, 2, &mut [0.0; 2]),
            (1, 2) => $routine.$method($step, $space, 1, &mut [0.0; 2]),
            (3, 3) => $routine.$method($step, $space, 3, &mut [0.0; 3]),
            (4, 4) => $routine.$method($step, $space, 4, &mut [0.0; 4]),
            (rows, columns) => {
                $room.resize(columns as usize, 0.0);
                $routine.$method($step, $space, rows as usize, &mut $room[..])
            }
        }
    };
}

impl SumProduct {
    /// For each step of a graph: where the first row of its cells is, as
    /// `forward` leaves them at the start of its scratch space, and the later
    /// variables that pick the row, each as its turn and its number of values.
    pub fn rows(
        &self,
        component: usize,
    ) -> impl DoubleEndedIterator<Item = (Range<u32>, &[(u32, u32)])> + ExactSizeIterator {
        let steps = &self.steps[self.components[component].steps.clone()];
        steps.iter().map(|step| {
            let first = step.cells..step.cells + step.columns;
            (first, &self.givens[widened(&step.givens)])
        })
    }

    /// Goes through the steps of every graph on symbols for the tables, and
    /// returns each graph's sum. `sum_row` is given a graph's number and the
    /// factors of each cell of a row, in the order of the cells.
    pub fn replay<T: Copy>(
        &self,
        input: &[T],
        mut sum_row: impl FnMut(usize, &[Vec<T>]) -> T,
    ) -> Vec<T> {
        let mut values = input.to_vec();
        let mut results = Vec::new();
        for (number, component) in self.components.iter().enumerate() {
            for step in &self.steps[component.steps.clone()] {
                let mut cells = vec![Vec::new(); (step.rows * step.columns) as usize];
                for source in &self.sources[widened(&step.sources)] {
                    let places = self.places(source, cells.len());
                    for (cell, place) in cells.iter_mut().zip(places) {
                        cell.push(values[(source.start + place) as usize]);
                    }
                }
                values.extend(
                    cells
                        .chunks(step.columns as usize)
                        .map(|row| sum_row(number, row)),
                );
            }
            results.extend(values.last());
        }
        results
    }

    /// The length of its input.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The numbers of a graph's tables.
    pub fn tables_of(&self, component: usize) -> &[u32] {
        &self.components[component].tables
    }

    fn space<'a>(&self, scratch: &'a mut [f64]) -> Space<'a> {
        let (cells, rest) = scratch.split_at_mut(self.cells);
        let (sums, rest) = rest.split_at_mut(self.values);
        let (values, rest) = rest.split_at_mut(self.values);
        let (logs, shifts) = rest.split_at_mut(self.values);
        Space {
            cells,
            sums,
            values,
            logs,
            shifts,
        }
    }

    /// The sources of a step that have only its own variable, and the others.
    #[inline(always)]
    fn sources(&self, step: &Step) -> (&[Source], &[Source]) {
        self.sources[widened(&step.sources)].split_at(step.own as usize)
    }

    #[inline(always)]
    fn places(&self, source: &Source, cells: usize) -> &[u32] {
        &self.places[source.places as usize..][..cells]
    }

    /// The log of a graph's sum, unless underflow may have spoilt it.
    fn sum(&self, component: &Component, space: &mut Space, room: &mut Vec<f64>) -> Option<f64> {
        let steps = &self.steps[component.steps.clone()];
        let mut doublings = 0;
        for step in steps {
            doublings += specialised!(self.multiply(step, space, room))?;
        }
        let total = space.values[steps.last()?.message as usize];
        let shifts = component.tables.iter().map(|&it| space.shifts[it as usize]);
        Some(shifts.sum::<f64>() + libm::log(total) + doublings as f64 * LN_2)
    }

    /// Makes a step's cells and its message, and returns the power of two that
    /// the message was divided by.
    #[inline(always)]
    fn multiply(
        &self,
        step: &Step,
        space: &mut Space,
        rows: usize,
        weights: &mut [f64],
    ) -> Option<i64> {
        let columns = weights.len();
        let (own, shared) = self.sources(step);
        weights.fill(1.0);
        for source in own {
            let factors = &space.values[source.start as usize..][..columns];
            (0..columns).for_each(|column| weights[column] *= factors[column]);
        }
        let cells = &mut space.cells[step.cells as usize..][..rows * columns];
        if let [source] = shared {
            let factors = &space.values[source.start as usize..];
            let places = self.places(source, rows * columns);
            for row in 0..rows {
                for (at, weight) in (row * columns..).zip(&*weights) {
                    cells[at] = weight * factors[places[at] as usize];
                }
            }
        } else {
            cells
                .chunks_exact_mut(columns)
                .for_each(|row| row.copy_from_slice(weights));
            for source in shared {
                let factors = &space.values[source.start as usize..];
                for (cell, &place) in cells.iter_mut().zip(self.places(source, rows * columns)) {
                    *cell *= factors[place as usize];
                }
            }
        }
        let sums = &mut space.sums[step.message as usize..][..rows];
        let message = &mut space.values[step.message as usize..][..rows];
        let mut greatest = 0.0;
        for row in 0..rows {
            let sum: f64 = cells[row * columns..][..columns].iter().sum();
            if sum < SOUND {
                return None;
            }
            sums[row] = sum;
            message[row] = sum;
            greatest = if sum > greatest { sum } else { greatest };
        }
        if (FAINT..=1.0).contains(&greatest) {
            return Some(0);
        }
        let doublings = (greatest.to_bits() >> 52) as i64 - 1023 - SCALED_EXPONENT;
        let scale = f64::from_bits(((1023 - doublings) as u64) << 52);
        message.iter_mut().for_each(|element| *element *= scale);
        Some(doublings)
    }

    fn sum_in_logs(&self, component: &Component, input: &[f64], space: &mut Space) -> f64 {
        let mut total = 0.0;
        for step in &self.steps[component.steps.clone()] {
            let rows = step.rows as usize;
            let columns = step.columns as usize;
            let cells = &mut space.cells[step.cells as usize..][..rows * columns];
            cells.fill(0.0);
            for source in &self.sources[widened(&step.sources)] {
                let start = source.start as usize;
                let is_table = start < self.inputs;
                let logs = &(if is_table { input } else { &*space.logs })[start..];
                for (cell, &place) in cells.iter_mut().zip(self.places(source, rows * columns)) {
                    *cell += logs[place as usize];
                }
            }
            let sums = &mut space.sums[step.message as usize..][..rows];
            let message = &mut space.logs[step.message as usize..][..rows];
            for (row, log) in cells.chunks_exact_mut(columns).zip(message.iter_mut()) {
                *log = lower(row);
            }
            exponentiate(cells);
            for (row, cells) in cells.chunks_exact(columns).enumerate() {
                sums[row] = cells.iter().sum();
                message[row] += libm::log(sums[row]);
            }
            total = message[0];
        }
        total
    }

    /// Shares the adjoint of each row of a step among its cells, and passes
    /// those on to the logs of its sources.
    #[inline(always)]
    fn share(&self, step: &Step, space: &mut Space, rows: usize, totals: &mut [f64]) {
        let columns = totals.len();
        let (own, shared) = self.sources(step);
        let cells = &space.cells[step.cells as usize..][..rows * columns];
        let sums = &space.sums[step.message as usize..][..rows];
        let (earlier, later) = space.values.split_at_mut(step.message as usize);
        totals.fill(0.0);
        for (row, adjoint) in later[..rows].iter().enumerate() {
            // A row that is impossible has only zeros.
            let scale = adjoint * sums[row].max(SOUND).recip();
            let cells = &cells[row * columns..][..columns];
            (0..columns).for_each(|column| totals[column] += scale * cells[column]);
            for source in shared {
                let adjoints = &mut earlier[source.start as usize..];
                let places = &self.places(source, rows * columns)[row * columns..];
                (0..columns).for_each(|at| adjoints[places[at] as usize] += scale * cells[at]);
            }
        }
        for source in own {
            let adjoints = &mut earlier[source.start as usize..][..columns];
            (0..columns).for_each(|column| adjoints[column] += totals[column]);
        }
    }
}

impl Routine for SumProduct {
    fn outputs(&self) -> usize {
        self.components.len()
    }

    fn scratch(&self) -> usize {
        self.cells + 3 * self.values + self.tables.len()
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let mut space = self.space(scratch);
        space.values[..self.inputs].copy_from_slice(inputs[0]);
        for (table, shift) in self.tables.iter().zip(space.shifts.iter_mut()) {
            let logs = &mut space.values[table.clone()];
            // The commonest lengths are constants.
            *shift = match logs.len() {
                2 => lower(&mut logs[..2]),
                4 => lower(&mut logs[..4]),
                _ => lower(logs),
            };
        }
        exponentiate(&mut space.values[..self.inputs]);
        let mut room = Vec::new();
        for (component, total) in self.components.iter().zip(output) {
            *total = self
                .sum(component, &mut space, &mut room)
                .unwrap_or_else(|| self.sum_in_logs(component, inputs[0], &mut space));
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        let mut space = self.space(pass.scratch);
        let mut room = Vec::new();
        space.values.fill(0.0);
        for (component, &weight) in self.components.iter().zip(pass.output_adjoint) {
            let steps = &self.steps[component.steps.clone()];
            space.values[steps[steps.len() - 1].message as usize] = weight;
            for step in steps.iter().rev() {
                specialised!(self.share(step, &mut space, room));
            }
        }
        for (adjoint, part) in adjoint.iter_mut().zip(&*space.values) {
            *adjoint += part;
        }
    }
}

/// Takes the greatest of some logs from each, and returns it.
#[inline(always)]
fn lower(logs: &mut [f64]) -> f64 {
    let mut greatest = f64::MIN;
    for &log in logs.iter() {
        greatest = if log > greatest { log } else { greatest };
    }
    logs.iter_mut().for_each(|log| *log -= greatest);
    greatest
}

#[inline(always)]
fn widened(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
