//! Several solves of one system, each in a vector lane.
//!
//! Every lane has its own time and step, and takes the steps that
//! [`dormand_prince`](super::dormand_prince) would. This serves only systems
//! that never switch. A lane that meets any trouble is dropped, and left to that
//! solver, which knows what to say.

use std::array::from_fn;

use ergode_jit::{Code, Workspace};
use pulp::{Arch, Simd, WithSimd};

use super::dormand_prince::{ERROR, FIRST_STEP, NODES, STAGES, TABLEAU, dense_weights};
use super::point::LANES;
use super::{Ode, check};
use crate::resources::interrupt;
use crate::routine::callback::{SOLVES, WideCode};

/// A number for each solve.
type Wide = [f64; SOLVES];

/// Lanes that need more attempts than this are dropped. It is far fewer than
/// those after which a system is found to be hopeless.
const MOST_ATTEMPTS: u64 = 4096;
const HEEDED: u64 = 32;

/// The rows of an unknown are its slopes at each stage, its value when the step
/// starts, and its value at the latest stage.
const VALUE: usize = STAGES;
const LATEST: usize = STAGES + 1;
type Unknown = [Wide; STAGES + 2];

/// One thread's room for a group of solves.
pub struct Together {
    /// The system's, with a lane for each solve in each slot.
    workspace: Workspace,
    /// The states, and then their sensitivities in each direction in turn.
    unknowns: Workspace,
    lanes: Vec<Lane>,
}

#[derive(Default, Clone)]
struct Lane {
    time: f64,
    step: f64,
    times: Vec<f64>,
    /// How many of those it has passed, and all the unknowns at each of them.
    passed: usize,
    results: Vec<f64>,
    is_running: bool,
}

impl Ode {
    /// Whether the two can be solved side by side.
    pub fn goes_with(&self, other: &Ode) -> bool {
        let settings = |it: &Ode| {
            let code = it.system.wide.as_ref().map(std::sync::Arc::as_ptr);
            let tolerances = [it.relative_tolerance, it.absolute_tolerance];
            (
                code,
                it.stiff,
                tolerances,
                it.max_steps,
                it.sensitivities,
                it.state_varies,
            )
        };
        self.system.wide.is_some() && !self.stiff && settings(self) == settings(other)
    }

    fn wide(&self) -> &WideCode {
        self.system.wide.as_ref().expect("it goes with others")
    }

    fn unknowns(&self) -> usize {
        self.states * (1 + self.directions())
    }
}

impl Together {
    pub fn new(ode: &Ode) -> Together {
        Together {
            workspace: Workspace::new(ode.wide().workspace),
            unknowns: Workspace::new(ode.unknowns() * size_of::<Unknown>() / size_of::<f64>()),
            lanes: vec![Lane::default(); SOLVES],
        }
    }

    /// Gives a lane the inputs of a solve.
    pub fn load(&mut self, lane: usize, ode: &Ode, inputs: &[&[f64]]) {
        let own = &mut self.lanes[lane];
        own.is_running = check(inputs).is_ok();
        own.time = inputs[2][0];
        own.step = FIRST_STEP;
        own.times.clear();
        own.times.extend(inputs[3]);
        own.passed = 0;
        own.results.clear();
        let slots = self.workspace.as_chunks_mut::<SOLVES>().0;
        let slots = &mut slots[ode.system.layout.argument_slots().start..];
        for (slot, &value) in slots
            .iter_mut()
            .zip(inputs[1].iter().chain(&ode.system.held))
        {
            slot[lane] = value;
        }
        let n = ode.states;
        for (at, unknown) in unknowns(&mut self.unknowns).iter_mut().enumerate() {
            let is_seeded = at / n == 1 + ode.arguments + at % n;
            unknown[VALUE][lane] = match inputs[0].get(at) {
                Some(&state) => state,
                None => f64::from(is_seeded),
            };
        }
    }

    /// Solves in the lanes that have been loaded.
    pub fn solve(&mut self, ode: &Ode) {
        match ode.states {
            1 => self.solve_for::<1>(ode),
            2 => self.solve_for::<2>(ode),
            3 => self.solve_for::<3>(ode),
            _ => self.solve_for::<0>(ode),
        }
    }

    fn solve_for<const N: usize>(&mut self, ode: &Ode) {
        Arch::new().dispatch(Stepper::<N> {
            ode,
            code: &ode.wide().code,
            workspace: &mut self.workspace,
            unknowns: unknowns(&mut self.unknowns),
            lanes: &mut self.lanes,
        });
    }

    /// Leaves what `forward` would, and returns whether the lane got to its end.
    pub fn store(&self, lane: usize, ode: &Ode, output: &mut [f64], scratch: &mut [f64]) -> bool {
        let own = &self.lanes[lane];
        let n = ode.states;
        let kept = ode.sizes::<0>().tangents() * LANES;
        for (time, results) in own.results.chunks_exact(ode.unknowns()).enumerate() {
            output[time * n..][..n].copy_from_slice(&results[..n]);
            for (direction, tangents) in results[n..].chunks_exact(n).enumerate() {
                let first = time * kept + direction / LANES * n * LANES + direction % LANES;
                for (i, &tangent) in tangents.iter().enumerate() {
                    scratch[first + i * LANES] = tangent;
                }
            }
        }
        own.passed == own.times.len()
    }
}

fn unknowns(numbers: &mut [f64]) -> &mut [Unknown] {
    numbers.as_chunks_mut().0.as_chunks_mut().0
}

/// `N` is as in [`Sizes`](super::point::Sizes).
struct Stepper<'a, const N: usize> {
    ode: &'a Ode,
    code: &'a Code,
    workspace: &'a mut [f64],
    unknowns: &'a mut [Unknown],
    lanes: &'a mut [Lane],
}

impl<const N: usize> WithSimd for Stepper<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let start = from_fn(|lane| self.lanes[lane].time);
        self.stage::<0>(simd, start, [0.0; SOLVES]);
        for attempt in 1..=MOST_ATTEMPTS.min(self.ode.max_steps) {
            if !self.lanes.iter().any(|lane| lane.is_running) {
                return;
            }
            if attempt.is_multiple_of(HEEDED) {
                interrupt::check();
            }
            self.attempt(simd);
        }
        self.lanes.iter_mut().for_each(|it| it.is_running = false);
    }
}

impl<const N: usize> Stepper<'_, N> {
    /// Tries a step in each lane, and keeps those that are accurate enough.
    #[inline(always)]
    fn attempt(&mut self, simd: impl Simd) {
        let time: Wide = from_fn(|lane| self.lanes[lane].time);
        let mut reached = time;
        for (lane, reached) in self.lanes.iter_mut().zip(&mut reached) {
            if let Some(end) = lane.times.last().filter(|_| lane.is_running) {
                *reached = end.min(lane.time + lane.step);
                lane.is_running = *reached > lane.time;
            }
        }
        let step: Wide = from_fn(|lane| reached[lane] - time[lane]);
        let within = |stage: usize| from_fn(|lane| time[lane] + NODES[stage] * step[lane]);
        self.stage::<1>(simd, within(1), step);
        self.stage::<2>(simd, within(2), step);
        self.stage::<3>(simd, within(3), step);
        self.stage::<4>(simd, within(4), step);
        self.stage::<5>(simd, reached, step);
        self.stage::<6>(simd, reached, step);

        let error = self.error(simd, step);
        let shrinking = inverse_root::<3>(from_fn(|lane| error[lane].clamp(1.0, 100.0)));
        let growth = inverse_root::<5>(from_fn(|lane| error[lane].clamp(1.0 / 3125.0, 1.0)));
        let is_kept: [bool; SOLVES] = from_fn(|at| self.lanes[at].is_running && error[at] <= 1.0);
        for (at, lane) in self.lanes.iter_mut().enumerate() {
            if !is_kept[at] {
                lane.step = step[at].min(lane.step) * (0.9 * shrinking[at]).max(0.2);
                continue;
            }
            lane.pass(at, reached[at], self.unknowns);
            if error[at] < 0.5 {
                lane.step = lane.step.max(step[at] * (0.9 * growth[at]));
            }
        }
        self.accept(simd, is_kept.map(f64::from));
    }

    /// Makes the latest stage the start of the next step, in the lanes that are 1.
    #[inline(always)]
    fn accept<S: Simd>(&mut self, simd: S, kept: Wide) {
        for unknown in self.unknowns.iter_mut() {
            for [to, from] in [[0, STAGES - 1], [VALUE, LATEST]] {
                let new = unknown[from];
                for (at, old) in registers_mut::<S>(&mut unknown[to]).iter_mut().enumerate() {
                    let is_kept =
                        simd.less_than_f64s(simd.splat_f64s(0.0), registers::<S>(&kept)[at]);
                    *old = simd.select_f64s(is_kept, registers::<S>(&new)[at], *old);
                }
            }
        }
    }

    #[inline(always)]
    fn stage<const S: usize>(&mut self, simd: impl Simd, time: Wide, step: Wide) {
        let layout = self.ode.system.layout;
        let n = if N == 0 { self.ode.states } else { N };
        for unknown in self.unknowns.iter_mut() {
            unknown[LATEST] = add_product(
                simd,
                unknown[VALUE],
                step,
                weighted(simd, TABLEAU[S], unknown),
            );
        }
        let slots = self.workspace.as_chunks_mut::<SOLVES>().0;
        slots[0] = time;
        for (slot, state) in slots[1..].iter_mut().zip(&self.unknowns[..n]) {
            *slot = state[LATEST];
        }
        let jacobians = self.unknowns.len() > n;
        self.code.run(usize::from(jacobians), self.workspace, 0..0);

        let slots = self.workspace.as_chunks::<SOLVES>().0;
        if slots[layout.flag()] != [0.0; SOLVES] {
            for (lane, &flag) in self.lanes.iter_mut().zip(&slots[layout.flag()]) {
                lane.is_running &= flag == 0.0;
            }
        }
        let (slopes, partials) = slots[layout.inputs()..].split_at(n);
        let (by_state, by_argument) = partials.split_at(n * n);
        let (states, tangents) = self.unknowns.split_at_mut(n);
        for (state, &slope) in states.iter_mut().zip(slopes) {
            state[S] = slope;
        }
        for (direction, tangents) in tangents.chunks_exact_mut(n).enumerate() {
            for i in 0..n {
                let mut slope = [0.0; SOLVES];
                if direction < layout.arguments {
                    slope = by_argument[i * layout.arguments + direction];
                }
                for (&partial, tangent) in by_state[i * n..][..n].iter().zip(&*tangents) {
                    slope = add_product(simd, slope, partial, tangent[LATEST]);
                }
                tangents[i][S] = slope;
            }
        }
    }

    /// The largest ratio of an estimated error to its tolerance. It is infinite
    /// where one is NaN.
    #[inline(always)]
    fn error<S: Simd>(&self, simd: S, step: Wide) -> Wide {
        let relative = simd.splat_f64s(self.ode.relative_tolerance);
        let absolute = simd.splat_f64s(self.ode.absolute_tolerance);
        let infinity = simd.splat_f64s(f64::INFINITY);
        let mut largest = [0.0; SOLVES];
        for unknown in self.unknowns.iter() {
            let errors = weighted(simd, &ERROR, unknown);
            for (at, largest) in registers_mut::<S>(&mut largest).iter_mut().enumerate() {
                let step = registers::<S>(&step)[at];
                let value = simd.abs_f64s(registers::<S>(&unknown[VALUE])[at]);
                let slope = simd.abs_f64s(registers::<S>(&unknown[0])[at]);
                let size = simd.mul_add_e_f64s(step, slope, value);
                let error = simd.abs_f64s(simd.mul_f64s(step, registers::<S>(&errors)[at]));
                let ratio = simd.div_f64s(error, simd.mul_add_e_f64s(relative, size, absolute));
                let ratio = simd.select_f64s(simd.less_than_f64s(ratio, infinity), ratio, infinity);
                *largest = simd.max_f64s(*largest, ratio);
            }
        }
        largest
    }
}

impl Lane {
    /// Ends a step, and writes the outputs that lie within it.
    #[inline(always)]
    fn pass(&mut self, lane: usize, reached: f64, unknowns: &[Unknown]) {
        let step = reached - self.time;
        while let Some(due) = self.times.get(self.passed).filter(|&&due| due <= reached) {
            let weights = dense_weights((due - self.time) / step);
            let interpolated = |unknown: &Unknown| {
                let slopes = weights.iter().zip(unknown);
                let slope: f64 = slopes.map(|(weight, slope)| weight * slope[lane]).sum();
                unknown[VALUE][lane] + step * slope
            };
            self.results.extend(unknowns.iter().map(interpolated));
            self.passed += 1;
        }
        self.time = reached;
        self.is_running = self.passed < self.times.len();
    }
}

#[inline(always)]
fn registers<S: Simd>(numbers: &Wide) -> &[S::f64s] {
    S::as_simd_f64s(numbers).0
}

#[inline(always)]
fn registers_mut<S: Simd>(numbers: &mut Wide) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(numbers).0
}

/// `sum + a * b`. Left to itself, the compiler would put different unknowns in the
/// lanes.
#[inline(always)]
fn add_product<S: Simd>(simd: S, mut sum: Wide, a: Wide, b: Wide) -> Wide {
    for (at, sum) in registers_mut::<S>(&mut sum).iter_mut().enumerate() {
        *sum = simd.mul_add_e_f64s(registers::<S>(&a)[at], registers::<S>(&b)[at], *sum);
    }
    sum
}

/// A weighted sum of an unknown's slopes.
#[inline(always)]
fn weighted(simd: impl Simd, weights: &[f64], unknown: &Unknown) -> Wide {
    let mut sum = [0.0; SOLVES];
    for stage in 0..weights.len() {
        if weights[stage] != 0.0 {
            sum = add_product(simd, sum, [weights[stage]; SOLVES], unknown[stage]);
        }
    }
    sum
}

/// `x^(-1 / DEGREE)` by Newton's method, which runs in lanes. It starts from the
/// bits of `x`, which are nearly linear in its logarithm.
#[inline(always)]
fn inverse_root<const DEGREE: u32>(x: Wide) -> Wide {
    let one = 1_f64.to_bits();
    let degree = u64::from(DEGREE);
    let mut root: Wide =
        from_fn(|lane| f64::from_bits(one + one / degree - x[lane].to_bits() / degree));
    for _ in 0..5 {
        for lane in 0..SOLVES {
            let product = (0..DEGREE).fold(x[lane], |product, _| product * root[lane]);
            root[lane] += root[lane] * (1.0 - product) * f64::from(DEGREE).recip();
        }
    }
    root
}
