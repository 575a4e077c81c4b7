//! One block of the field given the hyperparameters and the other blocks, in
//! coordinates `z` where it is nearly a standard normal.
//!
//! With its precision M M' and its mean m, the block is m + M'⁻¹ z. M is the
//! sparse factor L, times the root of I + p p' for each long sum.

use super::atoms::{Atoms, Values};
use super::basis::CONSTANT;
use super::cholesky::Factor;
use super::precision::Precision;
use crate::routine::dense::add_scaled;

/// What a block's conditionals share.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub atoms: &'a Atoms,
    pub precision: &'a Precision,
}

pub struct Conditional {
    /// A point in the sparse coordinates. The block's own mean nothing.
    pub given: Vec<f64>,
    values: Values,
    entries: Vec<f64>,
    factor: Factor,
    /// For each long sum: p, and the root of 1 + p'p.
    updates: Vec<(Vec<f64>, f64)>,
    /// M' m.
    centre: Vec<f64>,
    /// Of the map from `z` to the program's coordinates, if there is one.
    log_jacobian: Option<f64>,
    scratch: Vec<f64>,
}

impl Conditional {
    pub fn new(shared: Shared) -> Conditional {
        Conditional {
            given: Vec::new(),
            values: Values::default(),
            entries: Vec::new(),
            factor: shared.precision.symbolic.factor(),
            updates: Vec::new(),
            centre: Vec::new(),
            log_jacobian: None,
            scratch: Vec::new(),
        }
    }

    /// Takes what it is given from a point of the program's. Returns whether
    /// the map exists there, which only overflow prevents.
    pub fn enter(&mut self, shared: Shared, point: &[f64]) -> bool {
        self.given.clear();
        self.given.extend(point);
        let exists = self.update(shared);
        shared.atoms.do_pivots(&self.values, &mut self.given);
        exists
    }

    /// Follows a change to the hyperparameters that it is given.
    pub fn update(&mut self, shared: Shared) -> bool {
        let hyperparameters = shared
            .atoms
            .hyperparameters
            .iter()
            .map(|&at| self.given[at]);
        let mut pairs = hyperparameters.zip(&self.values.atoms);
        if self.values.atoms.is_empty() || pairs.any(|(now, before)| now != *before) {
            self.log_jacobian = self.factorise(shared).filter(|it| it.is_finite());
        }
        self.log_jacobian.is_some()
    }

    fn factorise(&mut self, Shared { atoms, precision }: Shared) -> Option<f64> {
        let mut log_jacobian = atoms.evaluate(&self.given, &mut self.values);
        let atoms = &self.values.atoms;
        precision.evaluate(atoms, &mut self.entries);
        let len = self.entries.len() - precision.len();
        let (matrix, pull) = self.entries.split_at_mut(len);
        let is_singular = !precision.long_sums.is_empty();
        let symbolic = &precision.symbolic;
        log_jacobian -= symbolic.factorise(matrix, is_singular, &mut self.factor)?;
        let mut centre = std::mem::take(&mut self.centre);
        centre.clear();
        centre.extend(&*pull);
        symbolic.solve(&self.factor, &mut centre);

        self.updates.clear();
        for sum in &precision.long_sums {
            let root = sum.weight.value(atoms).max(0.0).sqrt();
            let mut p = vec![0.0; precision.len()];
            let mut offset = 0.0;
            for &(turn, coefficient) in &sum.row {
                match turn {
                    CONSTANT => offset += root * coefficient.value(atoms),
                    _ => p[turn as usize] += root * coefficient.value(atoms),
                }
            }
            symbolic.solve(&self.factor, &mut p);
            self.updates.iter().for_each(|it| shrink(it, &mut p));
            add_scaled(&mut centre, -offset, &p);
            let stretch = (1.0 + dot(&p, &p)).sqrt();
            let update = (p, stretch);
            shrink(&update, &mut centre);
            log_jacobian -= stretch.ln();
            self.updates.push(update);
        }
        self.centre = centre;
        Some(log_jacobian)
    }

    pub fn log_jacobian(&self) -> f64 {
        self.log_jacobian.unwrap_or(f64::NAN)
    }

    /// Writes the program's point for `z`.
    pub fn place(&mut self, shared: Shared, z: &[f64], point: &mut [f64]) {
        self.place_sparse(shared, z, point);
        shared.atoms.undo_pivots(&self.values, point);
    }

    /// Writes the point for `z` in the sparse coordinates.
    pub fn place_sparse(&mut self, Shared { precision, .. }: Shared, z: &[f64], point: &mut [f64]) {
        let block = &mut self.scratch;
        block.clear();
        block.extend(z.iter().zip(&self.centre).map(|(z, centre)| z + centre));
        self.updates.iter().rev().for_each(|it| shrink(it, block));
        precision.symbolic.solve_transposed(&self.factor, block);
        point.copy_from_slice(&self.given);
        for (&coordinate, &value) in precision.coordinates.iter().zip(&*block) {
            point[coordinate as usize] = value;
        }
    }

    /// Writes the `z` of the point that it entered.
    pub fn standardise(&self, Shared { precision, .. }: Shared, z: &mut [f64]) {
        gather(&self.given, precision, z);
        precision.symbolic.multiply_transposed(&self.factor, z);
        for (p, stretch) in &self.updates {
            let along = dot(p, z);
            add_scaled(z, along / (stretch + 1.0), p);
        }
        add_scaled(z, -1.0, &self.centre);
    }

    /// From the gradient by the program's coordinates, which it spoils, to that
    /// by `z`.
    pub fn pull(&self, shared: Shared, gradient: &mut [f64], by_z: &mut [f64]) {
        shared.atoms.pull(&self.values, gradient);
        gather(gradient, shared.precision, by_z);
        shared.precision.symbolic.solve(&self.factor, by_z);
        self.updates.iter().for_each(|it| shrink(it, by_z));
    }
}

fn gather(whole: &[f64], precision: &Precision, block: &mut [f64]) {
    for (value, &coordinate) in block.iter_mut().zip(&precision.coordinates) {
        *value = whole[coordinate as usize];
    }
}

/// Multiplies by the inverse root of I + p p'.
fn shrink((p, stretch): &(Vec<f64>, f64), x: &mut [f64]) {
    let along = dot(p, x);
    add_scaled(x, -along / (stretch * (stretch + 1.0)), p);
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}
