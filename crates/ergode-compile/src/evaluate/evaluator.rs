//! Evaluating a model at points.

use std::sync::Arc;

use super::Compiled;
use super::points::Points;
use super::versions::Dispatcher;
use crate::executable::copy;
use crate::fault::{Error, Severity};
use crate::graph::Purpose;
use crate::scalar::stream_offset;
use crate::tape::Tape;

/// One thread's handle on a model.
///
/// The interpreter recurses as deeply as the program does, so give the thread a
/// stack of 64 MiB if the program may recurse thousands of calls deep.
pub struct Evaluator {
    compiled: Arc<Compiled>,
    native: bool,
    helpers: usize,
    density: Option<Dispatcher>,
    value: Option<Dispatcher>,
    draws: Option<Dispatcher>,
    points: Option<Points>,
}

impl Evaluator {
    pub(crate) fn new(compiled: Arc<Compiled>, native: bool) -> Evaluator {
        Evaluator {
            compiled,
            native,
            helpers: 0,
            density: None,
            value: None,
            draws: None,
            points: None,
        }
    }

    /// Lets it share long loops and calls among this many threads, its own included. The
    /// results stay the same.
    pub fn use_threads(&mut self, threads: usize) {
        self.helpers = threads.saturating_sub(1);
        self.density = None;
        self.value = None;
    }

    /// The log density at an unconstrained point, with the Jacobian and without
    /// the constants that `~` drops. It is `-inf` where the point is rejected,
    /// and the gradient then means nothing.
    ///
    /// # Errors
    /// A fault in the program, such as an index out of range.
    #[inline]
    pub fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, Error> {
        assert_eq!(gradient.len(), point.len(), "one value for each dimension");
        self.evaluate(point, Some(gradient))
    }

    /// The same log density, by code that computes no gradient.
    ///
    /// # Errors
    /// A fault in the program, such as an index out of range.
    #[inline]
    pub fn log_density(&mut self, point: &[f64]) -> Result<f64, Error> {
        self.evaluate(point, None)
    }

    /// How many points [`Evaluator::log_density_gradients`] takes. It is 1 unless
    /// that is much quicker than taking them one by one. The first call may compile.
    pub fn lanes(&mut self) -> usize {
        if self.native && self.points.is_none() {
            self.points = self.compiled.across_points().map(Points::new);
        }
        self.points.as_ref().map_or(1, Points::lanes)
    }

    /// The log densities of up to that many points, with their gradients. It leaves
    /// out any that need more care, such as those that are rejected.
    pub fn log_density_gradients(
        &mut self,
        points: &[&[f64]],
        gradients: &mut [Vec<f64>],
    ) -> Vec<Option<f64>> {
        assert!(points.len() <= self.lanes(), "a lane for each point");
        assert_eq!(points.len(), gradients.len(), "a gradient for each point");
        match &mut self.points {
            Some(code) => code.evaluate(points, gradients),
            None => vec![None; points.len()],
        }
    }

    /// The log density, and its gradient if there is room for it, unless that
    /// takes the interpreter. So it needs little stack.
    #[inline(always)]
    pub fn natively(&mut self, point: &[f64], gradient: Option<&mut [f64]>) -> Option<f64> {
        let compiled = &*self.compiled;
        assert_eq!(
            point.len(),
            compiled.dimension,
            "one value for each dimension"
        );
        let (purpose, dispatcher) = match gradient {
            Some(_) => (Purpose::Density, &mut self.density),
            None => (Purpose::Value, &mut self.value),
        };
        let dispatcher = dispatcher.get_or_insert_with(|| {
            Dispatcher::new(purpose, compiled.first_version(purpose), self.helpers)
        });
        match dispatcher.run(&compiled.instance, point, None) {
            Some((version, workspace)) => {
                let executable = &version.executable;
                if !version.prints.is_empty() {
                    let number = |index: usize| workspace[executable.outputs[index] as usize];
                    version.prints.print(number);
                }
                if let Some(gradient) = gradient {
                    copy(gradient, &workspace[executable.adjoint..][..point.len()]);
                }
                Some(workspace[executable.log_density].max(f64::NEG_INFINITY))
            }
            None => dispatcher.only_rejects().then_some(f64::NEG_INFINITY),
        }
    }

    #[inline(always)]
    fn evaluate(&mut self, point: &[f64], mut gradient: Option<&mut [f64]>) -> Result<f64, Error> {
        if self.native
            && let Some(log_density) = self.natively(point, gradient.as_deref_mut())
        {
            return Ok(log_density);
        }
        self.interpret(point, gradient)
    }

    #[inline(never)]
    fn interpret(&mut self, point: &[f64], gradient: Option<&mut [f64]>) -> Result<f64, Error> {
        let compiled = &*self.compiled;
        assert_eq!(
            point.len(),
            compiled.dimension,
            "one value for each dimension"
        );
        let tape = self.tape();
        let dispatcher = if gradient.is_some() {
            &mut self.density
        } else {
            &mut self.value
        };
        match compiled.instance.interpret(tape, point, gradient) {
            Ok(log_density) => {
                if let Some(dispatcher) = dispatcher {
                    dispatcher.missed(&compiled.instance, point);
                }
                // `max` turns NaN into a rejection.
                Ok(log_density.max(f64::NEG_INFINITY))
            }
            Err(fault) if fault.severity == Severity::Reject => Ok(f64::NEG_INFINITY),
            Err(fault) => Err(compiled.instance.render(&fault)),
        }
    }

    /// How many evaluations compiled code has left to the interpreter, other
    /// than failing ones.
    pub fn misses(&self) -> usize {
        self.density
            .iter()
            .chain(&self.value)
            .map(Dispatcher::misses)
            .sum()
    }

    /// Writes the values of all the model's variables at a point, each with its
    /// first index fastest. Random draws depend only on `key`. If a block
    /// rejects, its columns and the later ones are NaN, and the reason is
    /// returned.
    ///
    /// # Errors
    /// A fault in the program, such as an index out of range.
    pub fn write_draw(
        &mut self,
        point: &[f64],
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<Error>, Error> {
        let compiled = &*self.compiled;
        let seed = stream_offset(!key);
        assert_eq!(
            point.len(),
            compiled.dimension,
            "one value for each dimension"
        );
        let instance = &compiled.instance;
        let tape = self.tape();
        let outcome = if self.native
            && let dispatcher = self.draws.get_or_insert_with(|| {
                Dispatcher::new(Purpose::Draws, compiled.first_version(Purpose::Draws), 0)
            })
            && let Some((version, workspace)) = dispatcher.run(instance, point, Some(seed))
        {
            let outputs = version.executable.outputs.iter();
            let mut numbers = outputs.map(|&slot| workspace[slot as usize]);
            for (column, number) in row.iter_mut().zip(&mut numbers) {
                *column = number;
            }
            if version.deferred.is_empty() {
                return Ok(None);
            }
            let mut machine = instance.machine(tape, seed.into());
            machine.finish_draw(&version.deferred, numbers, row)
        } else {
            instance.interpret_draw(tape, point, seed, row)
        };
        match outcome {
            Ok(()) => Ok(None),
            Err(fault) if fault.severity == Severity::Reject => Ok(Some(instance.render(&fault))),
            Err(fault) => Err(instance.render(&fault)),
        }
    }

    fn tape(&self) -> Tape {
        if self.native {
            Tape::default()
        } else {
            Tape::oracle()
        }
    }
}
