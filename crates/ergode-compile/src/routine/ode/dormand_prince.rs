//! Dormand and Prince's explicit 5(4) pair, with dense output.
//!
//! The first step, the error norm and the step control are those that Stan's
//! `rk45` gets from Boost's odeint. So on a smooth system the two take the same
//! steps, and agree closely even at loose tolerances.

use super::point::{self, LANES, Lanes, Largest, Point, add_scaled};
use super::{
    InitialValueProblem, Ode, Outputs, SolverFailure, Space, Stepper, integrate, step_factor,
    thresholds,
};
use crate::routine::switches::{Crossing, Switch, SwitchSearch};

pub const STAGES: usize = 7;
pub const FIRST_STEP: f64 = 0.1;

pub const NODES: [f64; STAGES] = [0.0, 1.0 / 5.0, 3.0 / 10.0, 4.0 / 5.0, 8.0 / 9.0, 1.0, 1.0];

/// The weights of the earlier slopes in each stage. The last stage is the
/// solution, so its slope is the first of the next step.
pub const TABLEAU: [&[f64]; STAGES] = [
    &[],
    &[1.0 / 5.0],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[
        19372.0 / 6561.0,
        -25360.0 / 2187.0,
        64448.0 / 6561.0,
        -212.0 / 729.0,
    ],
    &[
        9017.0 / 3168.0,
        -355.0 / 33.0,
        46732.0 / 5247.0,
        49.0 / 176.0,
        -5103.0 / 18656.0,
    ],
    &[
        35.0 / 384.0,
        0.0,
        500.0 / 1113.0,
        125.0 / 192.0,
        -2187.0 / 6784.0,
        11.0 / 84.0,
    ],
];

/// The weights of the fifth order minus those of the fourth.
pub const ERROR: [f64; STAGES] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339200.0,
    22.0 / 525.0,
    -1.0 / 40.0,
];

/// Dense output is the cubic Hermite interpolant plus
/// `x^2 (x - 1)^2 a (b - c x)` times each slope.
const DENSE: [[f64; 3]; STAGES] = [
    [-5.0 / 11282082432.0, 2558722523.0, 31403016.0],
    [0.0; 3],
    [100.0 / 32700410799.0, 882725551.0, 15701508.0],
    [-25.0 / 1880347072.0, 443332067.0, 31403016.0],
    [32805.0 / 199316789632.0, 23143187.0, 3489224.0],
    [-55.0 / 822651844.0, 29972135.0, 7076736.0],
    [10.0 / 29380423.0, 7414447.0, 829305.0],
];

pub fn space(ode: &Ode) -> usize {
    let tangents = ode.sizes::<0>().tangents();
    2 * point::space(ode) + (ROWS * (ode.states + tangents) + tangents) * LANES
}

/// Unknowns side by side: their slopes at each stage, then their values when
/// the step starts.
type Stages = [Lanes; ROWS];
const ROWS: usize = STAGES + 1;
const VALUE: usize = STAGES;

struct DormandPrince<'a, const N: usize> {
    problem: InitialValueProblem<'a, N>,
    time: f64,
    step: f64,
    /// Each state fills the lanes of its entry.
    states: &'a mut [Stages],
    tangents: &'a mut [Stages],
    /// The state and the sensitivities at the latest stage.
    point: Point<'a, N>,
    latest: &'a mut [Lanes],
    /// For looking at the system at output times, unless nothing can hide
    /// there.
    probe: Option<Point<'a, N>>,
}

pub fn solve<'a, const N: usize>(
    problem: InitialValueProblem<'a, N>,
    outputs: Outputs<'_>,
    mut memory: Space<'a>,
) -> Result<(), SolverFailure> {
    let InitialValueProblem {
        ode, sizes, start, ..
    } = problem;
    let mut stepper = DormandPrince {
        problem,
        time: start,
        step: FIRST_STEP,
        states: memory.lanes(ROWS * sizes.states()).as_chunks_mut().0,
        tangents: memory.lanes(ROWS * sizes.tangents()).as_chunks_mut().0,
        point: Point::new(ode, sizes, problem.arguments, &mut memory),
        latest: memory.lanes(sizes.tangents()),
        probe: (!ode.system.is_rational())
            .then(|| Point::new(ode, sizes, problem.arguments, &mut memory)),
    };
    stepper.point.state_mut().copy_from_slice(problem.state);
    problem.seed(stepper.latest);
    stepper.start()?;
    integrate(&ode.system, &mut stepper, outputs)
}

impl<'a, const N: usize> Stepper<'a, N> for DormandPrince<'a, N> {
    fn time(&self) -> f64 {
        self.time
    }

    fn step(&self) -> f64 {
        self.step
    }

    fn present(&mut self) -> &mut Point<'a, N> {
        &mut self.point
    }

    #[inline(always)]
    fn advance(
        &mut self,
        stop: f64,
        outputs: &mut Outputs<'_>,
        mut thresholds: Option<&mut SwitchSearch<'_>>,
    ) -> Result<(), SolverFailure> {
        let time = self.time;
        let mut limit = stop;
        let mut crossings = Vec::new();
        let (step, reached, error) = loop {
            let reached = limit.min(time + self.step);
            let step = reached - time;
            if reached == time {
                return Err(SolverFailure::Stuck(time));
            }
            self.attempt(step, reached)?;
            let error = self.error(step);
            if error > 1.0 {
                // The time may have rounded the step up, and would again.
                self.step = step.min(self.step) * (0.9 * step_factor(error, 3.0)).max(0.2);
                continue;
            }
            if let Some(search) = &mut thresholds {
                let path = |at: f64, state: &mut [f64]| {
                    self.interpolate((at - time) / step, step, state, &mut []);
                };
                crossings = search.crossings(time, reached, &path);
            }
            match self.surprise(
                step,
                thresholds::probes(outputs, &crossings, [time, reached]),
            ) {
                Some(surprise) => limit = surprise,
                None => break (step, reached, error),
            }
        };
        while let Some((due, state, tangents)) = outputs.due(reached, self.problem.sizes) {
            self.interpolate((due - time) / step, step, state, tangents);
        }
        self.accept();
        self.time = reached;
        if !crossings.is_empty() && !self.latest.is_empty() {
            self.cross_thresholds(&crossings)?;
        }
        if error < 0.5 {
            self.step = self
                .step
                .max(step * (0.9 * step_factor(error.max(1.0 / 3125.0), 5.0)));
        }
        Ok(())
    }

    fn write(&self, until: f64, outputs: &mut Outputs<'_>) {
        while let Some((_, state, tangents)) = outputs.due(until, self.problem.sizes) {
            state.copy_from_slice(self.point.state());
            tangents.copy_from_slice(self.latest);
        }
    }

    fn cross(&mut self, switch: &Switch, _: &Outputs<'_>) -> Result<(), SolverFailure> {
        self.point.cross(switch, self.latest)?;
        self.time = switch.after;
        self.start()
    }
}

/// The weights of the slopes in the solution a fraction `x` of the way through
/// a step.
#[inline(always)]
pub fn dense_weights(x: f64) -> [f64; STAGES] {
    let mut weights = DENSE.map(|[a, b, c]| (x * (x - 1.0)).powi(2) * a * (b - c * x));
    for (weight, whole) in weights.iter_mut().zip(TABLEAU[STAGES - 1]) {
        *weight += x * x * (3.0 - 2.0 * x) * whole;
    }
    weights[0] += x * (x - 1.0) * (x - 1.0);
    weights[STAGES - 1] += x * x * (x - 1.0);
    weights
}

/// Their derivatives by `x`.
#[inline(always)]
fn dense_slope_weights(x: f64) -> [f64; STAGES] {
    let bump = x * (x - 1.0);
    let bump_slope = 2.0 * x - 1.0;
    let mut weights = DENSE.map(|[a, b, c]| a * bump * (2.0 * bump_slope * (b - c * x) - bump * c));
    for (weight, whole) in weights.iter_mut().zip(TABLEAU[STAGES - 1]) {
        *weight -= 6.0 * bump * whole;
    }
    weights[0] += (x - 1.0) * (3.0 * x - 1.0);
    weights[STAGES - 1] += x * (3.0 * x - 2.0);
    weights
}

/// Adds the weighted slopes to `sum`. The latest comes last, as it is the one
/// that is waited for.
#[inline(always)]
fn add_slopes(mut sum: Lanes, step: f64, weights: &[f64], entry: &Stages) -> Lanes {
    for stage in 0..weights.len() {
        if weights[stage] != 0.0 {
            sum = add_scaled(sum, step * weights[stage], entry[stage]);
        }
    }
    sum
}

#[inline(always)]
fn advance(entry: &Stages, step: f64, weights: &[f64]) -> Lanes {
    add_slopes(entry[VALUE], step, weights, entry)
}

impl<const N: usize> DormandPrince<'_, N> {
    /// Starts from the state and the sensitivities of the latest stage.
    fn start(&mut self) -> Result<(), SolverFailure> {
        self.accept();
        self.stage::<0>(self.time, 0.0)
    }

    #[cold]
    fn cross_thresholds(&mut self, crossings: &[Crossing]) -> Result<(), SolverFailure> {
        let probe = self
            .probe
            .as_mut()
            .expect("a system with thresholds is not rational");
        let mut has_jumped = false;
        for crossing in crossings {
            has_jumped |= thresholds::cross(self.problem, crossing, probe, self.latest)?;
        }
        if has_jumped { self.start() } else { Ok(()) }
    }

    #[inline(always)]
    fn attempt(&mut self, step: f64, end: f64) -> Result<(), SolverFailure> {
        self.stage::<1>(self.time + NODES[1] * step, step)?;
        self.stage::<2>(self.time + NODES[2] * step, step)?;
        self.stage::<3>(self.time + NODES[3] * step, step)?;
        self.stage::<4>(self.time + NODES[4] * step, step)?;
        self.stage::<5>(end, step)?;
        self.stage::<6>(end, step)
    }

    /// One of some times within the step at which the system's slope is not
    /// that of the dense output.
    #[inline(always)]
    fn surprise(&mut self, step: f64, mut probes: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
        let probe = self.probe.as_mut()?;
        let found = probes.find(|&(time, allowed)| {
            let x = (time - self.time) / step;
            let weights = dense_weights(x);
            let slope_weights = dense_slope_weights(x);
            for (value, entry) in probe.state_mut().iter_mut().zip(&*self.states) {
                *value = advance(entry, step, &weights)[0];
            }
            let agrees = |(&slope, entry): (&f64, &Stages)| {
                let defect = add_slopes([-step * slope; LANES], step, &slope_weights, entry)[0];
                let size = entry[VALUE][0].abs() + step * entry[0][0].abs();
                defect.abs() <= allowed * self.problem.ode.tolerance(size)
            };
            probe.evaluate(time, false).is_err()
                || !probe.slope().iter().zip(&*self.states).all(agrees)
        });
        found.map(|(time, _)| time)
    }

    #[inline(always)]
    fn stage<const S: usize>(&mut self, time: f64, step: f64) -> Result<(), SolverFailure> {
        let n = self.problem.sizes.states();
        let groups = self.problem.sizes.groups;
        let entries = &mut self.states[..n];
        for (value, entry) in self.point.state_mut().iter_mut().zip(&*entries) {
            *value = advance(entry, step, TABLEAU[S])[0];
        }
        self.point.evaluate(time, groups > 0)?;
        for (entry, &slope) in entries.iter_mut().zip(self.point.slope()) {
            entry[S] = [slope; LANES];
        }
        for group in 0..groups {
            let entries = &mut self.tangents[group * n..][..n];
            let latest = &mut self.latest[group * n..][..n];
            for (value, entry) in latest.iter_mut().zip(&*entries) {
                *value = advance(entry, step, TABLEAU[S]);
            }
            self.point
                .tangent_slopes(group, latest, |i, slope| entries[i][S] = slope);
        }
        Ok(())
    }

    /// Makes the latest stage the start of the next step.
    #[inline(always)]
    fn accept(&mut self) {
        for (entry, &value) in self.states.iter_mut().zip(self.point.state()) {
            entry[0] = entry[STAGES - 1];
            entry[VALUE] = [value; LANES];
        }
        for (entry, &value) in self.tangents.iter_mut().zip(&*self.latest) {
            entry[0] = entry[STAGES - 1];
            entry[VALUE] = value;
        }
    }

    /// The largest ratio of an estimated error to its tolerance.
    #[inline(always)]
    fn error(&self, step: f64) -> f64 {
        let mut largest = Largest::default();
        for entry in &self.states[..self.problem.sizes.states()] {
            largest.include(self.error_ratios(entry, step));
        }
        for entry in &*self.tangents {
            largest.include(self.error_ratios(entry, step));
        }
        largest.get()
    }

    #[inline(always)]
    fn error_ratios(&self, entry: &Stages, step: f64) -> Lanes {
        let mut ratios = add_slopes([0.0; LANES], step, &ERROR, entry);
        for (lane, ratio) in ratios.iter_mut().enumerate() {
            *ratio /= self
                .problem
                .ode
                .tolerance(entry[VALUE][lane].abs() + step * entry[0][lane].abs());
        }
        ratios
    }

    /// The solution a fraction `x` of the way through the step.
    #[inline(always)]
    fn interpolate(&self, x: f64, step: f64, state: &mut [f64], tangents: &mut [Lanes]) {
        let weights = dense_weights(x);
        for (value, entry) in state.iter_mut().zip(&*self.states) {
            *value = advance(entry, step, &weights)[0];
        }
        for (value, entry) in tangents.iter_mut().zip(&*self.tangents) {
            *value = advance(entry, step, &weights);
        }
    }
}
