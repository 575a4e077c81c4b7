//! The conditional distribution of each parameter given the rest, for Gibbs
//! sampling.
//!
//! `state` has the `tracer` make the program a `net`, and `terms` takes its log
//! density apart. For each parameter, `blanket` finds the terms of each
//! element, and colours the elements so that those of one colour are
//! independent given the rest. `derive` then makes a [`ConditionalBlock`] of
//! each colour, with `form` to prove conjugacy, and one `kernel` computes what
//! all its members need in a single pass over their terms.
//!
//! `marginal` uses a net too, to sum ints out.

mod blanket;
mod derive;
mod form;
mod interval;
mod kernel;
pub mod marginal;
mod net;
mod state;
mod sums;
mod terms;
mod tracer;
mod urns;

use std::sync::Arc;

use derive::Deriver;
use kernel::StateKernel;
pub use urns::Urns;

use crate::evaluate::{Compiled, Evaluator};
use crate::executable::Memory;
use crate::fault::{Error, Outcome, Severity};
use crate::instance::Instance;

/// The work that an analysis may do beyond what the size of the program
/// accounts for: about a second's.
const BASE_BUDGET: usize = 20_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Integer,
    Real,
    /// Of this length.
    Simplex(usize),
}

impl Domain {
    fn width(self) -> usize {
        if let Domain::Simplex(len) = self {
            len
        } else {
            1
        }
    }
}

/// A function of one real value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statistic {
    /// Its power is half this number.
    Power(i8),
    Log,
    /// The log of one minus it.
    Log1m,
}

#[derive(Debug, Clone, Copy)]
pub struct Member {
    /// Its first slot in the state.
    pub slot: usize,
    pub bounds: [f64; 2],
}

/// Elements of a parameter that are independent given all the rest.
#[derive(Debug, Clone)]
pub struct ConditionalBlock {
    pub name: String,
    pub domain: Domain,
    pub members: Vec<Member>,
    pub statistics: Vec<Statistic>,
    /// The kernel for the coefficient of each statistic of each slot of each
    /// member, in its log density. For ints it gives the relative probability
    /// of each value of each member instead.
    pub coefficients: Option<usize>,
    /// The kernel for the rest of each member's log density, at its present
    /// value.
    pub remainder: Option<usize>,
    /// Whether that rest is only ever zero or minus infinity.
    pub only_constrains: bool,
    /// The slot of each member whose conditional is normal, with a precision
    /// that one int switches, and the slot of that int.
    pub switches: Vec<[usize; 2]>,
}

/// A model's conditionals, as all its threads share them.
pub(super) struct Derivation {
    blocks: Vec<ConditionalBlock>,
    /// The last two are the maps from a point and to one.
    kernels: Vec<StateKernel>,
    urns: Option<Urns>,
}

impl Derivation {
    pub fn new(instance: &Instance) -> Outcome<Derivation> {
        let (mut net, terms, parameters) = state::trace(instance)?;
        let terms = terms::separate(&mut net, terms);
        let urns = Urns::find(&net, &terms, &parameters);
        let mut deriver = Deriver {
            net,
            terms,
            options: instance.options,
            blocks: Vec::new(),
            kernels: Vec::new(),
        };
        for parameter in &parameters {
            deriver.add(parameter)?;
        }
        let Deriver {
            blocks,
            mut kernels,
            ..
        } = deriver;
        kernels.extend([state::from_point(instance)?, state::to_point(instance)?]);
        Ok(Derivation {
            blocks,
            kernels,
            urns,
        })
    }

    /// Whether each element of an int parameter sets the precision of a real
    /// whose conditional is normal, as in a spike-and-slab prior.
    pub fn has_switches(&self, name: &str) -> bool {
        let switches = || self.blocks.iter().flat_map(|block| &block.switches);
        let own = self.blocks.iter().filter(|block| block.name == name);
        own.flat_map(|block| &block.members)
            .all(|member| switches().any(|&[_, int]| int == member.slot))
    }
}

/// One thread's handle on a model's conditionals.
pub struct Conditionals {
    derived: Arc<Derivation>,
    memories: Vec<Memory>,
    outputs: Vec<f64>,
    compiled: Arc<Compiled>,
    /// Says what it means when a kernel stops.
    whole: Evaluator,
}

impl Conditionals {
    pub(super) fn new(derived: Arc<Derivation>, compiled: Arc<Compiled>) -> Conditionals {
        Conditionals {
            memories: derived.kernels.iter().map(StateKernel::memory).collect(),
            derived,
            outputs: Vec::new(),
            whole: Evaluator::new(compiled.clone(), true),
            compiled,
        }
    }

    pub fn blocks(&self) -> &[ConditionalBlock] {
        &self.derived.blocks
    }

    pub fn urns(&self) -> Option<&Urns> {
        self.derived.urns.as_ref()
    }

    pub fn state(&mut self, point: &[f64]) -> &[f64] {
        self.run(self.memories.len() - 2, point);
        &self.outputs
    }

    pub fn point(&mut self, state: &[f64]) -> &[f64] {
        self.run(self.memories.len() - 1, state);
        &self.outputs
    }

    /// The outputs of a block's kernel. They are all minus infinity if a
    /// routine rejects the state.
    ///
    /// # Errors
    /// A fault in the program, such as an index out of range.
    pub fn evaluate(&mut self, kernel: usize, state: &[f64]) -> Result<&[f64], Error> {
        if !self.run(kernel, state) {
            let len = self.outputs.len();
            let point = self.point(state).to_vec();
            if self.whole.log_density(&point)? > f64::NEG_INFINITY {
                let problem = "a decomposition or a solver fails on a side of a branch that is not taken, which Gibbs \
                               sampling can't tell from a rejection; make its input valid on both sides";
                return Err(self
                    .compiled
                    .instance
                    .render(&Severity::Fatal.fault(problem)));
            }
            self.outputs = vec![f64::NEG_INFINITY; len];
        }
        Ok(&self.outputs)
    }

    fn run(&mut self, kernel: usize, inputs: &[f64]) -> bool {
        self.derived.kernels[kernel].run(&mut self.memories[kernel], inputs, &mut self.outputs)
    }
}
