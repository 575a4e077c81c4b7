//! All that the field's coordinates take from the hyperparameters: the atoms of
//! the coefficients, and the pivots' numbers.

use super::basis::CONSTANT;
use super::cholesky::log_product;
use super::coefficient::{Coefficient, UNIT};
use super::forms::Predictors;
use super::net::{Net, Node, Parameters};
use super::terms::Term;

pub struct Atoms {
    /// The coordinates that are its inputs.
    pub hyperparameters: Vec<usize>,
    net: Net,
    /// By node of the whole net, until the approximation is finished.
    places: Vec<Node>,
    pivots: Vec<Step>,
    /// The other coordinates of each pivot in turn, and their coefficients.
    others: Vec<(u32, Coefficient)>,
}

struct Step {
    coordinate: u32,
    slope: Coefficient,
    offset: Coefficient,
    /// How many of the other coordinates are its own.
    others: usize,
}

/// Those numbers at one value of the hyperparameters.
#[derive(Default)]
pub struct Values {
    /// The hyperparameters come first, and 1 comes last.
    pub atoms: Vec<f64>,
    inverse_slopes: Vec<f64>,
    offsets: Vec<f64>,
    others: Vec<f64>,
}

impl Atoms {
    pub fn new(
        net: &Net,
        hyperparameters: Vec<usize>,
        terms: &[Term],
        found: &Predictors,
    ) -> Atoms {
        let pivots = &found.basis.pivots;
        let rows = found.effects.iter().chain(pivots.iter().map(|it| &it.rest));
        let coefficients = rows.flatten().map(|entry| entry.1);
        let coefficients = coefficients
            .chain(pivots.iter().map(|pivot| pivot.slope))
            .chain(terms.iter().map(|term| term.weight));
        let wanted: Vec<_> = coefficients
            .map(|it| it.atom)
            .filter(|&it| it != UNIT)
            .collect();
        let (net, places) = net.extract(&hyperparameters, &wanted);
        let mut atoms = Atoms {
            hyperparameters,
            net,
            places,
            pivots: Vec::new(),
            others: Vec::new(),
        };
        for pivot in pivots {
            let first = atoms.others.len();
            let mut offset = atoms.placed(Coefficient::number(0.0));
            for &(coordinate, coefficient) in &pivot.rest {
                match coordinate {
                    CONSTANT => offset = atoms.placed(coefficient),
                    _ => atoms.others.push((coordinate, atoms.placed(coefficient))),
                }
            }
            atoms.pivots.push(Step {
                coordinate: pivot.coordinate,
                slope: atoms.placed(pivot.slope),
                offset,
                others: atoms.others.len() - first,
            });
        }
        atoms
    }

    /// Where an atom is among the values.
    pub fn place(&self, atom: Node) -> u32 {
        match atom {
            UNIT => self.net.len() as u32,
            atom => self.places[atom as usize],
        }
    }

    fn placed(&self, coefficient: Coefficient) -> Coefficient {
        Coefficient {
            atom: self.place(coefficient.atom),
            ..coefficient
        }
    }

    pub fn forget_places(&mut self) {
        self.places = Vec::new();
    }

    /// What the atom or the hyperparameter at a place depends on.
    pub fn parameters(&self, place: u32) -> Parameters {
        self.net
            .parameters
            .get(place as usize)
            .copied()
            .unwrap_or(0)
    }

    /// Reads the hyperparameters from a point. Returns the log Jacobian of
    /// [`Atoms::undo_pivots`].
    pub fn evaluate(&self, point: &[f64], values: &mut Values) -> f64 {
        let atoms = &mut values.atoms;
        atoms.clear();
        atoms.extend(self.hyperparameters.iter().map(|&at| point[at]));
        self.net.evaluate(atoms);
        atoms.push(1.0);
        let slopes = self.pivots.iter().map(|it| it.slope.value(atoms).recip());
        values.inverse_slopes.clear();
        values.inverse_slopes.extend(slopes);
        values.offsets.clear();
        values
            .offsets
            .extend(self.pivots.iter().map(|it| it.offset.value(atoms)));
        values.others.clear();
        values
            .others
            .extend(self.others.iter().map(|it| it.1.value(atoms)));
        log_product(&values.inverse_slopes)
    }

    /// From the program's coordinates to the sparse ones.
    pub fn do_pivots(&self, values: &Values, x: &mut [f64]) {
        let mut start = 0;
        for (at, pivot) in self.pivots.iter().enumerate() {
            let rest = values.offsets[at] + self.rest(start..start + pivot.others, values, x);
            let own = &mut x[pivot.coordinate as usize];
            *own = *own / values.inverse_slopes[at] + rest;
            start += pivot.others;
        }
    }

    pub fn undo_pivots(&self, values: &Values, x: &mut [f64]) {
        let mut end = self.others.len();
        for (at, pivot) in self.pivots.iter().enumerate().rev() {
            let rest = values.offsets[at] + self.rest(end - pivot.others..end, values, x);
            let own = &mut x[pivot.coordinate as usize];
            *own = (*own - rest) * values.inverse_slopes[at];
            end -= pivot.others;
        }
    }

    /// From a gradient by the program's coordinates to one by the sparse ones.
    pub fn pull(&self, values: &Values, gradient: &mut [f64]) {
        let mut others = self.others.iter().zip(&values.others);
        for (pivot, inverse) in self.pivots.iter().zip(&values.inverse_slopes) {
            let slope = gradient[pivot.coordinate as usize] * inverse;
            gradient[pivot.coordinate as usize] = slope;
            for (other, coefficient) in others.by_ref().take(pivot.others) {
                gradient[other.0 as usize] -= coefficient * slope;
            }
        }
    }

    #[inline]
    fn rest(&self, range: std::ops::Range<usize>, values: &Values, x: &[f64]) -> f64 {
        let entries = self.others[range.clone()].iter().zip(&values.others[range]);
        entries
            .map(|(other, value)| value * x[other.0 as usize])
            .sum()
    }

    pub fn pivots(&self) -> usize {
        self.pivots.len()
    }

    /// Roughly the nanoseconds of doing the pivots.
    pub fn pivot_cost(&self) -> f64 {
        (2 * self.pivots.len() + self.others.len()) as f64
    }

    /// Likewise, of `evaluate`.
    pub fn cost(&self) -> f64 {
        self.net.cost() + self.pivot_cost()
    }
}
