//! Drawing ints from rows of weights, where earlier draws may choose the row.
//!
//! The picks of all the sums are in one list, with those of one depth and one
//! shape together. Neighbours are then independent and take the same branches,
//! so the processor overlaps them.

use std::ops::Range;

use rand::Rng;
use rand::rngs::SmallRng;

use crate::routine::sum_product::SumProduct;

/// An int's coordinate, and where the list of its possible values starts.
#[derive(Clone, Copy)]
pub struct Slot {
    pub coordinate: u32,
    pub values: u32,
}

#[derive(Default)]
pub struct Picks {
    picks: Vec<Pick>,
    /// The coordinate of an int, and how far each of its values moves a row.
    givens: Vec<(u32, u32)>,
}

struct Pick {
    slot: Slot,
    /// Where the weights are if every given int has its first value.
    row: Range<u32>,
    givens: Range<u32>,
    /// How many picks must come before it, one after another.
    depth: u32,
}

impl Picks {
    /// Adds an int that depends on no other.
    pub fn add(&mut self, slot: Slot, row: Range<u32>) {
        self.picks.push(Pick {
            slot,
            row,
            givens: 0..0,
            depth: 0,
        });
    }

    /// Adds the ints of one copy of a graph, given in the order of its steps.
    pub fn add_graph(&mut self, routine: &SumProduct, graph: usize, slots: &[Slot]) {
        let mut depths = vec![0; slots.len()];
        for (turn, (row, givens)) in routine.rows(graph).enumerate().rev() {
            let first = self.givens.len() as u32;
            let mut stride = row.len() as u32;
            for &(later, size) in givens.iter().rev() {
                self.givens.push((slots[later as usize].coordinate, stride));
                stride *= size;
                depths[turn] = u32::max(depths[turn], depths[later as usize] + 1);
            }
            self.picks.push(Pick {
                slot: slots[turn],
                row,
                givens: first..self.givens.len() as u32,
                depth: depths[turn],
            });
        }
    }

    /// Puts them in the order in which they are quickest to draw.
    pub fn arrange(&mut self) {
        self.picks
            .sort_by_key(|pick| (pick.depth, pick.row.len(), pick.givens.len()));
    }

    /// Gives `set` each int and the number of its value. `chosen` has room for
    /// those numbers, by coordinate.
    #[inline(always)]
    pub fn draw(
        &self,
        weights: &[f64],
        chosen: &mut [u32],
        random: &mut SmallRng,
        mut set: impl FnMut(Slot, usize),
    ) {
        for own in &self.picks {
            let mut start = own.row.start;
            for given in own.givens.clone() {
                let (coordinate, stride) = self.givens[given as usize];
                start += chosen[coordinate as usize] * stride;
            }
            let index = pick(&weights[start as usize..][..own.row.len()], random);
            chosen[own.slot.coordinate as usize] = index as u32;
            set(own.slot, index);
        }
    }
}

/// An index in proportion to the weights, or any if they make no distribution.
#[inline(always)]
pub fn pick(weights: &[f64], random: &mut SmallRng) -> usize {
    let share: f64 = random.random();
    // The commonest lengths are constants.
    match weights.len() {
        2 => quantile(&weights[..2], share),
        3 => quantile(&weights[..3], share),
        _ => quantile(weights, share),
    }
}

#[inline(always)]
fn quantile(weights: &[f64], share: f64) -> usize {
    let point = share * weights.iter().sum::<f64>();
    let mut sum = -0.0;
    let mut index = 0;
    for weight in &weights[..weights.len() - 1] {
        sum += weight;
        index += usize::from(sum <= point);
    }
    index
}
