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
use ergode_sample::{Auto, Chain, Error, Event, Plan, Walk};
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
    auto: Auto,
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

    fn chain(&mut self) -> &mut Chain {
        self.auto
            .driven()
            .expect("a burst is made only for a chain that can be driven")
    }

    /// Answers the chain, and returns whether the loop is to go on, at `next`.
    pub fn tell(&mut self, log_density: f64, gradient: &[f64], next: &mut [f64]) -> bool {
        self.evaluations += 1;
        self.chain()
            .ask()
            .1
            .into_iter()
            .for_each(|slot| slot.copy_from_slice(gradient));
        let is_over = match self
            .chain()
            .tell(log_density)
            .map(|event| self.auto.observe(event))
        {
            // Python has a say in each random start.
            Ok(Event::Pending) => self.chain().start().is_some() || self.auto.is_waiting(),
            Ok(event) => {
                self.events.push_back(event);
                if event != Event::Warmup {
                    self.points.extend(
                        self.auto
                            .driven()
                            .into_iter()
                            .flat_map(|chain| chain.position()),
                    );
                }
                self.auto.is_waiting()
                    || self.points.len() == self.batch * next.len()
                    || self.evaluations >= self.deadline
            }
            Err(error) => {
                self.error = Some(error);
                true
            }
        };
        next.copy_from_slice(self.chain().ask().0);
        !is_over && !self.stop.load(Relaxed)
    }
}

struct Looped<'a> {
    target: &'a FunctionTarget,
    loops: &'a Loops,
    burst: Burst<'a>,
    /// The variables of the burst's draws, and how many of those the runner has
    /// heard of.
    values: Vec<f64>,
    heard: usize,
    settings: Settings,
    /// The ordinary walk that has taken over for good, if one has.
    successor: Option<Box<dyn Walk + 'a>>,
}

impl<'a> Looped<'a> {
    /// The chain that the target's own walk would have, if that is all that the
    /// walk would have.
    fn chain(target: &FunctionTarget, settings: &Settings, index: usize) -> Option<Auto> {
        let is_plain = matches!(
            settings.method,
            Method::Auto | Method::Nuts | Method::Hmc | Method::Mala
        );
        let chain = || Chain::new(settings, index, target.dimension(), target.cost()).ok();
        (is_plain && target.integers().is_empty())
            .then(chain)?
            .map(|chain| Auto::new(chain, settings))
    }

    fn new(
        LoopedTarget(target, loops): &'a LoopedTarget,
        settings: &Settings,
        auto: Auto,
        stop: &'a AtomicBool,
    ) -> Self {
        let burst = Burst {
            auto,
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
            settings: settings.clone(),
            successor: None,
        }
    }

    fn ordinary_walk(&self) -> Result<Box<dyn Walk + 'a>, Error> {
        self.target
            .resume(&self.settings, self.burst.auto.clone(), self.burst.stop)
    }

    /// Has an ordinary walk make a round of the search, or else take over.
    fn hand_over(&mut self) -> Result<Event, Error> {
        let mut walk = self.ordinary_walk()?;
        let event = walk.advance()?;
        match walk.waiting() {
            Some(auto) => {
                self.burst.auto = auto.clone();
                let mut report = Report::default();
                walk.report(&mut report);
                self.burst.evaluations += report.gradient_evaluations;
            }
            None => self.successor = Some(walk),
        }
        Ok(event)
    }

    fn run(&mut self) -> Result<(), Error> {
        let Looped {
            target,
            loops,
            burst,
            values,
            heard,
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
        *heard = 0;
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
    fn wrapped(&mut self) -> Option<&mut dyn Walk> {
        None
    }

    fn advance(&mut self) -> Result<Event, Error> {
        if let Some(walk) = &mut self.successor {
            return walk.advance();
        }
        if self.burst.events.is_empty() {
            if self.burst.auto.driven().is_none() {
                return self.hand_over();
            }
            self.run()?;
        }
        let event = self.burst.events.pop_front().unwrap_or(Event::Pending);
        self.heard += usize::from(matches!(event, Event::Draw(_)));
        Ok(event)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        if let Some(walk) = &mut self.successor {
            return walk.write_draw(key, row);
        }
        self.target
            .functions
            .layout
            .arrange(&self.values[(self.heard - 1) * row.len()..], row);
        Ok(None)
    }

    fn report(&mut self, report: &mut Report) {
        match &mut self.successor {
            Some(walk) => walk.report(report),
            None => self
                .ordinary_walk()
                .into_iter()
                .for_each(|mut walk| walk.report(report)),
        }
        report.gradient_evaluations += self.burst.evaluations;
    }

    fn waiting(&mut self) -> Option<&mut Auto> {
        (self.burst.events.is_empty() && self.burst.auto.is_waiting())
            .then_some(&mut self.burst.auto)
    }
}

/// A target whose chains are looped wherever the method allows.
pub struct LoopedTarget(pub FunctionTarget, pub Arc<Loops>);

impl Source for LoopedTarget {
    fn wrapped(&self, _: usize) -> Option<&dyn Source> {
        Some(&self.0)
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.0.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        match Looped::chain(&self.0, settings, index) {
            Some(chain) => self.resume(settings, chain, stop),
            None => self.0.walk(settings, index, stop),
        }
    }

    fn resume<'a>(
        &'a self,
        settings: &Settings,
        chain: Auto,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        Ok(Box::new(Looped::new(self, settings, chain, stop)))
    }
}
