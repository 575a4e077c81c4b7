//! Backward differentiation formulas of orders one to five, for stiff systems.
//!
//! The history is a table of backward differences at a constant step, which is
//! resampled when the step changes. With `D_j` the differences and
//! `g_k = 1 + 1/2 + ... + 1/k`, a step of order `k` predicts
//! `p = D_0 + ... + D_k`, and solves
//!
//! ```text
//! d = (h / g_k) f(t + h, p + d) - (g_1 D_1 + ... + g_k D_k) / g_k
//! ```
//!
//! for a correction `d` by Newton's method; the local error is about
//! `d / (k + 1)`. For the sensitivities the equation is linear, so one solve
//! with the exact Jacobian settles them.
//!
//! The equation says that the slope is `(d + past) / c`, where `c = h / g_k`
//! and `past` is the last term. Implicit equations `f(t, y, y') = 0`, of index
//! one at most, are solved by putting that in for `y'`.

use std::array::from_fn;

use smallvec::SmallVec;

use super::point::{self, LANES, Lanes, Largest, Point, add_scaled, add_shifts};
use super::{
    InitialValueProblem, Ode, Outputs, SolverFailure, Space, Stepper, integrate, step_factor,
    thresholds,
};
use crate::routine::dense::lu;
use crate::routine::switches::{Switch, SwitchSearch};

const MAX_ORDER: usize = 5;
/// Two differences beyond the order estimate the errors of this order and the
/// next.
const DIFFERENCES: usize = MAX_ORDER + 3;
const HARMONIC: [f64; MAX_ORDER + 1] = [0.0, 1.0, 3.0 / 2.0, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];
const MAX_ITERATIONS: usize = 4;
/// A shorter step is no help where the constraints of implicit equations have
/// jumped, so those get this many.
const SETTLING_ITERATIONS: usize = 60;
/// Newton's method stops within this fraction of the tolerance.
const CONVERGED: f64 = 0.05;
/// The most steps for which a Jacobian is reused.
const MAX_AGE: u32 = 20;
/// Steps aim at this fraction of the tolerance, as those of Stan's solver
/// (CVODES) do.
const AIM: f64 = 1.0 / 6.0;

/// The vectors here hold the state, padded to whole `Lanes`, and then the
/// sensitivities.
fn length(ode: &Ode) -> usize {
    ode.states.div_ceil(LANES) + ode.sizes::<0>().tangents()
}

pub fn space(ode: &Ode) -> usize {
    let padded = |len: usize| len.next_multiple_of(LANES);
    point::space(ode)
        + (DIFFERENCES + 5) * length(ode) * LANES
        + padded(ode.states.pow(2))
        + 3 * padded(ode.states)
}

struct Bdf<'a, const N: usize> {
    problem: InitialValueProblem<'a, N>,
    point: Point<'a, N>,
    time: f64,
    step: f64,
    order: usize,
    /// The steps taken since the step or the order changed.
    steady: usize,
    /// The differences of each entry lie together.
    history: &'a mut [[Lanes; DIFFERENCES]],
    predicted: &'a mut [Lanes],
    /// The part of the equation that the history gives.
    past: &'a mut [Lanes],
    /// One over the tolerance of each entry.
    weights: &'a mut [Lanes],
    correction: &'a mut [Lanes],
    residual: &'a mut [Lanes],
    update: &'a mut [[f64; 1]],
    newton: Newton<'a>,
}

/// The factors of `I - c df/dy`, with `-df/dy'` in place of `I` for implicit
/// equations.
struct Newton<'a> {
    factors: &'a mut [f64],
    order: &'a mut [f64],
    inverse_diagonal: &'a mut [f64],
    c: f64,
    age: u32,
}

pub fn solve<'a, const N: usize>(
    problem: InitialValueProblem<'a, N>,
    outputs: Outputs<'_>,
    mut memory: Space<'a>,
) -> Result<(), SolverFailure> {
    let ode = problem.ode;
    let n = problem.sizes.states();
    let len = length(problem.ode);
    let mut stepper = Bdf {
        problem,
        point: Point::new(ode, problem.sizes, problem.arguments, &mut memory),
        time: problem.start,
        step: 1.0,
        order: 1,
        steady: 0,
        history: memory.lanes(DIFFERENCES * len).as_chunks_mut().0,
        predicted: memory.lanes(len),
        past: memory.lanes(len),
        weights: memory.lanes(len),
        correction: memory.lanes(len),
        residual: memory.lanes(len),
        update: memory.doubles(n).as_chunks_mut().0,
        newton: Newton {
            factors: memory.doubles(n * n),
            order: memory.doubles(n),
            inverse_diagonal: memory.doubles(n),
            c: 0.0,
            age: 0,
        },
    };
    let head = stepper.head();
    stepper.predicted.as_flattened_mut()[..n].copy_from_slice(problem.state);
    problem.seed(&mut stepper.predicted[head..]);
    stepper.residual.as_flattened_mut()[..problem.rates.len()].copy_from_slice(problem.rates);
    stepper.start(outputs.times[0] - problem.start)?;
    integrate(&ode.system, &mut stepper, outputs)
}

impl<'a, const N: usize> Stepper<'a, N> for Bdf<'a, N> {
    fn time(&self) -> f64 {
        self.time
    }

    fn step(&self) -> f64 {
        self.step
    }

    fn present(&mut self) -> &mut Point<'a, N> {
        self.place(0.0);
        &mut self.point
    }

    #[inline(always)]
    fn advance(
        &mut self,
        mut stop: f64,
        outputs: &mut Outputs<'_>,
        mut thresholds: Option<&mut SwitchSearch<'_>>,
    ) -> Result<(), SolverFailure> {
        let time = self.time;
        let end = stop.min(self.time + self.step);
        if !self.problem.ode.system.is_rational() {
            let predicted = |at: f64, state: &mut [f64]| self.interpolate(at, state, &mut []);
            let crossings = thresholds
                .as_mut()
                .map(|search| search.crossings(time, end, &predicted));
            let mut probes = thresholds::probes(
                outputs,
                crossings.as_deref().unwrap_or_default(),
                [time, end],
            );
            stop = probes
                .find(|&(time, allowed)| self.is_surprised(time, allowed))
                .map_or(stop, |(time, _)| time);
        }
        let sizes = self.problem.sizes;
        match thresholds.filter(|_| sizes.groups > 0 && !sizes.is_implicit()) {
            Some(search) => self.take_step_over(search, stop)?,
            None => self.take_step(stop, false)?,
        }
        self.write(self.time, outputs);
        self.adapt();
        Ok(())
    }

    #[inline(always)]
    fn write(&self, until: f64, outputs: &mut Outputs<'_>) {
        while let Some((due, state, tangents)) = outputs.due(until, self.problem.sizes) {
            self.interpolate(due, state, tangents);
        }
    }

    fn cross(&mut self, switch: &Switch, outputs: &Outputs<'_>) -> Result<(), SolverFailure> {
        let head = self.head();
        let span = outputs
            .times
            .first()
            .map_or(0.0, |next| next - self.time)
            .max(self.step);
        self.time = switch.after;
        self.recall();
        if !self.problem.sizes.is_implicit() {
            self.point.cross(switch, &mut self.predicted[head..])?;
            return self.start(span);
        }
        // The slopes after the switch are known only once the equations have
        // been solved there.
        add_shifts(
            &mut self.predicted[head..],
            1.0,
            self.point.rates_mut(),
            &switch.shifts,
        );
        self.start(span)?;
        if !switch.shifts.is_empty() {
            self.recall();
            add_shifts(
                &mut self.predicted[head..],
                -1.0,
                self.point.rates_mut(),
                &switch.shifts,
            );
            self.start(span)?;
        }
        Ok(())
    }
}

/// The weight of each difference in the solution `x` steps after the latest
/// point.
fn basis(x: f64) -> [f64; MAX_ORDER + 1] {
    let mut weights = [1.0; MAX_ORDER + 1];
    for j in 1..=MAX_ORDER {
        weights[j] = weights[j - 1] * (x + (j - 1) as f64) * (1.0 / j as f64);
    }
    weights
}

/// The derivatives of those weights by `x`.
fn basis_slopes(x: f64) -> [f64; MAX_ORDER + 1] {
    let weights = basis(x);
    let mut slopes = [0.0; MAX_ORDER + 1];
    for j in 1..=MAX_ORDER {
        slopes[j] = (slopes[j - 1] * (x + (j - 1) as f64) + weights[j - 1]) * (1.0 / j as f64);
    }
    slopes
}

#[inline(always)]
fn combine(weights: &[f64], differences: &[Lanes]) -> Lanes {
    weights
        .iter()
        .zip(differences)
        .fold([0.0; LANES], |sum, (&weight, &x)| {
            add_scaled(sum, weight, x)
        })
}

impl<const N: usize> Bdf<'_, N> {
    /// Where the sensitivities start in a vector.
    #[inline(always)]
    fn head(&self) -> usize {
        self.problem.sizes.states().div_ceil(LANES)
    }

    /// Gives the point the state `x` steps after the latest one, and `residual`
    /// its slope.
    fn place(&mut self, x: f64) {
        let n = self.problem.sizes.states();
        let head = self.head();
        let weights = basis(x);
        let slope_weights = basis_slopes(x).map(|weight| weight / self.step);
        for (index, differences) in self.history[..head].iter().enumerate() {
            self.correction[index] = combine(&weights[..=self.order], differences);
            self.residual[index] = combine(&slope_weights[..=self.order], differences);
        }
        self.point
            .state_mut()
            .copy_from_slice(&self.correction.as_flattened()[..n]);
        if self.problem.sizes.is_implicit() {
            self.point
                .rates_mut()
                .copy_from_slice(&self.residual.as_flattened()[..n]);
        }
    }

    /// Whether the system's slope at a time within the next step is not what
    /// the history predicts.
    fn is_surprised(&mut self, time: f64, allowed: f64) -> bool {
        self.place((time - self.time) / self.step);
        if self.newton.c == 0.0 || self.point.evaluate(time, false).is_err() {
            return true;
        }
        let sizes = self.problem.sizes;
        let c = self.newton.c;
        let found = self.point.slope();
        let predicted = self.residual.as_flattened();
        let defect = |i: usize| {
            if sizes.is_implicit() {
                found[i]
            } else {
                found[i] - predicted[i]
            }
        };
        // Newton's matrix takes out the large part of the defect that a stiff
        // system damps at once.
        self.newton
            .solve(sizes.states(), |i| [c * defect(i)], self.update);
        let agrees = |([error], value): (&[f64; 1], &f64)| {
            error.abs() <= allowed * self.problem.ode.tolerance(value.abs())
        };
        !self.update.iter().zip(self.point.state()).all(agrees)
    }

    /// Puts the present values where `start` takes them from.
    fn recall(&mut self) {
        self.residual.fill([0.0; LANES]);
        self.place(0.0);
        for (value, differences) in self.predicted.iter_mut().zip(&*self.history) {
            *value = differences[0];
        }
    }

    /// Starts with no history from the values in `predicted`, and for implicit
    /// equations the slopes in `residual`. The solution is wanted over about
    /// `span`.
    fn start(&mut self, span: f64) -> Result<(), SolverFailure> {
        let problem = self.problem;
        let head = self.head();
        let n = problem.sizes.states();
        if !problem.sizes.is_implicit() {
            self.point
                .state_mut()
                .copy_from_slice(&self.predicted.as_flattened()[..n]);
            self.point.evaluate(self.time, true)?;
            self.residual.as_flattened_mut()[..n].copy_from_slice(self.point.slope());
            for (group, first) in (head..self.history.len()).step_by(n).enumerate() {
                self.point
                    .tangent_slopes(group, &self.predicted[first..], |i, slope| {
                        self.residual[first + i] = slope
                    });
            }
        }
        for (index, differences) in self.history.iter_mut().enumerate() {
            differences.fill([0.0; LANES]);
            differences[0] = self.predicted[index];
            differences[1] = self.residual[index];
        }
        self.step = 1.0;
        self.order = 1;
        self.newton.c = 0.0;
        // The error of a first-order step goes as its square.
        let rate = |(y, slope): (&f64, &f64)| slope.abs() / y.abs().max(1.0);
        let rates = self.predicted.as_flattened()[..n]
            .iter()
            .zip(self.residual.as_flattened())
            .map(rate);
        let step = problem.ode.tolerance(1.0).min(1.0).sqrt() / rates.fold(1.0 / span, f64::max);
        let caution = if problem.sizes.is_implicit() {
            1e-3
        } else {
            1.0
        };
        self.resample((caution * step).max(1e3 * f64::EPSILON * self.time.abs()));
        if problem.sizes.is_implicit() {
            // The values need not satisfy the constraints, and no step is short
            // enough for the jump to pass as an error. So one tiny step makes
            // it, and a second finds the slopes after.
            self.take_step(f64::INFINITY, true)?;
            for differences in self.history.iter_mut() {
                differences[1] = [0.0; LANES];
            }
            self.take_step(f64::INFINITY, true)?;
            self.steady = 0;
        }
        Ok(())
    }

    /// Multiplies the step by a factor, by differencing the history's
    /// polynomial at the new spacing.
    fn resample(&mut self, factor: f64) {
        let order = self.order;
        let mut table: [_; MAX_ORDER + 1] = from_fn(|back| basis(-factor * back as f64));
        for level in 1..=order {
            for row in (level..=order).rev() {
                table[row] = add_scaled(table[row - 1], -1.0, table[row]);
            }
        }
        for differences in self.history.iter_mut() {
            for j in 1..=order {
                differences[j] = combine(&table[j][j..=order], &differences[j..]);
            }
        }
        self.step *= factor;
        self.steady = 0;
    }

    /// Takes one step, no further than `stop`, shrinking it until its error is
    /// within the tolerance. One that `settles` the constraints may have any
    /// error.
    #[inline(always)]
    fn take_step(&mut self, stop: f64, settles: bool) -> Result<(), SolverFailure> {
        let steps_left = (stop - self.time) / self.step;
        let mut next = stop;
        // Two equal steps leave no sliver, from which the step would be slow to
        // grow again.
        if steps_left > 1.01 {
            if steps_left < 2.0 {
                self.resample(0.5 * steps_left);
            }
            next = self.time + self.step;
        } else {
            self.resample(steps_left);
        }
        loop {
            if next == self.time {
                return Err(SolverFailure::Stuck(self.time));
            }
            self.predict();
            let factor = if self.correct(next, settles)? {
                let error = self.norm(|index| self.correction[index]) / (self.order + 1) as f64;
                if error <= 1.0 || settles && error.is_finite() {
                    break;
                }
                step_factor(error / AIM, (self.order + 1) as f64).max(0.1)
            } else {
                0.25
            };
            self.resample(factor);
            next = self.time + self.step;
        }
        let order = self.order;
        for (differences, &correction) in self.history.iter_mut().zip(&*self.correction) {
            differences[order + 2] = add_scaled(correction, -1.0, differences[order + 1]);
            differences[order + 1] = correction;
            let mut sum = correction;
            for difference in differences[..=order].iter_mut().rev() {
                sum = add_scaled(sum, 1.0, *difference);
                *difference = sum;
            }
        }
        self.time = next;
        self.steady += 1;
        self.newton.age += 1;
        Ok(())
    }

    /// Takes a step, and the sensitivities over the thresholds that it crosses.
    #[inline(never)]
    fn take_step_over(
        &mut self,
        thresholds: &mut SwitchSearch<'_>,
        stop: f64,
    ) -> Result<(), SolverFailure> {
        let start = self.time;
        let head = self.head();
        let mut origin = SmallVec::<[f64; 8]>::from_elem(0.0, self.problem.sizes.states());
        self.interpolate(start, &mut origin, &mut []);
        self.take_step(stop, false)?;
        // The history gives the start only to rounding, by which a crossing
        // might count twice or never.
        let path = |at: f64, state: &mut [f64]| match at == start {
            true => state.copy_from_slice(&origin),
            false => self.interpolate(at, state, &mut []),
        };
        for crossing in thresholds.crossings(start, self.time, &path) {
            self.recall();
            thresholds::cross(
                self.problem,
                &crossing,
                &mut self.point,
                &mut self.predicted[head..],
            )?;
            for (differences, &value) in self.history.iter_mut().zip(&*self.predicted) {
                differences[0] = value;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn predict(&mut self) {
        let scale = 1.0 / HARMONIC[self.order];
        for (index, differences) in self.history.iter().enumerate() {
            let mut change = [0.0; LANES];
            let mut past = [0.0; LANES];
            for j in 1..self.order + 1 {
                change = add_scaled(change, 1.0, differences[j]);
                past = add_scaled(past, scale * HARMONIC[j], differences[j]);
            }
            self.predicted[index] = add_scaled(differences[0], 1.0, change);
            self.past[index] = past;
            self.weights[index] = differences[0].map(|x| 1.0 / self.problem.ode.tolerance(x.abs()));
        }
    }

    /// Finds the correction, unless Newton's method fails to converge.
    #[inline(always)]
    fn correct(&mut self, time: f64, settles: bool) -> Result<bool, SolverFailure> {
        let sizes = self.problem.sizes;
        let head = self.head();
        let n = sizes.states();
        let c = self.step / HARMONIC[self.order];
        let rounding = (10.0 * f64::EPSILON / self.problem.ode.relative_tolerance).clamp(1e-4, 1.0);
        let predicted = &self.predicted.as_flattened()[..n];
        let past = &self.past.as_flattened()[..n];
        let correction = &mut self.correction.as_flattened_mut()[..n];
        correction.fill(0.0);
        let mut last_size = 0.0;
        for iteration in 0.. {
            (0..n).for_each(|i| self.point.state_mut()[i] = predicted[i] + correction[i]);
            if sizes.is_implicit() {
                (0..n).for_each(|i| self.point.rates_mut()[i] = (past[i] + correction[i]) / c);
            }
            // The sensitivities need the Jacobian at the solution, so at what
            // may be the last iterate.
            let refresh = if iteration == 0 {
                self.newton.c != c || self.newton.age >= MAX_AGE
            } else {
                sizes.groups > 0 || settles
            };
            self.point.evaluate(time, refresh)?;
            if refresh {
                self.newton
                    .factor(n, c, self.point.jacobian(), self.point.by_rate());
            }
            let slope = self.point.slope();
            let residual = |i: usize| {
                if sizes.is_implicit() {
                    c * slope[i]
                } else {
                    c * slope[i] - past[i] - correction[i]
                }
            };
            self.newton.solve(n, |i| [residual(i)], self.update);
            let mut largest = Largest::default();
            for (i, &[update]) in self.update[..n].iter().enumerate() {
                correction[i] += update;
                largest.include([update * self.weights.as_flattened()[i]]);
            }
            let size = largest.get();
            // Updates that shrink by a rate r leave an error of size * r / (1 -
            // r).
            let converged =
                size < rounding || size < CONVERGED && size * size < CONVERGED * (last_size - size);
            if iteration > 0 && converged {
                break;
            }
            let gives_up = match settles {
                true => iteration + 1 == SETTLING_ITERATIONS,
                false => iteration + 1 == MAX_ITERATIONS || iteration > 0 && size >= last_size,
            };
            if gives_up || size.is_infinite() {
                return Ok(false);
            }
            last_size = size;
        }
        for group in 0..sizes.groups {
            let first = head + group * n;
            let slopes = &mut self.residual[..n];
            let past = &self.past[first..][..n];
            self.point
                .tangent_slopes(group, &self.predicted[first..], |i, slope| {
                    slopes[i] = slope
                });
            let residual = |i: usize| match self.point.by_rate() {
                Some(by_rate) => add_scaled(combine(&by_rate[i * n..], past), c, slopes[i]),
                None => from_fn(|lane| c * slopes[i][lane] - past[i][lane]),
            };
            self.newton
                .solve(n, residual, &mut self.correction[first..]);
        }
        Ok(true)
    }

    /// The largest ratio of an entry to its tolerance.
    #[inline(always)]
    fn norm(&self, entry: impl Fn(usize) -> Lanes) -> f64 {
        let mut largest = Largest::default();
        for (index, weights) in self.weights.iter().enumerate() {
            let entry = entry(index);
            largest.include::<LANES>(from_fn(|lane| entry[lane] * weights[lane]));
        }
        largest.get()
    }

    /// Once the history is all at the present step, moves to the order that
    /// allows the longest one.
    fn adapt(&mut self) {
        if self.steady <= self.order {
            return;
        }
        let mut best = 0.0;
        let mut order = self.order;
        for candidate in (self.order - 1).max(1)..=(self.order + 1).min(MAX_ORDER) {
            let degree = (candidate + 1) as f64;
            let error = self.norm(|index| self.history[index][candidate + 1]) / degree;
            let factor = step_factor(error / AIM, degree).min(10.0);
            if factor >= best {
                best = factor;
                order = candidate;
            }
        }
        self.steady = 0;
        // A slight change is not worth resampling and factoring for.
        if order != self.order || !(0.9..1.1).contains(&best) {
            self.order = order;
            self.resample(best);
        }
    }

    fn interpolate(&self, time: f64, state: &mut [f64], tangents: &mut [Lanes]) {
        let weights = basis((time - self.time) / self.step);
        let mut values = self
            .history
            .iter()
            .map(|differences| combine(&weights[..=self.order], differences));
        for (part, value) in state.chunks_mut(LANES).zip(&mut values) {
            part.copy_from_slice(&value[..part.len()]);
        }
        for (tangent, value) in tangents.iter_mut().zip(values) {
            *tangent = value;
        }
    }
}

impl Newton<'_> {
    #[inline(always)]
    fn factor(&mut self, n: usize, c: f64, jacobian: &[f64], by_rate: Option<&[f64]>) {
        let factors = &mut self.factors[..n * n];
        for (entry, partial) in factors.iter_mut().zip(jacobian) {
            *entry = -c * partial;
        }
        match by_rate {
            Some(by_rate) => factors
                .iter_mut()
                .zip(by_rate)
                .for_each(|(entry, partial)| *entry -= partial),
            None => (0..n).for_each(|i| factors[i * n + i] += 1.0),
        }
        lu::factor(factors, &mut self.order[..n]);
        (0..n).for_each(|i| self.inverse_diagonal[i] = 1.0 / factors[i * n + i]);
        self.c = c;
        self.age = 0;
    }

    #[inline(always)]
    fn solve<const L: usize>(
        &self,
        n: usize,
        right: impl Fn(usize) -> [f64; L],
        x: &mut [[f64; L]],
    ) {
        let factors = &self.factors[..n * n];
        let x = &mut x[..n];
        for i in 0..n {
            let start = right(if n == 1 { 0 } else { self.order[i] as usize });
            x[i] = (0..i).fold(start, |sum, j| add_scaled(sum, -factors[i * n + j], x[j]));
        }
        for i in (0..n).rev() {
            let sum = (i + 1..n).fold(x[i], |sum, j| add_scaled(sum, -factors[i * n + j], x[j]));
            x[i] = sum.map(|sum| sum * self.inverse_diagonal[i]);
        }
    }
}
