//! Integrals in one dimension, by Takahasi and Mori's double exponential rules.
//!
//! A change of variable makes the integrand fall off doubly exponentially along
//! the whole line, even where it is singular at a limit. The trapezoidal rule
//! then about doubles its digits each time its step is halved. The derivatives
//! by the arguments are integrated at the same nodes, to the same tolerance.
//!
//! The range is cut where the integrand [switches](super::switches), so that
//! each piece is smooth inside, and the nodes crowd round each peak.

use std::f64::consts::FRAC_PI_2;
use std::sync::OnceLock;

use super::callback::Callback;
use super::dense::add_scaled;
use super::{Backward, Routine};
use crate::fault::{Outcome, Severity};
use crate::resources::interrupt;

/// Level `k` has a step of `2^-k`.
const LEVELS: usize = 13;
/// Agreement before this level may be luck. Before the second, nothing but
/// zeros may have missed a peak.
const TRUSTED: usize = 3;
const TRUSTED_IF_ZERO: usize = 8;
/// Nodes reach this far, which is within 1e-275 of a finite limit.
const REACH: usize = 6;
/// Past this, a tail ends at a term that is negligible. After the trusted
/// level, it does so anywhere beyond the last term that was not.
const TAIL: f64 = 3.0;
/// Past this, a tail ends at a term that is not finite, as the point may have
/// rounded to a limit or the integrand overflowed. If that leaves out much, the
/// levels do not agree.
const FRINGE: f64 = 2.0;
/// A periodic integrand has no end of switches. After so many cuts, no more are
/// made at peaks, and then none at all.
const MAX_PEAKS: usize = 16;
const MAX_CUTS: usize = 4096;
/// Switches are looked for at these distances from the finite end of a range
/// that has no other.
const DISTANCES: [f64; 5] = [1.0, 1e3, 1e6, 1e9, 1e12];
/// A switch that is this small a part of the range from one of its limits is
/// left to the rule.
const EDGE: f64 = 1e-13;

/// The inputs are the arguments and the two limits. The integrand's are the
/// point and its distance to the nearer limit.
pub struct Integral {
    pub integrand: Callback,
    pub relative_tolerance: f64,
    pub absolute_tolerance: f64,
    /// Whether `backward` may be called for the arguments.
    pub sensitivities: bool,
}

/// A part of the range in which the integrand is smooth.
struct Interval {
    ends: [f64; 2],
    /// The limits that the integrand's second input is measured from, which are
    /// NaN if it is not wanted.
    limits: [f64; 2],
    /// How far each tail has had terms that were not negligible.
    extents: [f64; 2],
    /// The sum of the terms so far, for the integral and for each derivative.
    sums: Vec<f64>,
}

struct Abscissa {
    t: f64,
    /// `exp(u)` and `du/dt`, where `u = pi/2 sinh(t)`.
    growth: f64,
    rate: f64,
}

/// The nodes from zero up that a level adds to those before it.
fn nodes(level: usize) -> &'static [Abscissa] {
    static NODES: [OnceLock<Vec<Abscissa>>; LEVELS] = [const { OnceLock::new() }; LEVELS];
    NODES[level].get_or_init(|| {
        let new = (0..=REACH << level).filter(|index| level == 0 || index % 2 == 1);
        let node = |t| Abscissa {
            t,
            growth: libm::exp(FRAC_PI_2 * libm::sinh(t)),
            rate: FRAC_PI_2 * libm::cosh(t),
        };
        new.map(|index| node(index as f64 / f64::from(1 << level)))
            .collect()
    })
}

impl Abscissa {
    /// The point on one side of the middle, what takes it to the nearer limit,
    /// and its weight.
    fn place(&self, low: f64, high: f64, is_upper: bool) -> [f64; 3] {
        let Abscissa { growth, rate, .. } = *self;
        let sign = if is_upper { 1.0 } else { -1.0 };
        match (low.is_finite(), high.is_finite()) {
            (true, true) => {
                let gap = (high - low) / (1.0 + growth * growth);
                let weight = 2.0 * rate * gap / (1.0 + 1.0 / (growth * growth));
                [
                    if is_upper { high - gap } else { low + gap },
                    sign * gap,
                    weight,
                ]
            }
            (false, false) => [
                sign * 0.5 * (growth - 1.0 / growth),
                f64::NAN,
                rate * 0.5 * (growth + 1.0 / growth),
            ],
            (from_low, _) => {
                let gap = if is_upper { growth } else { 1.0 / growth };
                [
                    if from_low { low + gap } else { high - gap },
                    f64::NAN,
                    rate * gap,
                ]
            }
        }
    }
}

impl Integral {
    /// The integral, and then its derivatives.
    fn width(&self) -> usize {
        1 + if self.sensitivities {
            self.integrand.layout.arguments
        } else {
            0
        }
    }

    fn evaluate<'a>(&self, workspace: &'a mut [f64], point: [f64; 2]) -> Outcome<&'a mut [f64]> {
        workspace[..2].copy_from_slice(&point);
        self.integrand.run(workspace, self.width() > 1)?;
        Ok(&mut workspace[self.integrand.layout.inputs()..][..self.width()])
    }

    /// Appends the switches on the way from `start` to `end`, and adds to the
    /// derivatives what their moving brings.
    fn find_cuts(
        &self,
        [start, end]: [f64; 2],
        cuts: &mut Vec<f64>,
        scratch: &mut [f64],
    ) -> Outcome<()> {
        let (workspace, totals) = scratch.split_at_mut(self.integrand.workspace);
        let direction = (end - start).signum();
        let length = if end.is_finite() {
            (end - start).abs()
        } else {
            1.0
        };
        let inside = |limit: f64| (EDGE * length).max(4.0 * f64::EPSILON * limit.abs());
        let times = match end.is_finite() {
            true if length <= inside(start) + inside(end) => return Ok(()),
            true => &[end - direction * inside(end)][..],
            false => &DISTANCES.map(|distance| start + direction * distance * start.abs().max(1.0)),
        };
        let mut searched = start + direction * inside(start);
        for count in 0..MAX_CUTS {
            workspace[..2].copy_from_slice(&[searched, f64::NAN]);
            // If the integrand fails there, the rule will say so.
            let Ok(switches) = self.integrand.switches(workspace) else {
                break;
            };
            let Some(mut search) = switches.search(workspace) else {
                break;
            };
            if count >= MAX_PEAKS {
                search.ignore_peaks();
            }
            let Some(switch) = search.first(searched, times) else {
                break;
            };
            searched = switch.after;
            let is_at_zero = switch.before * switch.after <= 0.0;
            cuts.push(if is_at_zero {
                0.0
            } else {
                switch.before.midpoint(switch.after)
            });
            if self.sensitivities && !switch.shifts.is_empty() {
                let mut height = |x: f64| {
                    let nearer = if (x - start).abs() < (end - x).abs() {
                        start
                    } else {
                        end
                    };
                    self.evaluate(workspace, [x, nearer - x])
                        .map(|values| values[0])
                };
                let fall = direction * (height(switch.before)? - height(switch.after)?);
                add_scaled(
                    &mut totals[1..],
                    if fall.is_finite() { fall } else { 0.0 },
                    &switch.shifts,
                );
            }
        }
        Ok(())
    }

    fn pieces(&self, [low, high]: [f64; 2], scratch: &mut [f64]) -> Outcome<Vec<Interval>> {
        let mut cuts = vec![low, high];
        match (low.is_finite(), high.is_finite()) {
            (true, _) => self.find_cuts([low, high], &mut cuts, scratch)?,
            (false, true) => self.find_cuts([high, low], &mut cuts, scratch)?,
            (false, false) => {
                // A search leaves out the edge at its start, so these two meet
                // just below zero.
                self.find_cuts([0.0, low], &mut cuts, scratch)?;
                self.find_cuts([-2.0 * EDGE, high], &mut cuts, scratch)?;
            }
        }
        // Stan splits at zero, so a program may rely on that to have a kink or
        // a singularity there.
        let splits = low < 0.0 && 0.0 < high && (low.is_finite() || high.is_finite());
        cuts.extend(splits.then_some(0.0));
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let piece = |&ends: &[f64; 2]| {
            let limits = match splits {
                _ if low.is_infinite() || high.is_infinite() => [f64::NAN; 2],
                true if ends[0] < 0.0 => [low, 0.0],
                true => [0.0, high],
                false => [low, high],
            };
            Interval {
                ends,
                limits,
                extents: [0.0; 2],
                sums: vec![0.0; self.width()],
            }
        };
        Ok(cuts.array_windows().map(piece).collect())
    }

    /// Adds the terms that a level brings to the sums of a piece, and their
    /// sizes to those of all the terms so far.
    fn add_level(
        &self,
        piece: &mut Interval,
        level: usize,
        sizes: &mut [f64],
        workspace: &mut [f64],
    ) -> Outcome<()> {
        interrupt::check();
        let [low, high] = piece.ends;
        for (side, extent) in piece.extents.iter_mut().enumerate() {
            let is_upper = side == 1;
            let [to_low, to_high] = piece.limits.map(|limit| limit - piece.ends[side]);
            for node in nodes(level)
                .iter()
                .skip(usize::from(level == 0 && is_upper))
            {
                let [x, gap, weight] = node.place(low, high, is_upper);
                let below = to_low + gap;
                let above = to_high + gap;
                let values =
                    self.evaluate(workspace, [x, if above < -below { above } else { below }])?;
                if values[0] == 0.0 {
                    values
                        .iter_mut()
                        .filter(|value| !value.is_finite())
                        .for_each(|value| *value = 0.0);
                }
                match values.iter().find(|&value| !(weight * value).is_finite()) {
                    Some(_) if node.t >= FRINGE => break,
                    Some(bad) => {
                        return reject(format!("the integrand or its derivative is {bad} at {x}"));
                    }
                    None => add_scaled(&mut piece.sums, weight, values),
                }
                let mut is_negligible = sizes[0] > 0.0;
                for (size, value) in sizes.iter_mut().zip(values) {
                    is_negligible &= (weight * *value).abs() <= f64::EPSILON * *size;
                    *size += (weight * *value).abs();
                }
                if !is_negligible {
                    *extent = node.t.max(*extent);
                } else if node.t >= TAIL || level > TRUSTED && node.t > *extent {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Adds the integral over a range to the totals. Its pieces are refined
    /// together, as each need be exact only in proportion to the whole.
    fn add_range(&self, range: [f64; 2], scratch: &mut [f64]) -> Outcome<()> {
        let mut pieces = self.pieces(range, scratch)?;
        let (workspace, rest) = scratch.split_at_mut(self.integrand.workspace);
        let (totals, rest) = rest.split_at_mut(self.width());
        rest.fill(0.0);
        // The sizes of the terms, where a piece that is done counts as if it
        // were refined with the others.
        let (sizes, rest) = rest.split_at_mut(self.width());
        let (done, earlier) = rest.split_at_mut(self.width());
        for level in 0..LEVELS {
            let step = 1.0 / f64::from(1 << level);
            add_scaled(sizes, 0.5 / step, done);
            let mut index = 0;
            while let Some(piece) = pieces.get_mut(index) {
                earlier[..self.width()].copy_from_slice(&piece.sums);
                self.add_level(piece, level, sizes, workspace)?;
                // A derivative that is zero but for rounding has no relative
                // accuracy.
                let floor = (self.absolute_tolerance / step).max(f64::EPSILON * sizes[0]);
                let agrees = |i: usize| {
                    (piece.sums[i] - 2.0 * earlier[i]).abs()
                        <= floor.max(self.relative_tolerance * sizes[i])
                };
                let trusted = if sizes[0] > 0.0 {
                    TRUSTED
                } else {
                    TRUSTED_IF_ZERO
                };
                if level >= trusted && (0..self.width()).all(agrees) {
                    add_scaled(totals, step, &piece.sums);
                    for (size, sum) in done.iter_mut().zip(&piece.sums) {
                        *size += step * sum.abs();
                    }
                    pieces.swap_remove(index);
                } else {
                    index += 1;
                }
            }
            if pieces.is_empty() {
                return Ok(());
            }
        }
        let [low, high] = pieces[0].ends;
        let tolerance = self.relative_tolerance;
        reject(format!(
            "the integral from {low} to {high} did not reach its relative tolerance of {tolerance:e}"
        ))
    }
}

fn reject(message: String) -> Outcome<()> {
    Err(Severity::Reject.fault(message))
}

impl Routine for Integral {
    fn outputs(&self) -> usize {
        1
    }

    fn scratch(&self) -> usize {
        self.integrand.workspace + 4 * self.width()
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let low = inputs[1][0];
        let high = inputs[2][0];
        if !(low < high || low == high && low.is_finite()) {
            return reject(format!(
                "an integral's limits are {low} and {high}, but must rise, or be equal and finite"
            ));
        }
        self.integrand.bind(scratch, inputs[0]);
        scratch[self.integrand.workspace..].fill(0.0);
        if low < high {
            self.add_range([low, high], scratch)?;
        }
        output[0] = scratch[self.integrand.workspace];
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        let seed = pass.output_adjoint[0];
        let (workspace, totals) = pass.scratch.split_at_mut(self.integrand.workspace);
        if input == 0 {
            return add_scaled(adjoint, seed, &totals[1..self.width()]);
        }
        let limit = pass.inputs[input][0];
        if limit.is_finite() {
            let height = self
                .evaluate(workspace, [limit, 0.0])
                .map_or(f64::NAN, |values| values[0]);
            adjoint[0] += if input == 1 { -seed } else { seed } * height;
        }
    }
}
