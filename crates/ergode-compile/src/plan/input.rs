//! Where a routine finds one of its inputs.

use std::ops::Range;
use std::sync::Arc;

use super::SlotId;
use crate::entity::Entity;
use crate::routine::dense::add_scaled;

/// Shorter runs of slots are moved one by one.
const SHORTEST_RUN: usize = 6;

#[derive(Clone)]
pub enum RoutineInput {
    Data(Arc<Vec<f64>>),
    Range(Range<usize>),
    Scattered(Arc<Scattered>),
}

/// An input that has to be put together from numbers and slots.
pub struct Scattered {
    /// Those that are numbers, in their places.
    pub numbers: Vec<f64>,
    /// Each with its place in the input.
    runs: Vec<(usize, Range<usize>)>,
    singles: Vec<[u32; 2]>,
}

impl RoutineInput {
    /// From the slot of each element, or else its number.
    pub fn scattered(elements: &[Result<SlotId, f64>]) -> RoutineInput {
        let numbers = elements
            .iter()
            .map(|element| element.err().unwrap_or(0.0))
            .collect();
        let mut runs = Vec::new();
        let mut singles = Vec::new();
        let mut place = 0;
        for run in elements.chunk_by(|a, b| matches!((a, b), (Ok(a), Ok(b)) if a.plus(1) == *b)) {
            match run[0].map(|first| first.index()..first.index() + run.len()) {
                Ok(slots) if run.len() == elements.len() => return RoutineInput::Range(slots),
                Ok(slots) if run.len() >= SHORTEST_RUN => runs.push((place, slots)),
                Ok(slots) => singles.extend(
                    (place as u32..)
                        .zip(slots)
                        .map(|(place, slot)| [place, slot as u32]),
                ),
                Err(_) => {}
            }
            place += run.len();
        }
        RoutineInput::Scattered(Arc::new(Scattered {
            numbers,
            runs,
            singles,
        }))
    }

    pub fn len(&self) -> usize {
        match self {
            RoutineInput::Data(numbers) => numbers.len(),
            RoutineInput::Range(range) => range.len(),
            RoutineInput::Scattered(scattered) => scattered.numbers.len(),
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = Range<usize>> {
        let (whole, runs, singles) = match self {
            RoutineInput::Data(_) => (None, &[][..], &[][..]),
            RoutineInput::Range(range) => (Some(range.clone()), &[][..], &[][..]),
            RoutineInput::Scattered(scattered) => {
                (None, &scattered.runs[..], &scattered.singles[..])
            }
        };
        let singles = singles
            .iter()
            .map(|&[_, slot]| slot as usize..slot as usize + 1);
        whole
            .into_iter()
            .chain(runs.iter().map(|(_, slots)| slots.clone()))
            .chain(singles)
    }
}

impl Scattered {
    /// Completes `values`, which has the numbers.
    pub fn gather(&self, workspace: &[f64], values: &mut [f64]) {
        for (place, slots) in &self.runs {
            values[*place..][..slots.len()].copy_from_slice(&workspace[slots.clone()]);
        }
        for &[place, slot] in &self.singles {
            values[place as usize] = workspace[slot as usize];
        }
    }

    /// Adds to the adjoints of its slots.
    pub fn scatter(&self, parts: &[f64], adjoints: &mut [f64]) {
        self.runs.iter().for_each(|(place, slots)| {
            add_scaled(&mut adjoints[slots.clone()], 1.0, &parts[*place..])
        });
        for &[place, slot] in &self.singles {
            adjoints[slot as usize] += parts[place as usize];
        }
    }
}
