//! Chains that are driven from inside a loop that JAX has compiled.
//!
//! A call from Python into JAX takes tens of microseconds, which is many times
//! a small model's gradient. So the roles are turned round: one call runs a
//! loop that computes a gradient and trades it with the chain for the next
//! point. It makes a burst of iterations, which the runner is then given one by
//! one.
//!
//! The search for modes and the moves between them ask for one point at a time,
//! so those go by ordinary calls.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ergode::{Method, Report, Settings, Source, Target, TargetError};
use ergode_sample::{AnyTarget, Chain, Error, Event, Origin, Plan, State, Walk};
use pyo3::prelude::*;

use crate::convert::{array, fill};
use crate::target::FunctionTarget;

/// A burst ends with the iteration that takes it past this many counted
/// nanoseconds, so that progress shows.
const LONGEST_BURST: f64 = 5e7;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Loops {
    /// `run(address, point)` answers the [`Burst`] at that address until it has
    /// had enough.
    run: Py<PyAny>,
    /// Gives the variables of up to `batch` points, one after another.
    constrain: Py<PyAny>,
    batch: usize,
}

/// A chain, and what it has done that the runner hasn't heard of.
pub struct Burst<'a> {
    /// The target's ordinary walk, whose state the loop advances.
    walk: Box<dyn Walk + 'a>,
    dimension: usize,
    stop: &'a AtomicBool,
    events: VecDeque<Event>,
    /// The points of the draws among them, and the most that there may be.
    points: Vec<f64>,
    batch: usize,
    error: Option<Error>,
    evaluations: u64,
    /// The count of evaluations past which it is to end.
    deadline: u64,
}

impl Burst<'_> {
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    fn state(&mut self) -> &mut State {
        self.walk.state().expect("a target's walk has a state")
    }

    fn chain(&mut self) -> &mut Chain {
        self.state()
            .asking()
            .expect("a burst is made only for a chain that asks")
    }

    /// Answers the chain, and returns whether the loop is to go on, at `next`.
    pub fn tell(&mut self, log_density: f64, gradient: &[f64], next: &mut [f64]) -> bool {
        self.evaluations += 1;
        if let (_, Some(room)) = self.chain().ask() {
            room.copy_from_slice(gradient);
        }
        let is_over = match self.state().tell(log_density) {
            // Python has a say in each random start.
            Ok(Event::Pending) => self.chain().start().is_some(),
            Ok(event) => {
                self.events.push_back(event);
                if event != Event::Warmup {
                    next.copy_from_slice(self.chain().position());
                    self.points.extend_from_slice(next);
                }
                self.points.len() == self.batch * next.len() || self.evaluations >= self.deadline
            }
            Err(error) => {
                self.error = Some(error);
                true
            }
        };
        next.copy_from_slice(self.chain().ask().0);
        !(is_over || self.state().is_waiting() || self.stop.load(Relaxed))
    }
}

struct Looped<'a> {
    target: &'a FunctionTarget,
    loops: &'a Loops,
    burst: Burst<'a>,
    /// The variables of the burst's draws, and how many of those the runner has
    /// heard of. That is none if the latest event came from the ordinary walk.
    values: Vec<f64>,
    heard: usize,
}

impl<'a> Looped<'a> {
    fn new(
        LoopedTarget(target, loops): &'a LoopedTarget,
        walk: Box<dyn Walk + 'a>,
        stop: &'a AtomicBool,
    ) -> Self {
        let burst = Burst {
            walk,
            dimension: target.dimension(),
            stop,
            events: VecDeque::new(),
            points: Vec::new(),
            batch: loops.batch,
            error: None,
            evaluations: 0,
            deadline: 0,
        };
        Looped {
            target,
            loops,
            burst,
            values: Vec::new(),
            heard: 0,
        }
    }

    fn run(&mut self) -> Result<(), Error> {
        let Looped {
            target,
            loops,
            burst,
            values,
            ..
        } = self;
        burst
            .chain()
            .start()
            .map_or(Ok(()), |point| target.initialise(point))?;
        burst.deadline = burst
            .evaluations
            .saturating_add((LONGEST_BURST / target.cost()) as u64);
        burst.points.clear();
        let called = Python::attach(|py| {
            let point = array(py, burst.chain().ask().0);
            loops.run.call1(py, (&raw mut *burst as usize, point))?;
            values.resize(
                burst.points.len() / burst.dimension() * target.functions.layout.width(),
                0.0,
            );
            if values.is_empty() {
                return Ok(());
            }
            fill(
                &loops
                    .constrain
                    .bind(py)
                    .call1((array(py, &burst.points),))?,
                values,
                "the variables",
            )
        });
        called.map_err(TargetError::from)?;
        if let Some(Error::Initialisation { point, reason, .. }) = &mut burst.error {
            *reason = target.explain(point);
        }
        burst.error.take().map_or(Ok(()), Err)
    }
}

impl Walk for Looped<'_> {
    fn advance(&mut self) -> Result<Event, Error> {
        if self.burst.events.is_empty() {
            self.heard = 0;
            if self.burst.state().asking().is_none() {
                return self.burst.walk.advance();
            }
            self.run()?;
        }
        let event = self.burst.events.pop_front().unwrap_or(Event::Pending);
        if let Event::Draw(_) = event {
            self.heard += 1;
        }
        Ok(event)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        let Some(latest) = self.heard.checked_sub(1) else {
            return self.burst.walk.write_draw(key, row);
        };
        let values = &self.values[latest * row.len()..];
        self.target.functions.layout.arrange(values, row);
        Ok(None)
    }

    fn report(&mut self, report: &mut Report) {
        self.burst.walk.report(report);
        report.gradient_evaluations += self.burst.evaluations;
    }

    /// In the middle of a burst the state is ahead of the latest event.
    fn state(&mut self) -> Option<&mut State> {
        self.burst
            .walk
            .state()
            .filter(|_| self.burst.events.is_empty())
    }

    fn has_learnt(&self) -> bool {
        self.burst.walk.has_learnt()
    }
}

/// A target whose chains are looped wherever the method allows.
pub struct LoopedTarget(pub FunctionTarget, pub Arc<Loops>);

impl Source for LoopedTarget {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.0.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let walk = self.0.walk(settings, index, origin, stop)?;
        let is_plain = matches!(
            settings.method,
            Method::Auto | Method::Nuts | Method::Hmc | Method::Mala
        );
        if is_plain && self.0.integers().is_empty() {
            return Ok(Box::new(Looped::new(self, walk, stop)));
        }
        Ok(walk)
    }

    fn target(&self, _: usize) -> Option<&dyn AnyTarget> {
        Some(&self.0)
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        Target::host(&self.0, stop, work);
    }
}
