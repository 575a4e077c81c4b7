//! Laying the rows of a loop out in vector lanes.
//!
//! Slots are known beforehand, so rows can be sorted and padded until a gather
//! becomes one slot for a whole vector, and its scatter one addition.

use std::ops::Range;

use ergode_jit::ir::Address;

use crate::plan::SlotId;
use crate::value::Scalar;

/// Marks a lane with no row. The first lane of a vector always has one.
const PADDING: u32 = u32::MAX;

/// So many operands are tried as the key to sort by.
const MOST_KEYS: usize = 6;

/// The row in each lane of each trip.
pub struct LaneLayout {
    lanes: usize,
    rows: Vec<u32>,
}

/// How the slots of one operand lie in a layout, from the cheapest to the
/// costliest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SlotAccess {
    Stream,
    Slice,
    Splat,
    Gather,
}

/// Rows that have the same slot in some of their operands.
struct Groups {
    of_row: Vec<u32>,
    /// Some may be empty.
    len: usize,
}

impl Groups {
    fn one(rows: usize) -> Groups {
        Groups {
            of_row: vec![0; rows],
            len: 1,
        }
    }

    /// By one more operand, unless that makes more groups than there are rows.
    fn divided(&self, keys: &[SlotId]) -> Option<Groups> {
        let least = keys.iter().map(|key| key.0).min()?;
        let span = keys.iter().map(|key| key.0).max()? - least + 1;
        let len = self.len * span as usize;
        let finer = |(group, key): (&u32, &SlotId)| group * span + (key.0 - least);
        (self.len == 1 || len <= keys.len()).then(|| Groups {
            of_row: self.of_row.iter().zip(keys).map(finer).collect(),
            len,
        })
    }
}

impl LaneLayout {
    fn in_order(rows: usize, lanes: usize) -> LaneLayout {
        let mut rows: Vec<u32> = (0..rows as u32).collect();
        rows.resize(rows.len().next_multiple_of(lanes), PADDING);
        LaneLayout { lanes, rows }
    }

    /// The cheapest layout for a body of the given cost that touches these
    /// slots.
    pub fn choose(
        rows: usize,
        lanes: usize,
        arithmetic: f64,
        operands: &[&[SlotId]],
    ) -> LaneLayout {
        let cost = |layout: &LaneLayout| {
            let accesses = operands.iter().map(|slots| match layout.access(slots) {
                SlotAccess::Stream => 3.0,
                SlotAccess::Slice => 5.0,
                SlotAccess::Splat => 10.0,
                SlotAccess::Gather => 5.0 * lanes as f64,
            });
            f64::from(layout.trips()) * (arithmetic + accesses.sum::<f64>())
        };
        let mut best = LaneLayout::in_order(rows, lanes);
        let mut least = cost(&best);
        let mut groups = Groups::one(rows);
        // Each round divides the groups by one more operand.
        loop {
            let is_gathered = |slots: &&&[SlotId]| best.access(slots) == SlotAccess::Gather;
            let keys = operands.iter().filter(is_gathered).take(MOST_KEYS);
            let costed = keys.filter_map(|keys| {
                let finer = groups.divided(keys)?;
                let layout = LaneLayout::grouped(&finer, lanes)?;
                Some((cost(&layout), layout, finer))
            });
            match costed.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some(found) if found.0 < least => (least, best, groups) = found,
                _ => return best,
            }
        }
    }

    /// Each group in whole vectors, unless that is mostly padding.
    fn grouped(groups: &Groups, lanes: usize) -> Option<LaneLayout> {
        // By group: how many rows it has, and then where the next of them goes.
        let mut places = vec![0u32; groups.len];
        for &group in &groups.of_row {
            places[group as usize] += 1;
        }
        let mut len = 0;
        for place in &mut places {
            let count = *place as usize;
            *place = len as u32;
            len += count.next_multiple_of(lanes);
        }
        let mut rows = (len <= 3 * groups.of_row.len()).then(|| vec![PADDING; len])?;
        for (row, &group) in (0..).zip(&groups.of_row) {
            let place = &mut places[group as usize];
            rows[*place as usize] = row;
            *place += 1;
        }
        Some(LaneLayout { lanes, rows })
    }

    /// For the rows of a recurrence's `steps`, which it turns into trips. Each
    /// step has whole vectors.
    pub fn of_steps(steps: &mut [&mut Range<u32>], lanes: usize) -> LaneLayout {
        let mut rows = Vec::new();
        for step in steps {
            let first = (rows.len() / lanes) as u32;
            rows.extend(step.clone());
            rows.resize(rows.len().next_multiple_of(lanes), PADDING);
            **step = first..(rows.len() / lanes) as u32;
        }
        LaneLayout { lanes, rows }
    }

    /// For the items of long sums in a recurrence, whose `steps` it turns from
    /// rows to trips. A vector holds items of one sum and one step, so none of
    /// them waits for another.
    pub fn of_sums(
        sums: &[SlotId],
        steps: &mut [&mut Range<u32>],
        lanes: usize,
    ) -> Option<LaneLayout> {
        let mut rows = Vec::new();
        let mut trips = Vec::new();
        for step in &*steps {
            let first = (rows.len() / lanes) as u32;
            let mut next = step.start..step.end;
            for sum in sums[step.start as usize..step.end as usize].chunk_by(SlotId::eq) {
                rows.extend(next.by_ref().take(sum.len()));
                rows.resize(rows.len().next_multiple_of(lanes), PADDING);
            }
            trips.push(first..(rows.len() / lanes) as u32);
        }
        (rows.len() <= 2 * sums.len()).then(|| {
            for (step, trips) in steps.iter_mut().zip(trips) {
                **step = trips;
            }
            LaneLayout { lanes, rows }
        })
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn trips(&self) -> u32 {
        (self.rows.len() / self.lanes) as u32
    }

    /// For each trip, a bit for each lane that has a row. `None` if all have.
    pub fn masks(&self) -> Option<impl Iterator<Item = u32>> {
        let mask = |trip: &[u32]| (1 << trip.iter().filter(|&&row| row != PADDING).count()) - 1;
        self.rows
            .contains(&PADDING)
            .then(|| self.rows.chunks(self.lanes).map(mask))
    }

    /// Appends the number of each lane. Padding repeats the first of its
    /// vector.
    pub fn arrange(&self, numbers: &[Scalar], data: &mut Vec<f64>) {
        let start = data.len();
        data.extend(self.rows.iter().map(|&row| {
            numbers
                .get(row as usize)
                .map_or(0.0, |number| number.as_number())
        }));
        for (lane, _) in self
            .rows
            .iter()
            .enumerate()
            .filter(|&(_, &row)| row == PADDING)
        {
            data[start + lane] = data[start + lane / self.lanes * self.lanes];
        }
    }

    pub fn access(&self, slots: &[SlotId]) -> SlotAccess {
        let steps = |width: usize, step: u32| {
            self.rows.chunks(width).all(|rows| {
                let first = slots[rows[0] as usize];
                (0..).zip(rows).all(|(lane, &row)| {
                    row == PADDING || slots[row as usize] == first.plus(lane * step)
                })
            })
        };
        if steps(self.rows.len(), 1) {
            SlotAccess::Stream
        } else if steps(self.lanes, 1) {
            SlotAccess::Slice
        } else if steps(self.lanes, 0) {
            SlotAccess::Splat
        } else {
            SlotAccess::Gather
        }
    }

    /// The address of `slots`, each moved by `shift`. Gathered padding goes to
    /// the slot `spare`.
    pub fn address(
        &self,
        slots: &[SlotId],
        access: SlotAccess,
        shift: u32,
        spare: SlotId,
        tables: &mut Vec<u32>,
    ) -> Address {
        let slot = |&row: &u32| match row {
            PADDING => spare.0 + shift,
            row => slots[row as usize].0 + shift,
        };
        if access == SlotAccess::Stream {
            return Address::Stream(slot(&self.rows[0]));
        }
        let stride = if access == SlotAccess::Gather {
            1
        } else {
            self.lanes
        };
        let start = tables.len() as u32;
        tables.extend(self.rows.iter().step_by(stride).map(slot));
        match access {
            SlotAccess::Slice => Address::Slice(start),
            SlotAccess::Splat => Address::Splat(start),
            _ => Address::Gather(start),
        }
    }
}
