//! Gradients at several points at once, one in each vector lane.
//!
//! That pays for a model whose time goes to one series, which runs a row at a
//! time however it is compiled.

use std::sync::Arc;

use super::versions::Version;
use crate::executable::{Executable, Memory};
use crate::graph::Purpose;
use crate::instance::{Instance, on_deep_stack};
use crate::interpret::Limits;
use crate::passes::{Passes, Variant};
use crate::plan::Goal;

/// Scalar code must take this share of the time. The rest is in lanes already, and
/// gains nothing.
const SCALAR_SHARE: f64 = 0.5;

/// Fewer lanes don't make up for passing every value through memory.
const FEWEST_LANES: usize = 4;

/// A longer workspace is too far from the processor, once it has a lane for each point.
const MOST_SLOTS: usize = 1 << 19;

/// The code, if it pays for a model whose ordinary code is `first`.
pub fn compile(instance: &Instance, first: &Version) -> Option<Arc<Executable>> {
    let ordinary = &first.executable;
    let pays = ordinary.scalar_cost >= SCALAR_SHARE * ordinary.cost
        && ordinary.workspace <= MOST_SLOTS
        && instance.options.isa.lanes() >= FEWEST_LANES;
    let is_plain =
        ordinary.calls.is_empty() && first.assumptions.is_empty() && first.prints.is_empty();
    (pays && is_plain).then_some(())?;
    let compiled = on_deep_stack(|| {
        let trace = instance.trace(Purpose::Density, None, Limits::default(), true)?;
        Passes::new(instance.options).run(trace.graph, Goal::Density, Variant::Points)
    });
    let (executable, _) = compiled.ok()?;
    executable.calls.is_empty().then(|| Arc::new(executable))
}

/// One evaluator's handle on that code.
pub struct Points {
    executable: Arc<Executable>,
    memory: Memory,
}

impl Points {
    pub fn new(executable: Arc<Executable>) -> Points {
        Points {
            memory: executable.memory(),
            executable,
        }
    }

    pub fn lanes(&self) -> usize {
        self.executable.code.isa().lanes()
    }

    /// Evaluates up to a point for each lane. A point that fails a check or is a
    /// rare case gets no log density.
    pub fn evaluate(&mut self, points: &[&[f64]], gradients: &mut [Vec<f64>]) -> Vec<Option<f64>> {
        let lanes = self.lanes();
        let code = &*self.executable;
        let workspace = &mut self.memory.workspace;
        for (lane, point) in (0..lanes).zip(points.iter().cycle()) {
            for (slot, &value) in workspace[lane..].iter_mut().step_by(lanes).zip(*point) {
                *slot = value;
            }
            workspace[code.failed + lane] = 0.0;
            workspace[code.rare + lane] = 0.0;
        }
        code.run(&mut self.memory);
        let result = |(lane, gradient): (usize, &mut Vec<f64>)| {
            let own = &self.memory.workspace[lane..];
            for (slope, &adjoint) in gradient
                .iter_mut()
                .zip(own[code.adjoint..].iter().step_by(lanes))
            {
                *slope = adjoint;
            }
            let passes = own[code.failed] == 0.0 && own[code.rare] == 0.0;
            passes.then(|| own[code.log_density].max(f64::NEG_INFINITY))
        };
        gradients.iter_mut().enumerate().map(result).collect()
    }
}
