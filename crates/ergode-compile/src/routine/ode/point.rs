//! The right-hand side at one time and state, and arithmetic on sensitivities.

use std::array::from_fn;

use super::{Ode, SolverFailure, Space};
use crate::routine::callback::{Callback, Layout};
use crate::routine::switches::Switch;

pub const LANES: usize = 4;
/// The derivatives of one state in several directions. Sensitivities are stored
/// as a run of `states` of these for each group of directions, padded with
/// zeros.
pub type Lanes = [f64; LANES];

/// `sum + factor * x`.
#[inline(always)]
pub fn add_scaled<const L: usize>(sum: [f64; L], factor: f64, x: [f64; L]) -> [f64; L] {
    from_fn(|lane| sum[lane] + factor * x[lane])
}

/// Adds to each sensitivity `sign` times its state's slope, times how far a
/// switch moves with its argument.
pub fn add_shifts(tangents: &mut [Lanes], sign: f64, slopes: &[f64], shifts: &[f64]) {
    for (group, shifts) in tangents
        .chunks_exact_mut(slopes.len())
        .zip(shifts.chunks(LANES))
    {
        for (tangent, slope) in group.iter_mut().zip(slopes) {
            for (entry, shift) in tangent.iter_mut().zip(shifts) {
                *entry += sign * slope * shift;
            }
        }
    }
}

/// The largest of some ratios, which is infinite if any is NaN.
#[derive(Default)]
pub struct Largest(Lanes);

impl Largest {
    #[inline(always)]
    pub fn include<const L: usize>(&mut self, ratios: [f64; L]) {
        for (largest, ratio) in self.0.iter_mut().zip(ratios) {
            // Written as comparisons, these are one instruction each.
            let ratio = if ratio.abs() < f64::INFINITY {
                ratio.abs()
            } else {
                f64::INFINITY
            };
            *largest = if ratio > *largest { ratio } else { *largest };
        }
    }

    #[inline(always)]
    pub fn get(self) -> f64 {
        self.0
            .into_iter()
            .fold(0.0, |x, y| if y > x { y } else { x })
    }
}

/// The sizes of a problem. `N` is the number of states, so that loops over them
/// unroll, or zero if that is known only at run time.
#[derive(Clone, Copy)]
pub struct Sizes<const N: usize> {
    states: usize,
    rates: usize,
    arguments: usize,
    /// Where the outputs start in a workspace.
    inputs: usize,
    pub groups: usize,
}

impl<const N: usize> Sizes<N> {
    pub fn new(layout: Layout, directions: usize) -> Self {
        let Layout {
            states,
            rates,
            arguments,
            ..
        } = layout;
        Sizes {
            states,
            rates,
            arguments,
            inputs: layout.inputs(),
            groups: directions.div_ceil(LANES),
        }
    }

    #[inline(always)]
    pub fn states(self) -> usize {
        if N == 0 { self.states } else { N }
    }

    /// Whether the system gives residuals. Such systems are not specialised by
    /// size.
    #[inline(always)]
    pub fn is_implicit(self) -> bool {
        N == 0 && self.rates > 0
    }

    /// The length of the sensitivities at one time.
    #[inline(always)]
    pub fn tangents(self) -> usize {
        self.groups * self.states()
    }
}

/// A workspace of the system.
pub struct Point<'a, const N: usize> {
    system: &'a Callback,
    sizes: Sizes<N>,
    workspace: &'a mut [f64],
}

/// The doubles that a point takes. Whole `Lanes` are read from the end of
/// `df/dtheta`, so there is room after it.
pub fn space(ode: &Ode) -> usize {
    (ode.system.workspace + LANES).next_multiple_of(LANES)
}

impl<'a, const N: usize> Point<'a, N> {
    #[inline(always)]
    pub fn new(ode: &'a Ode, sizes: Sizes<N>, arguments: &[f64], memory: &mut Space<'a>) -> Self {
        let workspace = memory.doubles(space(ode));
        ode.system.bind(workspace, arguments);
        Point {
            system: &ode.system,
            sizes,
            workspace,
        }
    }

    #[inline(always)]
    pub fn state(&self) -> &[f64] {
        &self.workspace[1..][..self.sizes.states()]
    }

    #[inline(always)]
    pub fn state_mut(&mut self) -> &mut [f64] {
        &mut self.workspace[1..][..self.sizes.states()]
    }

    pub fn rates_mut(&mut self) -> &mut [f64] {
        &mut self.workspace[1 + self.sizes.states..][..self.sizes.rates]
    }

    /// `df/dy'` of an implicit system, which is as old as the other Jacobian.
    #[inline(always)]
    pub fn by_rate(&self) -> Option<&[f64]> {
        let n = self.sizes.states();
        self.sizes
            .is_implicit()
            .then(|| &self.outputs()[n + n * n..][..n * n])
    }

    #[inline(always)]
    fn outputs(&self) -> &[f64] {
        &self.workspace[self.sizes.inputs..]
    }

    #[inline(always)]
    pub fn slope(&self) -> &[f64] {
        &self.outputs()[..self.sizes.states()]
    }

    /// `df/dy`, as of the last evaluation that asked for Jacobians.
    #[inline(always)]
    pub fn jacobian(&self) -> &[f64] {
        let n = self.sizes.states();
        &self.outputs()[n..][..n * n]
    }

    #[inline(always)]
    pub fn evaluate(&mut self, time: f64, jacobians: bool) -> Result<(), SolverFailure> {
        self.workspace[0] = time;
        self.system
            .run(self.workspace, jacobians)
            .map_err(SolverFailure::InSystem)
    }

    /// The workspace, with this time in it.
    #[inline(always)]
    pub fn at(&mut self, time: f64) -> &[f64] {
        self.workspace[0] = time;
        self.workspace
    }

    /// Takes the sensitivities of an explicit system over a switch. If that
    /// comes later, the state has the slope from before it for longer, in place
    /// of the slope after.
    pub fn cross(&mut self, switch: &Switch, tangents: &mut [Lanes]) -> Result<(), SolverFailure> {
        if !switch.shifts.is_empty() {
            for (time, sign) in [(switch.before, 1.0), (switch.after, -1.0)] {
                self.evaluate(time, false)?;
                add_shifts(tangents, sign, self.slope(), &switch.shifts);
            }
        }
        Ok(())
    }

    /// Gives the slopes of one group of sensitivities: `df/dy` times them, plus
    /// `df/dtheta`.
    #[inline(always)]
    pub fn tangent_slopes(
        &self,
        group: usize,
        tangents: &[Lanes],
        mut set: impl FnMut(usize, Lanes),
    ) {
        const KEEP: [u64; 2 * LANES] = [!0, !0, !0, !0, 0, 0, 0, 0];
        let n = self.sizes.states();
        let arguments = self.sizes.arguments;
        let first = arguments.min(group * LANES);
        let keep = &KEEP[LANES - LANES.min(arguments - first)..][..LANES];
        let squares = if self.sizes.is_implicit() { 2 } else { 1 };
        let jacobian = self.jacobian();
        let by_argument = &self.outputs()[n + squares * n * n + first..];
        let tangents = &tangents[..n];
        for i in 0..n {
            let forcing = &by_argument[i * arguments..][..LANES];
            let forcing = from_fn(|lane| f64::from_bits(forcing[lane].to_bits() & keep[lane]));
            let row = jacobian[i * n..][..n].iter().zip(tangents);
            set(
                i,
                row.fold(forcing, |sum, (&partial, &tangent)| {
                    add_scaled(sum, partial, tangent)
                }),
            );
        }
    }
}
