//! Choosing the machine code for an evaluation.
//!
//! Most programs have one version, which is right everywhere. One that was
//! traced on assumptions gains versions as it meets points where they fail.
//! Each evaluator keeps its own, chosen by its own history alone, so that
//! results do not depend on what other chains do.
//!
//! The first version leaves out the library's rare cases, such as huge shapes
//! and far tails, so that ordinary points do not pay for them. Where it flags
//! one, its *thorough* twin answers, which is compiled on first use.

use std::sync::{Arc, OnceLock};

use crate::executable::{Executable, Memory, copy};
use crate::fault::{Fault, Outcome, Severity};
use crate::interpret::Limits;
use crate::model::{Instance, on_deep_stack};

/// The most times that one evaluator compiles again.
const MAX_ATTEMPTS: usize = 24;
/// Earlier versions have lower limits and are quicker, so they get a new chance
/// this often.
const RETRY: usize = 16;

/// The functions of a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its inputs are the free values.
    Density,
    /// Likewise, but its graph is to be rewritten for minibatches or higher
    /// derivatives.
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
    pub thorough: OnceLock<Route>,
}

pub struct Runner {
    purpose: Purpose,
    versions: Vec<Version>,
    /// The version to try first.
    current: usize,
    runs: usize,
    misses: usize,
    attempts: usize,
}

impl Runner {
    /// Long loops are shared with up to `helpers` more threads.
    pub fn new(purpose: Purpose, route: &Route, helpers: usize) -> Runner {
        let versions = route
            .iter()
            .map(|native| Version::new(native, helpers))
            .collect();
        Runner {
            purpose,
            versions,
            current: 0,
            runs: 0,
            misses: 0,
            attempts: 0,
        }
    }

    /// The code and the workspace of a version whose checks all pass, if there
    /// is one.
    #[inline(always)]
    pub fn run(
        &mut self,
        instance: &Instance,
        point: &[f64],
        seed: Option<f64>,
    ) -> Option<(&Executable, &[f64])> {
        if self.versions.len() != 1 {
            return self.search(instance, point, seed);
        }
        let version = &mut self.versions[0];
        version
            .passes(instance, self.purpose, point, seed)
            .then(|| version.results())
    }

    #[inline(never)]
    fn search(
        &mut self,
        instance: &Instance,
        point: &[f64],
        seed: Option<f64>,
    ) -> Option<(&Executable, &[f64])> {
        self.runs += 1;
        let first = if self.runs.is_multiple_of(RETRY) {
            0
        } else {
            self.current
        };
        let mut order = (first..self.versions.len()).chain(0..first);
        self.current = order
            .find(|&index| self.versions[index].passes(instance, self.purpose, point, seed))?;
        Some(self.versions[self.current].results())
    }

    /// Whether the run that has just failed is a rejection for certain.
    pub fn only_rejects(&self) -> bool {
        self.versions
            .first()
            .is_some_and(|first| first.latest().is_some_and(|it| it.native.only_rejects))
    }

    /// Notes that the interpreter succeeded where no version did. Compiling
    /// costs several interpretations, so each attempt waits for more misses
    /// than the last.
    #[cold]
    pub fn missed(&mut self, instance: &Instance, inputs: &[f64]) {
        self.misses += 1;
        if self.misses <= self.attempts * self.attempts || self.attempts == MAX_ATTEMPTS {
            return;
        }
        self.attempts += 1;
        let purpose = self.purpose;
        let limits = self
            .versions
            .last()
            .map(|version| version.native.limits.renewed())
            .unwrap_or_default();
        let route = on_deep_stack(|| instance.compile(purpose, Some(inputs), limits));
        // The interpreter met no fault here, so the program is too large to
        // compile, and would be again.
        if route
            .as_ref()
            .is_err_and(|fault| fault.severity == Severity::Fatal)
        {
            self.attempts = MAX_ATTEMPTS;
        }
        if let Ok(native) = route {
            self.versions.push(Version::new(&native, 0));
            // A version that fails where it was made for, as at a `print`, is
            // of no use.
            self.current = self.versions.len() - 1;
            if self.run(instance, inputs, None).is_none() {
                self.versions.pop();
                self.current = 0;
            }
        }
    }

    pub fn misses(&self) -> usize {
        self.misses
    }
}

/// Code, with one evaluator's memory for it.
struct Version {
    native: Arc<Native>,
    memory: Memory,
    thorough: Option<Box<Version>>,
    /// Whether the latest point was a rare case.
    was_rare: bool,
}

impl Version {
    fn new(native: &Arc<Native>, helpers: usize) -> Version {
        let mut memory = native.executable.memory();
        memory.threads.helpers = helpers;
        Version {
            native: native.clone(),
            memory,
            thorough: None,
            was_rare: false,
        }
    }

    #[inline(always)]
    fn passes(
        &mut self,
        instance: &Instance,
        purpose: Purpose,
        point: &[f64],
        seed: Option<f64>,
    ) -> bool {
        copy(&mut self.memory.workspace[..point.len()], point);
        if let Some(seed) = seed {
            self.memory.workspace[point.len()] = seed;
        }
        let passed = self.native.executable.run(&mut self.memory);
        self.was_rare = self.memory.workspace[self.native.executable.rare] != 0.0;
        if self.was_rare {
            self.passes_thoroughly(instance, purpose, point, seed)
        } else {
            passed
        }
    }

    #[cold]
    #[inline(never)]
    fn passes_thoroughly(
        &mut self,
        instance: &Instance,
        purpose: Purpose,
        point: &[f64],
        seed: Option<f64>,
    ) -> bool {
        let Version {
            native,
            memory,
            thorough,
            ..
        } = self;
        memory.workspace[native.executable.rare] = 0.0;
        if thorough.is_none() {
            let compile = || instance.compile_cases(purpose, None, native.limits.renewed(), false);
            let route = native.thorough.get_or_init(|| on_deep_stack(compile));
            *thorough = route
                .as_ref()
                .ok()
                .map(|twin| Box::new(Version::new(twin, memory.threads.helpers)));
        }
        thorough
            .as_mut()
            .is_some_and(|twin| twin.passes(instance, purpose, point, seed))
    }

    /// Itself or its twin, whichever ran at the latest point.
    #[inline(always)]
    fn latest(&self) -> Option<&Version> {
        if self.was_rare {
            self.thorough.as_deref()
        } else {
            Some(self)
        }
    }

    #[inline(always)]
    fn results(&self) -> (&Executable, &[f64]) {
        let latest = self.latest().unwrap_or(self);
        (&latest.native.executable, &latest.memory.workspace)
    }
}
