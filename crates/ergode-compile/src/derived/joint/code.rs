//! Machine code for some of the factors, which reads only the coordinates that
//! they depend on.

use std::sync::Arc;

use crate::arithmetic::{Arithmetic, Key};
use crate::derived::factors::{FactorId, FactorTable};
use crate::executable::{Executable, Memory};
use crate::fault::Outcome;
use crate::graph::Copier;
use crate::passes::{Options, Passes, Variant};
use crate::plan::Goal;
use crate::scalar::Op;
use crate::value::Scalar;

/// Clones share it.
#[derive(Clone)]
pub struct Code {
    executable: Arc<Executable>,
    /// The coordinate of a point that each input is.
    coordinates: Arc<[usize]>,
}

/// One thread's handle on some [`Code`].
pub struct Runner {
    code: Code,
    memory: Memory,
}

impl Code {
    pub(super) fn new(copier: Copier, goal: Goal, options: Options) -> Outcome<Code> {
        let (executable, _) = Passes::new(options).run(copier.graph, goal, Variant::Exact)?;
        Ok(Code {
            executable: Arc::new(executable),
            coordinates: copier.gathered.into(),
        })
    }

    /// The coordinates of the model's point that it reads, in its own order.
    pub fn coordinates(&self) -> &[usize] {
        &self.coordinates
    }

    /// Roughly how many nanoseconds a run takes.
    pub fn cost(&self) -> f64 {
        self.executable.cost
    }

    pub fn runner(&self) -> Runner {
        Runner {
            memory: self.executable.memory(),
            code: self.clone(),
        }
    }
}

impl Runner {
    /// The values at one of the model's points, unless that is rejected.
    pub fn values(&mut self, point: &[f64]) -> Option<impl Iterator<Item = f64>> {
        self.run(point).then(|| self.outputs())
    }

    /// Runs at one of the model's points, and says whether every check passed.
    pub fn run(&mut self, point: &[f64]) -> bool {
        let inputs = self.memory.workspace.iter_mut();
        for (input, &coordinate) in inputs.zip(&*self.code.coordinates) {
            *input = point[coordinate];
        }
        self.code.executable.run(&mut self.memory)
    }

    /// The values that the latest run left.
    pub fn outputs(&self) -> impl Iterator<Item = f64> {
        let slots = self.code.executable.outputs.iter();
        slots.map(|&slot| self.memory.workspace[slot as usize])
    }

    /// A log density and its gradient, by the code's own coordinates.
    pub fn log_density_gradient(&mut self, inputs: &[f64], gradient: &mut [f64]) -> f64 {
        let executable = &self.code.executable;
        self.memory.workspace[..inputs.len()].copy_from_slice(inputs);
        if !executable.run(&mut self.memory) {
            return f64::NEG_INFINITY;
        }
        let workspace = &self.memory.workspace;
        gradient.copy_from_slice(&workspace[executable.adjoint..][..inputs.len()]);
        workspace[executable.log_density].max(f64::NEG_INFINITY)
    }
}

/// A copier for values, which may need only a few rows of a product.
pub(super) fn value_copier(table: &FactorTable) -> Copier<'_> {
    let mut copier = Copier::new(&table.graph, 0);
    copier.splits_products = true;
    copier
}

/// The copy of a factor under its guard, without its weight.
fn guarded(copier: &mut Copier, table: &FactorTable, id: FactorId) -> Outcome<Scalar> {
    let factor = &table[id];
    let value = copier.copy(factor.value)?;
    if !factor.is_conditional() {
        return Ok(value);
    }
    let operands = [copier.copy(factor.guard)?, value, Scalar::ZERO];
    Ok(copier.graph.apply(key_after(value), Op::Select, operands))
}

/// New rows share a site only with those that follow the same one.
fn key_after(value: Scalar) -> Key {
    Key(u64::MAX - 1).part(value.symbol().map_or(0, |symbol| symbol.site.0 as usize))
}

/// Adds factors to the copier's log density.
pub(super) fn add(
    copier: &mut Copier,
    table: &FactorTable,
    factors: impl IntoIterator<Item = FactorId>,
) -> Outcome<()> {
    for id in factors {
        let value = guarded(copier, table, id)?;
        copier.graph.weigh(value, table[id].weight);
    }
    Ok(())
}

/// The sum of some factors and a number.
pub(super) fn sum(
    copier: &mut Copier,
    table: &FactorTable,
    factors: impl IntoIterator<Item = FactorId>,
    constant: f64,
) -> Outcome<Scalar> {
    let mut values = Vec::new();
    let mut weights = Vec::new();
    for id in factors {
        values.push(guarded(copier, table, id)?);
        weights.push(table[id].weight.into());
    }
    match (&values[..], &weights[..]) {
        ([], _) => return Ok(constant.into()),
        (&[only], [Scalar::ONE]) if constant == 0.0 => return Ok(only),
        _ => {}
    }
    values.push(constant.into());
    weights.push(Scalar::ONE);
    Ok(copier.graph.dot(key_after(values[0]), &values, &weights))
}
