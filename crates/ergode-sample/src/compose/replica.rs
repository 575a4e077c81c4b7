//! One state at one temperature, and what kernels know of it.

use std::cell::Cell;

use rand::RngCore;

use super::{Kernel, System};
use crate::error::Error;
use crate::math::random::Random;
use crate::report::{Report, Transition};
use crate::settings::Settings;

const STARTS: usize = 100;

/// What your closures are given beside the state. It is also their source of
/// random numbers, through [`Rng`](super::Rng).
pub struct Context {
    random: Random,
    pub(super) beta: f64,
    beta_was_read: Cell<bool>,
    pub(super) site: usize,
    pub(super) scale: f64,
}

impl Context {
    fn new(random: Random) -> Context {
        Context {
            random,
            beta: 1.0,
            beta_was_read: Cell::new(false),
            site: 0,
            scale: 1.0,
        }
    }

    /// The inverse temperature. Under tempering and annealing, a conditional
    /// that doesn't ask for it is an error.
    pub fn beta(&self) -> f64 {
        self.beta_was_read.set(true);
        self.beta
    }

    /// How far the innermost [`sweep`](Kernel::sweep) has got, from 0.
    pub fn site(&self) -> usize {
        self.site
    }

    /// A size for a Metropolis proposal, which warm-up tunes. Each Metropolis
    /// kernel has its own.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// A conditional that ignores the temperature would give wrong draws and no
    /// sign of it.
    pub(super) fn check_beta_was_read(&self, kernel: &str) -> Result<(), Error> {
        if self.beta_was_read.replace(false) || self.beta == 1.0 {
            return Ok(());
        }
        Err(Error::Unsuitable(format!(
            "a `{kernel}` conditional ignores the temperature. Have it call `context.beta()` and multiply the \
             log density by that, or use `metropolis` or `slice`, which do so themselves"
        )))
    }
}

impl RngCore for Context {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.random.next_u64()
    }

    #[inline]
    fn next_u32(&mut self) -> u32 {
        self.random.next_u32()
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.random.fill_bytes(bytes);
    }
}

/// The two parts of a state's log density.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub reference: f64,
    pub tempered: f64,
}

impl Parts {
    pub fn at(self, beta: f64) -> f64 {
        let total = self.reference + beta * self.tempered;
        if total.is_finite() {
            total
        } else {
            f64::NEG_INFINITY
        }
    }
}

/// A [`System`] with its kernel's type left out.
pub(super) trait Weigh<S>: Sync {
    fn weigh(&self, state: &S) -> Parts;
}

impl<T: System> Weigh<T::State> for T {
    fn weigh(&self, state: &T::State) -> Parts {
        let reference = self.log_reference(state);
        // Outside the reference's support, the log density need not be defined.
        let tempered = if reference.is_finite() {
            self.log_density(state)
        } else {
            f64::NEG_INFINITY
        };
        Parts {
            reference,
            tempered,
        }
    }
}

/// What a [`Kernel`] works on: a state, and its log density once that has been
/// asked for.
pub struct Replica<'a, S> {
    system: &'a dyn Weigh<S>,
    pub(super) settings: Settings,
    state: S,
    known: Option<Parts>,
    pub(super) context: Context,
    pub(super) adapting: bool,
    /// How many blocks are still in their own warm-up.
    pub(super) untuned_blocks: usize,
    pub(super) density_evaluations: u64,
    pub(super) gradient_evaluations: u64,
    /// The sum and the count of this iteration's acceptance probabilities.
    acceptance: (f64, f64),
    pub(super) divergent: bool,
}

impl<'a, S> Replica<'a, S> {
    pub(super) fn new(
        system: &'a impl System<State = S>,
        settings: &Settings,
        seed: u64,
    ) -> Result<Replica<'a, S>, Error> {
        let mut context = Context::new(Random::new(seed, 0));
        let mut replica = Replica {
            system,
            settings: settings.clone(),
            state: system.start(&mut context),
            known: None,
            context,
            adapting: settings.warmup != Some(0),
            untuned_blocks: 0,
            density_evaluations: 0,
            gradient_evaluations: 0,
            acceptance: (0.0, 0.0),
            divergent: false,
        };
        for _ in 0..STARTS {
            if replica.log_density().is_finite() {
                return Ok(replica);
            }
            let (state, context) = replica.change();
            *state = system.start(context);
        }
        Err(Error::Fatal(
            format!("can't start: the log density is not finite at any of {STARTS} starts").into(),
        ))
    }

    /// The state, and what is needed to propose another.
    pub fn look(&mut self) -> (&S, &mut Context) {
        self.context.beta_was_read.set(false);
        (&self.state, &mut self.context)
    }

    /// The state, to be changed.
    pub fn change(&mut self) -> (&mut S, &mut Context) {
        self.context.beta_was_read.set(false);
        self.known = None;
        (&mut self.state, &mut self.context)
    }

    /// The log density of the state at this replica's temperature.
    pub fn log_density(&mut self) -> f64 {
        self.parts().at(self.context.beta)
    }

    /// Whether a kernel may still tune itself.
    pub fn is_adapting(&self) -> bool {
        self.adapting
    }

    /// Adds a proposal's acceptance probability to those that `accept_stat__`
    /// averages.
    #[inline]
    pub fn note_acceptance(&mut self, probability: f64) {
        self.acceptance = (self.acceptance.0 + probability, self.acceptance.1 + 1.0);
    }

    /// Adds its evaluations to those of a report.
    pub(super) fn count_into(&self, report: &mut Report) {
        report.density_evaluations += self.density_evaluations;
        report.gradient_evaluations += self.gradient_evaluations;
    }

    pub(super) fn state(&self) -> &S {
        &self.state
    }

    pub(super) fn parts(&mut self) -> Parts {
        self.density_evaluations += u64::from(self.known.is_none());
        *self
            .known
            .get_or_insert_with(|| self.system.weigh(&self.state))
    }

    pub(super) fn weigh(&mut self, other: &S) -> Parts {
        self.density_evaluations += 1;
        self.system.weigh(other)
    }

    /// Trades the state for another, whose log density is known.
    pub(super) fn take(&mut self, other: &mut S, parts: Parts) {
        std::mem::swap(&mut self.state, other);
        self.known = Some(parts);
    }

    pub(super) fn swap(&mut self, other: &mut Replica<S>) {
        std::mem::swap(&mut self.state, &mut other.state);
        std::mem::swap(&mut self.known, &mut other.known);
    }

    /// Makes one iteration. If it proposed nothing that could be refused, its
    /// acceptance is 1.
    pub(super) fn iterate(&mut self, kernel: &mut impl Kernel<S>) -> Result<Transition, Error> {
        self.acceptance = (0.0, 0.0);
        self.divergent = false;
        kernel.step(self)?;
        let (total, count) = self.acceptance;
        let log_density = self.log_density();
        if !log_density.is_finite() {
            return Err(Error::Fatal(
                "the kernel moved to a state whose log density is not finite; check its conditionals".into(),
            ));
        }
        let acceptance = if count > 0.0 { total / count } else { 1.0 };
        Ok(Transition {
            log_density,
            acceptance,
            divergent: self.divergent,
            ..Transition::default()
        })
    }
}

/// What a kernel keeps for the current site, made when the site is first met.
pub(super) fn of_site<'a, T: Default>(kept: &'a mut Vec<T>, context: &Context) -> &'a mut T {
    kept.resize_with(kept.len().max(context.site + 1), T::default);
    &mut kept[context.site]
}
