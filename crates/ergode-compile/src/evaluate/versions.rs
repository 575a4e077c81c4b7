//! Choosing the machine code for an evaluation.
//!
//! Most programs have one version, which is right everywhere. One that was
//! traced on assumptions gains versions as it meets points where they fail.
//! Each evaluator keeps its own, chosen by its own history alone, so that
//! results do not depend on what other chains do.
//!
//! The first version leaves out the library's rare cases, such as huge shapes
//! and far tails, so that ordinary points do not pay for them. Where it flags
//! one, its *complete* twin answers, which is compiled on first use.

use std::sync::{Arc, OnceLock};

use crate::executable::{Executable, Memory, copy};
use crate::fault::{Fault, Outcome, Severity};
use crate::graph::Purpose;
use crate::instance::{Instance, Trace, on_deep_stack};
use crate::interpret::{Deferred, Limits, Prints};
use crate::passes::{Passes, Variant};
use crate::plan::Goal;

/// The most times that one evaluator compiles again.
const MAX_ATTEMPTS: usize = 24;
/// The cap on limits doubles after so many misses, and then whenever they have
/// doubled. That keeps the time spent compiling near that spent interpreting.
const MISSES_AT_FIRST_CAP: usize = 16;
/// Earlier versions have lower limits and are quicker, so they are tried first
/// this often.
const RETRY: usize = 16;

/// The machine code of one trace.
pub struct Version {
    pub executable: Executable,
    /// Whether a failed check is always a rejection, and nothing more.
    only_rejects: bool,
    pub assumptions: Vec<Fault>,
    /// As the graph's.
    pub interpreted: Vec<Fault>,
    pub prints: Prints,
    pub deferred: Deferred,
    limits: Limits,
    complete: OnceLock<Outcome<Arc<Version>>>,
}

impl Version {
    pub fn first(instance: &Instance, purpose: Purpose) -> Outcome<Arc<Version>> {
        let trace = instance.trace(purpose, None, Limits::default(), true)?;
        Version::compile(instance, purpose, trace)
    }

    /// Its twin that has the rare cases.
    fn with_rare_cases(&self, instance: &Instance, purpose: Purpose) -> Outcome<Arc<Version>> {
        on_deep_stack(|| {
            let trace = instance.trace(purpose, None, self.limits.renewed(), false)?;
            Version::compile(instance, purpose, trace)
        })
    }

    /// One whose assumptions hold at `point`, unless that needs limits over the
    /// cap. There is none if they are at the cap already.
    fn around(
        instance: &Instance,
        purpose: Purpose,
        point: &[f64],
        limits: Limits,
    ) -> Outcome<Option<Arc<Version>>> {
        on_deep_stack(|| {
            let trace = instance.trace(purpose, Some(point), limits.clone(), false)?;
            if trace.limits.are_capped && trace.limits.are_same(&limits) {
                return Ok(None);
            }
            Version::compile(instance, purpose, trace).map(Some)
        })
    }

    fn compile(instance: &Instance, purpose: Purpose, trace: Trace) -> Outcome<Arc<Version>> {
        let Trace {
            mut graph,
            values,
            limits,
            mut prints,
            deferred,
            ..
        } = trace;
        graph.shown = std::mem::take(&mut prints.symbols);
        let goal = match purpose {
            Purpose::Density | Purpose::Rewriting | Purpose::Factors => Goal::Density,
            Purpose::Value => Goal::Value,
            Purpose::Draws => Goal::Values(&values),
        };
        let assumptions = std::mem::take(&mut graph.assumptions);
        let interpreted = std::mem::take(&mut graph.interpreted);
        // Only the interpreter knows what is printed before a rejection.
        let only_rejects = !graph.can_be_fatal && assumptions.is_empty() && prints.is_empty();
        let (executable, _) = Passes::new(instance.options).run(graph, goal, Variant::Exact)?;
        Ok(Arc::new(Version {
            executable,
            only_rejects,
            assumptions,
            interpreted,
            prints,
            deferred,
            limits,
            complete: OnceLock::new(),
        }))
    }
}

/// One evaluator's versions of one function.
pub struct Dispatcher {
    purpose: Purpose,
    loaded: Vec<Loaded>,
    /// The version to try first.
    current: usize,
    runs: usize,
    misses: usize,
    attempts: usize,
}

impl Dispatcher {
    /// Long loops are shared with up to `helpers` more threads.
    pub fn new(purpose: Purpose, first: &Outcome<Arc<Version>>, helpers: usize) -> Dispatcher {
        let loaded = first
            .iter()
            .map(|version| Loaded::new(version, helpers))
            .collect();
        Dispatcher {
            purpose,
            loaded,
            current: 0,
            runs: 0,
            misses: 0,
            attempts: 0,
        }
    }

    /// A version whose checks all pass, if there is one, and its workspace.
    #[inline(always)]
    pub fn run(
        &mut self,
        instance: &Instance,
        point: &[f64],
        seed: Option<f64>,
    ) -> Option<(&Version, &[f64])> {
        if self.loaded.len() != 1 {
            return self.search(instance, point, seed);
        }
        let loaded = &mut self.loaded[0];
        loaded
            .passes(instance, self.purpose, point, seed)
            .then(|| loaded.results())
    }

    #[inline(never)]
    fn search(
        &mut self,
        instance: &Instance,
        point: &[f64],
        seed: Option<f64>,
    ) -> Option<(&Version, &[f64])> {
        self.runs += 1;
        let first = if self.runs.is_multiple_of(RETRY) {
            0
        } else {
            self.current
        };
        let mut order = (first..self.loaded.len()).chain(0..first);
        self.current =
            order.find(|&index| self.loaded[index].passes(instance, self.purpose, point, seed))?;
        Some(self.loaded[self.current].results())
    }

    /// Whether the run that has just failed is a rejection for certain.
    pub fn only_rejects(&self) -> bool {
        self.loaded
            .first()
            .is_some_and(|first| first.latest().is_some_and(|it| it.version.only_rejects))
    }

    /// Notes that the interpreter succeeded where no version did. Compiling
    /// costs several interpretations, so each attempt waits for more misses
    /// than the last.
    #[cold]
    pub fn missed(&mut self, instance: &Instance, point: &[f64]) {
        self.misses += 1;
        if self.misses <= self.attempts * self.attempts || self.attempts == MAX_ATTEMPTS {
            return;
        }
        self.attempts += 1;
        let mut limits = self
            .loaded
            .last()
            .map(|loaded| loaded.version.limits.renewed())
            .unwrap_or_default();
        limits.doublings = (1 + self.misses / MISSES_AT_FIRST_CAP).ilog2();
        let outcome = Version::around(instance, self.purpose, point, limits);
        // The interpreter met no fault here, so the program is too large to
        // compile, and would be again.
        if outcome
            .as_ref()
            .is_err_and(|fault| fault.severity == Severity::Fatal)
        {
            self.attempts = MAX_ATTEMPTS;
        }
        if let Ok(Some(version)) = outcome {
            self.loaded.push(Loaded::new(&version, 0));
            // A version that fails where it was made for is of no use, unless
            // it stopped at the cap.
            self.current = self.loaded.len() - 1;
            if !version.limits.are_capped && self.run(instance, point, None).is_none() {
                self.loaded.pop();
                self.current = 0;
            }
        }
    }

    pub fn misses(&self) -> usize {
        self.misses
    }
}

/// Code, with one evaluator's memory for it.
struct Loaded {
    version: Arc<Version>,
    memory: Memory,
    complete: Option<Box<Loaded>>,
    /// Whether the latest point was a rare case.
    was_rare: bool,
}

impl Loaded {
    fn new(version: &Arc<Version>, helpers: usize) -> Loaded {
        let mut memory = version.executable.memory();
        memory.threads.helpers = helpers;
        Loaded {
            version: version.clone(),
            memory,
            complete: None,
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
        let passed = self.version.executable.run(&mut self.memory);
        self.was_rare = self.memory.workspace[self.version.executable.rare] != 0.0;
        if self.was_rare {
            self.passes_with_rare_cases(instance, purpose, point, seed)
        } else {
            passed
        }
    }

    #[cold]
    #[inline(never)]
    fn passes_with_rare_cases(
        &mut self,
        instance: &Instance,
        purpose: Purpose,
        point: &[f64],
        seed: Option<f64>,
    ) -> bool {
        let Loaded {
            version,
            memory,
            complete,
            ..
        } = self;
        memory.workspace[version.executable.rare] = 0.0;
        if complete.is_none() {
            let compile = || version.with_rare_cases(instance, purpose);
            let outcome = version.complete.get_or_init(compile);
            *complete = outcome
                .as_ref()
                .ok()
                .map(|twin| Box::new(Loaded::new(twin, memory.threads.helpers)));
        }
        complete
            .as_mut()
            .is_some_and(|twin| twin.passes(instance, purpose, point, seed))
    }

    /// Itself or its twin, whichever ran at the latest point.
    #[inline(always)]
    fn latest(&self) -> Option<&Loaded> {
        if self.was_rare {
            self.complete.as_deref()
        } else {
            Some(self)
        }
    }

    #[inline(always)]
    fn results(&self) -> (&Version, &[f64]) {
        let latest = self.latest().unwrap_or(self);
        (&latest.version, &latest.memory.workspace)
    }
}
