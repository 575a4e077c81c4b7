//! The likelihood of a Laplace approximation, compiled as a model of its own.
//!
//! It is traced like a log density, so its rows merge and run in vector lanes,
//! and its higher derivatives come from the rewrite that Riemannian HMC uses.
//! If that refuses, they are differences of its gradient. If the trace does,
//! the gradient is the interpreter's.

use std::sync::Arc;

use super::callback::{CallPattern, Interpreted};
use super::{Arithmetic, Linked, Machine};
use crate::executable::{Executable, Memory};
use crate::fault::{Fault, Outcome, Severity};
use crate::graph::{Graph, Purpose, first_added_input};
use crate::passes::{Options, Passes, Variant};
use crate::plan::Goal;
use crate::rewrite::{Blocks, By, block_size};
use crate::routine::laplace::Likelihood;
use crate::routine::laplace::differences::Differences;
use crate::value::Scalar;

/// What all threads share.
pub struct CompiledLikelihood {
    call: Interpreted,
    gradient: Option<Executable>,
    /// The Hessian and its contraction.
    higher: Option<[Executable; 2]>,
    /// The size of the Hessian's blocks, if that is known.
    block: Option<usize>,
    pub can_be_fatal: bool,
    /// Why the interpreter may have to take over at a valid point, if it may.
    pub why_interpreted: Option<Box<Fault>>,
}

impl CompiledLikelihood {
    pub(super) fn new(linked: &Linked, pattern: &CallPattern) -> Outcome<Self> {
        let mut call = linked.callbacks.interpreted(pattern);
        call.is_likelihood = true;
        let mut likelihood = CompiledLikelihood {
            call,
            gradient: None,
            higher: None,
            block: None,
            can_be_fatal: true,
            why_interpreted: None,
        };
        let outcome = ergode_lang::on_deep_stack(|| likelihood.compile(linked));
        let no_stack = |_| Err(Severity::Untraceable.fault("there is no memory to compile it"));
        match outcome.unwrap_or_else(no_stack) {
            Err(fault) if fault.severity != Severity::Untraceable => return Err(fault),
            Err(fault) if likelihood.gradient.is_none() => likelihood.why_interpreted = Some(fault),
            _ => {}
        }
        Ok(likelihood)
    }

    /// Compiles as much as it can.
    fn compile(&mut self, linked: &Linked) -> Outcome<()> {
        let pattern = &self.call.pattern;
        let mut passes = Passes::new(Options {
            seed: 0,
            isa: linked.callbacks.isa,
            verify: cfg!(debug_assertions),
        });
        let mut compile = |graph, variant| {
            let (executable, _) = passes.run(graph, Goal::Density, variant)?;
            Outcome::Ok(executable)
        };
        let graph = trace(linked, pattern, Purpose::Density)?;
        let can_be_fatal = graph.can_be_fatal;
        self.why_interpreted = graph.assumptions.first().cloned().map(Box::new);
        self.gradient = Some(compile(graph, Variant::Exact)?);
        if self.why_interpreted.is_some() {
            return Ok(());
        }
        self.can_be_fatal = can_be_fatal;

        let traced = || trace(linked, pattern, Purpose::Rewriting);
        let axes = pattern.layout.states;
        let size = block_size(&mut traced()?, axes)?;
        self.block = Some(size);
        let blocks = Blocks { axes, size };
        self.higher = Some([
            compile(traced()?, Variant::Blocks(blocks, By::Matrix))?,
            compile(traced()?, Variant::Blocks(blocks, By::Point))?,
        ]);
        Ok(())
    }

    /// What the trace shows counts for more than what the program declares.
    pub fn block(&self, declared: usize) -> usize {
        self.block.unwrap_or(declared)
    }

    pub fn handle(self: &Arc<Self>, block: usize) -> Box<dyn Likelihood> {
        let higher = self.higher.as_ref();
        Box::new(Handle {
            gradient: self.gradient.as_ref().map(Executable::memory),
            higher: higher.map(|both| both.each_ref().map(Executable::memory)),
            code: self.clone(),
            block,
        })
    }
}

fn trace(linked: &Linked, pattern: &CallPattern, purpose: Purpose) -> Outcome<Graph> {
    // A graph numbers its inputs as the pattern does.
    let (graph, _) = Graph::new(pattern.layout.inputs(), None, purpose);
    let mut machine = Machine::new(linked, &[], graph, Scalar::ZERO);
    machine.in_likelihood = true;
    let value = machine.call(pattern.node, pattern.function, &pattern.arguments)?;
    let mut graph = machine.into_arithmetic();
    graph.add_term(value.scalars()[0])?;
    Ok(graph)
}

struct Handle {
    code: Arc<CompiledLikelihood>,
    block: usize,
    gradient: Option<Memory>,
    higher: Option<[Memory; 2]>,
}

impl Handle {
    fn differences(&mut self) -> Differences<'_> {
        Differences {
            block: self.block,
            variables: self.code.call.pattern.layout.argument_slots().end,
            likelihood: self,
        }
    }
}

/// Runs at a point, and reads the adjoints from `first` on. They are NaN if a
/// check fails.
fn run(
    code: &Executable,
    memory: &mut Memory,
    point: &[f64],
    first: usize,
    adjoints: &mut [f64],
) -> bool {
    memory.workspace[..point.len()].copy_from_slice(point);
    let passes = code.run(memory);
    if passes {
        adjoints.copy_from_slice(&memory.workspace[code.adjoint + first..][..adjoints.len()]);
    } else {
        adjoints.fill(f64::NAN);
    }
    passes
}

impl Likelihood for Handle {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Outcome<f64> {
        if let (Some(code), Some(memory)) = (&self.code.gradient, &mut self.gradient)
            && run(code, memory, point, 0, gradient)
        {
            return Ok(memory.workspace[code.log_density]);
        }
        let mut workspace = point.to_vec();
        workspace.resize(point.len() + 1 + gradient.len(), 0.0);
        self.code.call.run(&mut workspace, true)?;
        gradient.copy_from_slice(&workspace[point.len() + 1..]);
        Ok(workspace[point.len()])
    }

    fn hessian(&mut self, point: &[f64], deviations: &[f64], blocks: &mut [f64]) -> Outcome<()> {
        let (Some([code, _]), Some([memory, _])) = (&self.code.higher, &mut self.higher) else {
            return self.differences().hessian(point, deviations, blocks);
        };
        run(code, memory, point, first_added_input(point.len()), blocks);
        Ok(())
    }

    fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        direction: &[f64],
        gradient: &mut [f64],
    ) -> Outcome<()> {
        let (Some([_, code]), Some([_, memory])) = (&self.code.higher, &mut self.higher) else {
            return self
                .differences()
                .contract(point, weights, direction, gradient);
        };
        let added = &mut memory.workspace[first_added_input(point.len())..];
        let (doubled, rest) = added.split_at_mut(first_added_input(weights.len()));
        for (entry, weight) in doubled.iter_mut().zip(weights) {
            *entry = 2.0 * weight;
        }
        for (i, row) in doubled[..weights.len()]
            .chunks_exact_mut(self.block)
            .enumerate()
        {
            row[i % self.block] *= 0.5;
        }
        rest[..direction.len()].copy_from_slice(direction);
        run(code, memory, point, 0, gradient);
        Ok(())
    }
}
