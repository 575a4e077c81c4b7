//! The coordinates in which the field's precision is sparse.
//!
//! A non-centred autoregression is dense in its innovations and banded in its
//! states. So each state of a long linear recurrence takes the place of the
//! innovation that enters it, as a pivot does in Gaussian elimination.

use smallvec::SmallVec;

use super::coefficient::Coefficient;
use super::net::{Net, Node};

/// A coordinate of the program, or after those a state that replaced one.
pub type Variable = u32;

/// Stands for the variable that is always 1.
pub const CONSTANT: Variable = Variable::MAX;

/// A linear combination, with one entry for each of its variables.
pub type Row = SmallVec<[(Variable, Coefficient); 1]>;

/// A variable that has entered more states than this is no innovation.
const MOST_STATES: u8 = 2;

/// In place: `x[coordinate] = slope * x[coordinate] + rest`.
#[derive(Clone)]
pub struct Pivot {
    pub coordinate: u32,
    pub slope: Coefficient,
    /// In coordinates, as they are by then.
    pub rest: Row,
}

pub struct Basis {
    variables: Vec<Record>,
    pub pivots: Vec<Pivot>,
    /// The node that each coordinate stands for, after all the pivots.
    pub nodes: Vec<Node>,
    /// How many more entries may be made.
    budget: usize,
}

struct Record {
    coordinate: u32,
    /// How many pivots its coordinate had before it.
    generation: u8,
    /// How many states it has entered, or nodes if that is more.
    states: u8,
    /// What it equals, once it has been replaced.
    replacement: Option<Box<Row>>,
}

impl Basis {
    /// `uses` has the number of nodes that read each coordinate.
    pub fn new(uses: &[u8], budget: usize) -> Basis {
        let record = |(coordinate, &uses): (u32, &u8)| Record {
            coordinate,
            generation: 0,
            // Its own prior takes up to two.
            states: uses.saturating_sub(3),
            replacement: None,
        };
        Basis {
            variables: (0..).zip(uses).map(record).collect(),
            pivots: Vec::new(),
            nodes: (0..uses.len() as Node).collect(),
            budget,
        }
    }

    /// The same combination of the variables that have not been replaced.
    /// `None` once that has taken too long.
    pub fn resolve(&mut self, row: &[(Variable, Coefficient)], net: &mut Net) -> Option<Row> {
        let mut pending = Row::from_slice(row);
        let mut entries = Row::new();
        while let Some((variable, outer)) = pending.pop() {
            self.budget = self.budget.checked_sub(1)?;
            let record = self.variables.get(variable as usize);
            match record.and_then(|it| it.replacement.as_deref()) {
                Some(row) => pending.extend(row.iter().map(|&(it, c)| (it, outer.times(c, net)))),
                None => entries.push((variable, outer)),
            }
        }
        entries.sort_by_key(|&(variable, _)| variable);
        let merge = |same: &[(Variable, Coefficient)]| {
            let parts: SmallVec<[_; 4]> = same.iter().map(|&(_, part)| part).collect();
            (same[0].0, Coefficient::sum(&parts, net))
        };
        Some(entries.chunk_by(|a, b| a.0 == b.0).map(merge).collect())
    }

    /// A resolved row with coordinates in place of its variables.
    pub fn in_coordinates(&self, mut row: Row) -> Row {
        for (variable, _) in row.iter_mut().filter(|entry| entry.0 != CONSTANT) {
            *variable = self.variables[*variable as usize].coordinate;
        }
        row
    }

    /// Makes a state a variable, if an innovation is in its resolved row.
    pub fn pivot(&mut self, state: Node, mut row: Row, net: &mut Net) -> Option<Variable> {
        let record = |at: &usize| self.variables.get(row[*at].0 as usize);
        let places = (0..row.len()).filter(|at| record(at).is_some());
        if places.clone().count() < 2 {
            return None;
        }
        let rank = |at: usize| Some((record(&at)?.generation, record(&at)?.states, at));
        let fresh =
            |&(_, states, at): &(u8, u8, usize)| states <= MOST_STATES && row[at].1.factor != 0.0;
        let (generation, _, at) = places.filter_map(rank).filter(fresh).min()?;
        let (innovation, slope) = row.remove(at);

        let variable = self.variables.len() as Variable;
        let inverse = slope.reciprocal(net);
        let negated = inverse.scaled(-1.0);
        let mut replacement = Row::from_slice(&[(variable, inverse)]);
        for &(other, coefficient) in &row {
            replacement.push((other, coefficient.times(negated, net)));
            if let Some(other) = self.variables.get_mut(other as usize) {
                other.states = other.states.saturating_add(1);
            }
        }
        let replaced = &mut self.variables[innovation as usize];
        replaced.replacement = Some(Box::new(replacement));
        let coordinate = replaced.coordinate;
        self.variables.push(Record {
            coordinate,
            generation: generation.saturating_add(1),
            states: 0,
            replacement: None,
        });
        self.nodes[coordinate as usize] = state;
        self.pivots.push(Pivot {
            coordinate,
            slope,
            rest: self.in_coordinates(row),
        });
        Some(variable)
    }
}
