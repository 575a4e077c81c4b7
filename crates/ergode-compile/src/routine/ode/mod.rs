//! Ordinary and implicit differential equations, with forward sensitivities
//! under error control.
//!
//! The steppers are written here because the systems are mostly of one to ten
//! states: a right-hand side takes a few nanoseconds, so the time goes to
//! whatever surrounds it. They allocate nothing, read slopes and Jacobians
//! where the compiled code leaves them, and are specialised by size.
//!
//! No step passes a time at which the system [switches](super::switches). Nor
//! does one pass an output time unless the system's slope there is the one that
//! the step implies.

mod bdf;
mod dormand_prince;
mod outputs;
mod point;
#[cfg(test)]
mod tests;
mod thresholds;
mod together;

use std::borrow::Cow;

use super::callback::Callback;
use super::switches::{Switch, SwitchSearch};
use super::{Backward, Routine, require_finite};
use crate::fault::{Fault, Outcome, Severity};
use outputs::Outputs;
use point::{LANES, Lanes, Point, Sizes};
pub use together::Together;

/// A solution at given times. The inputs are the initial state, the arguments,
/// the initial time, the times and any initial rates; the output is `times` x
/// `states`, and is not empty.
#[derive(Clone)]
pub struct Ode {
    /// Gives the slopes, or the residuals of implicit equations if it takes
    /// rates. Those must be stiff.
    pub system: Callback,
    /// Chooses backward differentiation formulas over Dormand and Prince's
    /// method.
    pub stiff: bool,
    pub states: usize,
    pub arguments: usize,
    pub times: usize,
    pub relative_tolerance: f64,
    pub absolute_tolerance: f64,
    /// The most steps from one output time to the next.
    pub max_steps: u64,
    /// Whether `backward` may be called.
    pub sensitivities: bool,
    /// Whether `backward` may be called for the initial state or the initial
    /// time.
    pub state_varies: bool,
}

impl Ode {
    /// The sensitivities are to the arguments, then to the initial state.
    fn directions(&self) -> usize {
        let all = self.arguments + if self.state_varies { self.states } else { 0 };
        if self.sensitivities { all } else { 0 }
    }

    fn sizes<const N: usize>(&self) -> Sizes<N> {
        Sizes::new(self.system.layout, self.directions())
    }

    /// The error that is allowed in a number of some size.
    #[inline(always)]
    fn tolerance(&self, size: f64) -> f64 {
        self.absolute_tolerance + self.relative_tolerance * size
    }

    /// The length of the sensitivities at all the times, which come first in
    /// the scratch space.
    fn kept(&self) -> usize {
        self.times * self.sizes::<0>().tangents() * LANES
    }

    fn solve<const N: usize>(
        &self,
        inputs: &[&[f64]],
        output: &mut [f64],
        scratch: &mut [f64],
    ) -> Result<(), SolverFailure> {
        let (kept, work) = scratch.split_at_mut(self.kept());
        let problem = InitialValueProblem {
            ode: self,
            sizes: self.sizes::<N>(),
            state: inputs[0],
            arguments: inputs[1],
            start: inputs[2][0],
            span: inputs[3][self.times - 1] - inputs[2][0],
            rates: inputs.get(4).copied().unwrap_or_default(),
        };
        let outputs = Outputs::new(inputs[3], output, kept.as_chunks_mut().0, self.max_steps);
        let work = Space::new(work);
        if self.stiff {
            bdf::solve(problem, outputs, work)
        } else {
            dormand_prince::solve(problem, outputs, work)
        }
    }
}

/// Stan's conditions on the inputs.
fn check(inputs: &[&[f64]]) -> Outcome<()> {
    let names = [
        "an ODE's initial state",
        "an ODE's arguments",
        "an ODE's initial time",
        "an ODE's times",
        "a DAE's initial derivative",
    ];
    names
        .into_iter()
        .zip(inputs)
        .try_for_each(|(name, input)| require_finite(name, input))?;
    let start = inputs[2][0];
    let times = inputs[3];
    let message = if let Some(pair) = times.windows(2).find(|pair| pair[1] < pair[0]) {
        format!(
            "an ODE's times must be sorted, but {} comes after {}",
            pair[1], pair[0]
        )
    } else if times[0] <= start {
        format!(
            "an ODE's initial time is {start}, but must be less than its first output time, {}",
            times[0]
        )
    } else {
        return Ok(());
    };
    Err(Severity::Reject.fault(message))
}

impl Routine for Ode {
    fn outputs(&self) -> usize {
        self.times * self.states
    }

    fn scratch(&self) -> usize {
        let work = if self.stiff {
            bdf::space(self)
        } else {
            dormand_prince::space(self)
        };
        self.kept() + work + LANES
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        check(inputs)?;
        let solve = match self.states {
            _ if self.system.layout.rates > 0 => Ode::solve::<0>,
            1 => Ode::solve::<1>,
            2 => Ode::solve::<2>,
            3 => Ode::solve::<3>,
            4 => Ode::solve::<4>,
            _ => Ode::solve::<0>,
        };
        solve(self, inputs, output, scratch).map_err(|failure| match failure {
            SolverFailure::InSystem(fault) => fault,
            SolverFailure::TooManySteps(time) => Severity::Reject.fault(format!(
                "the ODE solver did not reach the output time {time} within {} steps",
                self.max_steps
            )),
            SolverFailure::Hopeless { time, needed } => Severity::Reject.fault(format!(
                "the ODE solver would need about {needed:.0e} steps to reach the output time {time:e}, but its limit is {}",
                self.max_steps
            )),
            SolverFailure::Stuck(time) => Severity::Reject.fault(format!(
                "the ODE solver's step shrank to nothing at time {time}; the solution may not be finite there"
            )),
        })
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        // The times of implicit equations are data, and their initial rates
        // follow from the rest.
        if input > 1 && self.system.layout.rates > 0 || adjoint.is_empty() {
            return;
        }
        assert!(
            self.sensitivities && (self.state_varies || input % 2 == 1),
            "the sensitivities were not kept"
        );
        let Backward {
            inputs,
            output,
            output_adjoint,
            scratch,
        } = pass;
        let sizes = self.sizes::<0>();
        let n = self.states;
        let (kept, work) = scratch.split_at_mut(self.kept());
        let kept: &[Lanes] = kept.as_chunks().0;
        let along = |column: usize| -> f64 {
            let at_times = kept
                .chunks_exact(sizes.tangents())
                .zip(output_adjoint.chunks_exact(n));
            let pairs = at_times
                .flat_map(|(tangents, seeds)| tangents[column / LANES * n..].iter().zip(seeds));
            pairs
                .map(|(tangent, seed)| tangent[column % LANES] * seed)
                .sum()
        };
        // The solver has passed through these points, so a failed check there
        // changes nothing.
        let mut point = Point::new(self, sizes, inputs[1], &mut Space::new(work));
        let mut slope_at = |time: f64, state: &[f64], weight: &dyn Fn(usize) -> f64| -> f64 {
            point.state_mut().copy_from_slice(state);
            point.evaluate(time, false).ok();
            point
                .slope()
                .iter()
                .enumerate()
                .map(|(i, slope)| slope * weight(i))
                .sum()
        };
        for (index, sum) in adjoint.iter_mut().enumerate() {
            *sum += match input {
                0 => along(self.arguments + index),
                1 => along(index),
                // Starting later is starting from further back along the
                // solution.
                2 => -slope_at(inputs[2][0], inputs[0], &|i| along(self.arguments + i)),
                _ => slope_at(inputs[3][index], &output[index * n..][..n], &|i| {
                    output_adjoint[index * n + i]
                }),
            };
        }
    }
}

/// Why a solver stopped, and at what time.
enum SolverFailure {
    InSystem(Box<Fault>),
    TooManySteps(f64),
    Hopeless { time: f64, needed: f64 },
    Stuck(f64),
}

trait Stepper<'a, const N: usize> {
    fn time(&self) -> f64;

    /// The length of the next step, if nothing cuts it short.
    fn step(&self) -> f64;

    /// A workspace that has the present time and state.
    fn present(&mut self) -> &mut Point<'a, N>;

    /// Takes one step, no further than `stop`, and writes the outputs that it
    /// passes.
    fn advance(
        &mut self,
        stop: f64,
        outputs: &mut Outputs<'_>,
        thresholds: Option<&mut SwitchSearch<'_>>,
    ) -> Result<(), SolverFailure>;

    /// Writes the present values for the outputs up to a time that is all but
    /// the present one.
    fn write(&self, until: f64, outputs: &mut Outputs<'_>);

    /// Goes over a jump that it has reached, and starts afresh.
    fn cross(&mut self, switch: &Switch, outputs: &Outputs<'_>) -> Result<(), SolverFailure>;
}

/// Steps from switch to switch until every output is written.
#[inline(always)]
fn integrate<'a, const N: usize>(
    system: &Callback,
    stepper: &mut impl Stepper<'a, N>,
    mut outputs: Outputs<'_>,
) -> Result<(), SolverFailure> {
    /// A smooth mark this small a part of a step ahead is as good as reached.
    const REACHED: f64 = 1e-9;
    let mut searched = stepper.time();
    'pieces: loop {
        stepper.write(stepper.time(), &mut outputs);
        let Some(&end) = outputs.times.last() else {
            return Ok(());
        };
        searched = searched.max(stepper.time());
        let workspace = stepper.present().at(searched);
        let switches = system
            .switches(workspace)
            .map_err(SolverFailure::InSystem)?;
        let switch = switches
            .search(workspace)
            .and_then(|mut search| search.first(searched, outputs.times));
        let mut thresholds = switches.search_thresholds(workspace);
        // Any step may take an interpreted system to another branch, which has
        // other switches.
        let is_provisional = matches!(switches, Cow::Owned(_)) && switches.branches_on_state;
        let stop = match &switch {
            None => end,
            Some(switch) if switch.is_jump => switch.before,
            Some(switch) if switch.after - stepper.time() > REACHED * stepper.step() => {
                switch.after
            }
            Some(_) => stepper.time(),
        };
        while stepper.time() < stop {
            outputs.count_step(stepper.time())?;
            stepper.advance(stop, &mut outputs, thresholds.as_mut())?;
            if is_provisional && stepper.time() < stop {
                continue 'pieces;
            }
        }
        if let Some(switch) = switch.filter(|_| !outputs.times.is_empty()) {
            outputs.count_step(stepper.time())?;
            searched = switch.after;
            if switch.is_jump {
                stepper.write(switch.since, &mut outputs);
                stepper.cross(&switch, &outputs)?;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct InitialValueProblem<'a, const N: usize> {
    ode: &'a Ode,
    sizes: Sizes<N>,
    state: &'a [f64],
    arguments: &'a [f64],
    start: f64,
    /// From there to the last output time.
    span: f64,
    rates: &'a [f64],
}

impl<const N: usize> InitialValueProblem<'_, N> {
    /// Sets zeroed sensitivities to their initial values.
    fn seed(&self, tangents: &mut [Lanes]) {
        if self.ode.sensitivities && self.ode.state_varies {
            for (i, column) in (self.ode.arguments..).take(self.ode.states).enumerate() {
                tangents[column / LANES * self.ode.states + i][column % LANES] = 1.0;
            }
        }
    }
}

/// Scratch space, handed out zeroed in aligned pieces.
struct Space<'a>(&'a mut [Lanes]);

impl<'a> Space<'a> {
    /// Up to `LANES` doubles go to alignment.
    fn new(scratch: &'a mut [f64]) -> Self {
        let skipped = scratch.as_ptr().align_offset(size_of::<Lanes>()).min(LANES);
        Space(scratch[skipped..].as_chunks_mut().0)
    }

    #[inline(always)]
    fn lanes(&mut self, len: usize) -> &'a mut [Lanes] {
        let piece = self
            .0
            .split_off_mut(..len)
            .expect("a stepper declares the space that it takes");
        piece.fill([0.0; LANES]);
        piece
    }

    #[inline(always)]
    fn doubles(&mut self, len: usize) -> &'a mut [f64] {
        &mut self.lanes(len.div_ceil(LANES)).as_flattened_mut()[..len]
    }
}

/// `error^(-1 / degree)`, by libm so that the steps are the same on every
/// system.
fn step_factor(error: f64, degree: f64) -> f64 {
    libm::exp(libm::log(error) / -degree)
}
