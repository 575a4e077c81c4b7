//! Choosing the machine code for an evaluation.
//!
//! Most programs have one version, which is right everywhere. One that was traced on assumptions
//! gains versions as it meets points where they fail. Each evaluator keeps its own, chosen by its own
//! history alone, so that results do not depend on what other chains do.

use std::sync::Arc;

use crate::executable::{Executable, Memory, copy};
use crate::fault::{Fault, Outcome, Severity};
use crate::interpret::Limits;
use crate::model::{Instance, on_deep_stack};

/// The most times that one evaluator compiles again.
const MAX_ATTEMPTS: usize = 24;
/// Earlier versions have lower limits and are quicker, so they get a new chance this often.
const RETRY: usize = 16;

/// The functions of a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its inputs are the free values.
    Density,
    /// Likewise, but its graph is to be rewritten for minibatches or higher derivatives.
    Rewriting,
    /// The log density without its gradient.
    Value,
    /// Its inputs are the free values, then the seed.
    Draws,
}

/// Machine code, or the fault that stopped the trace.
pub type Route = Outcome<Arc<Native>>;

pub struct Native {
    pub executable: Executable,
    /// Whether a failed check is always a rejection.
    pub only_rejects: bool,
    pub assumptions: Vec<Fault>,
    pub limits: Limits,
}

pub struct Runner {
    purpose: Purpose,
    versions: Vec<(Arc<Native>, Memory)>,
    /// The version to try first.
    current: usize,
    runs: usize,
    misses: usize,
    attempts: usize,
}

impl Runner {
    /// Long loops are shared with up to `helpers` more threads.
    pub fn new(purpose: Purpose, route: &Route, helpers: usize) -> Runner {
        let mut versions: Vec<_> =
            route.iter().map(|native| (native.clone(), native.executable.memory())).collect();
        versions.iter_mut().for_each(|(_, memory)| memory.crew.helpers = helpers);
        Runner { purpose, versions, current: 0, runs: 0, misses: 0, attempts: 0 }
    }

    /// The code and the workspace of a version whose checks all pass, if there is one.
    #[inline(always)]
    pub fn run(&mut self, point: &[f64], seed: Option<f64>) -> Option<(&Executable, &[f64])> {
        if self.versions.len() != 1 {
            return self.search(point, seed);
        }
        let (native, memory) = &mut self.versions[0];
        passes(native, memory, point, seed).then(|| (&native.executable, &*memory.workspace))
    }

    #[inline(never)]
    fn search(&mut self, point: &[f64], seed: Option<f64>) -> Option<(&Executable, &[f64])> {
        self.runs += 1;
        let first = if self.runs.is_multiple_of(RETRY) { 0 } else { self.current };
        self.current = (first..self.versions.len()).chain(0..first).find(|&index| {
            let (native, memory) = &mut self.versions[index];
            passes(native, memory, point, seed)
        })?;
        let (native, memory) = &self.versions[self.current];
        Some((&native.executable, &memory.workspace))
    }

    /// Notes that the interpreter succeeded where no version did. Compiling costs several
    /// interpretations, so each attempt waits for more misses than the last.
    #[cold]
    pub fn missed(&mut self, instance: &Instance, inputs: &[f64]) {
        self.misses += 1;
        if self.misses <= self.attempts * self.attempts || self.attempts == MAX_ATTEMPTS {
            return;
        }
        self.attempts += 1;
        let (purpose, limits) = (
            self.purpose,
            self.versions.last().map(|(native, _)| native.limits.renewed()).unwrap_or_default(),
        );
        let route = on_deep_stack(|| instance.compile(purpose, Some(inputs), limits));
        // The interpreter met no fault here, so the program is too large to compile, and would be again.
        if route.as_ref().is_err_and(|fault| fault.severity == Severity::Fatal) {
            self.attempts = MAX_ATTEMPTS;
        }
        if let Ok(native) = route {
            let memory = native.executable.memory();
            self.versions.push((native, memory));
            // A version that fails where it was made for, as at a `print`, is of no use.
            self.current = self.versions.len() - 1;
            if self.run(inputs, None).is_none() {
                self.versions.pop();
                self.current = 0;
            }
        }
    }

    pub fn misses(&self) -> usize {
        self.misses
    }
}

#[inline(always)]
fn passes(native: &Native, memory: &mut Memory, point: &[f64], seed: Option<f64>) -> bool {
    copy(&mut memory.workspace[..point.len()], point);
    if let Some(seed) = seed {
        memory.workspace[point.len()] = seed;
    }
    native.executable.run(memory)
}
