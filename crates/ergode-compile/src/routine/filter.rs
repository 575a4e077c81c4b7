//! The forward algorithm of a hidden Markov model.
//!
//! The weights at one time are its densities times its prediction, which is the
//! weights before, over their sum, times the transition matrix. Traced, each
//! step would gather that matrix again.
//!
//! A state that cannot be entered afresh keeps whatever tiny weight it has, and
//! may win later. That weight can underflow, so the algorithm also comes in
//! logs, which is several times slower, for when that matters.

use super::dense::{add_scaled, dot};
use super::{Backward, Routine};
use crate::fault::Outcome;

/// More than underflow can take from a weight or a chance, and far less than
/// the last digit of one above `SOUND`.
const LOST: f64 = 1e-280;
const SOUND: f64 = 1e-200;
/// If every chance of a first state and of a move is above this, what is lost
/// cannot matter.
const MIXING: f64 = 1e-90;

/// The one input has a row of first probabilities, the rows of the transition
/// matrix, and a row of densities for each time. The result has a row of
/// weights for each time, and the scratch space the predictions. The last
/// weights are NaN if they cannot be trusted. There is at least one state and
/// one time.
#[derive(Debug, Clone, Copy)]
pub struct Filter {
    pub states: usize,
    pub times: usize,
    /// Whether it takes log densities instead, and gives the logs of the
    /// predictions.
    pub in_logs: bool,
}

impl Filter {
    /// Runs `work` on the number of states, as a constant if it is small so
    /// that loops over them unroll.
    #[inline(always)]
    fn specialised(&self, mut work: impl FnMut(usize)) {
        match self.states {
            2 => work(2),
            3 => work(3),
            4 => work(4),
            states => work(states),
        }
    }

    /// Runs a bound on what underflow has taken through the same steps, and
    /// says whether it stays out of sight.
    fn is_trustworthy(&self, input: &[f64], weights: &[f64], scratch: &mut [f64]) -> bool {
        let (chances, densities) = input.split_at(self.states * (self.states + 1));
        if chances.iter().all(|&chance| chance > MIXING)
            || weights.iter().all(|&weight| weight > SOUND)
        {
            return true;
        }
        let mut share = 0.0;
        self.specialised(
            #[inline(always)]
            |n| {
                let (lost, next) = scratch[..2 * n].split_at_mut(n);
                next.fill(0.0);
                for (weights, densities) in weights.chunks_exact(n).zip(densities.chunks_exact(n)) {
                    let scale = 1.0 / weights.iter().sum::<f64>();
                    (0..n).for_each(|j| lost[j] = (next[j] * densities[j] + LOST) * scale);
                    next.fill(0.0);
                    (0..n).for_each(|i| add_scaled(next, lost[i], &chances[(i + 1) * n..][..n]));
                }
                share = lost.iter().sum();
            },
        );
        share < f64::EPSILON
    }

    fn forward_in_logs(&self, input: &[f64], output: &mut [f64], scratch: &mut [f64]) {
        let n = self.states;
        let (transitions, log_densities) = input[n..].split_at(n * n);
        let (log_shares, shares) = scratch[..2 * n].split_at_mut(n);
        (0..n).for_each(|j| output[j] = libm::log(input[j]));
        for t in 0..self.times - 1 {
            let (log_prediction, next) = output[t * n..][..2 * n].split_at_mut(n);
            update(
                log_prediction,
                &log_densities[t * n..][..n],
                log_shares,
                shares,
            );
            next.fill(0.0);
            (0..n).for_each(|i| add_scaled(next, shares[i], &transitions[i * n..][..n]));
            for (j, chance) in next.iter_mut().enumerate() {
                let moves = (0..n).map(|i| (log_shares[i], transitions[i * n + j]));
                *chance = if *chance > SOUND {
                    libm::log(*chance)
                } else {
                    log_weighted_sum(moves)
                };
            }
        }
    }

    fn backward_in_logs(&self, pass: Backward<'_>, adjoint: &mut [f64]) {
        let Backward {
            inputs,
            output,
            output_adjoint,
            scratch,
        } = pass;
        let n = self.states;
        let (transitions, log_densities) = inputs[0][n..].split_at(n * n);
        let (by_first, rest) = adjoint.split_at_mut(n);
        let (by_transition, by_log_density) = rest.split_at_mut(n * n);
        let (log_shares, rest) = scratch.split_at_mut(n);
        let (shares, rest) = rest.split_at_mut(n);
        // The adjoints of one time's log weights, and of the log prediction
        // that follows from them.
        let (seeds, carried) = rest[..2 * n].split_at_mut(n);
        carried.copy_from_slice(&output_adjoint[(self.times - 1) * n..]);
        for t in (0..self.times - 1).rev() {
            let row = t * n..(t + 1) * n;
            update(
                &output[row.clone()],
                &log_densities[row.clone()],
                log_shares,
                shares,
            );
            let total: f64 = carried.iter().sum();
            (0..n).for_each(|i| seeds[i] = -total * shares[i]);
            for j in (0..n).filter(|&j| carried[j] != 0.0) {
                let log_next = output[row.end + j];
                let inverse = libm::exp(-log_next);
                for i in 0..n {
                    let ratio = if inverse < 1.0 / SOUND {
                        shares[i] * inverse
                    } else {
                        libm::exp(log_shares[i] - log_next)
                    };
                    // By a move of chance zero, the slope can be beyond the
                    // range of doubles.
                    let slope = carried[j] * ratio.min(1e300);
                    by_transition[i * n + j] += slope;
                    seeds[i] += slope * transitions[i * n + j];
                }
            }
            for (i, at) in row.enumerate() {
                by_log_density[at] += seeds[i];
                carried[i] = seeds[i] + output_adjoint[at];
            }
        }
        (0..n)
            .filter(|&j| carried[j] != 0.0)
            .for_each(|j| by_first[j] += carried[j] / inputs[0][j]);
    }
}

/// The chances of the states once an observation is seen, and their logs. They
/// are zero if it is impossible.
fn update(
    log_prediction: &[f64],
    log_densities: &[f64],
    log_shares: &mut [f64],
    shares: &mut [f64],
) {
    let states = 0..shares.len();
    for i in states.clone() {
        log_shares[i] = log_prediction[i] + log_densities[i];
    }
    let largest = log_shares.iter().copied().fold(f64::MIN, f64::max);
    for i in states.clone() {
        shares[i] = libm::exp(log_shares[i] - largest);
    }
    let total = shares.iter().sum::<f64>().max(1.0);
    let log_total = libm::log(total);
    for i in states {
        shares[i] /= total;
        log_shares[i] = log_shares[i] - largest - log_total;
    }
}

/// The log of the sum of `exp(log) * weight` over some pairs.
fn log_weighted_sum(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let pairs = pairs.filter(|&(_, weight)| weight != 0.0);
    let largest = pairs.clone().map(|(log, _)| log).fold(f64::MIN, f64::max);
    largest
        + libm::log(
            pairs
                .map(|(log, weight)| libm::exp(log - largest) * weight)
                .sum(),
        )
}

impl Routine for Filter {
    fn outputs(&self) -> usize {
        self.times * self.states
    }

    fn scratch(&self) -> usize {
        self.outputs() + 4 * self.states
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        if self.in_logs {
            self.forward_in_logs(inputs[0], output, scratch);
            return Ok(());
        }
        self.specialised(
            #[inline(always)]
            |n| {
                let (transitions, densities) = inputs[0][n..].split_at(n * n);
                scratch[..n].copy_from_slice(&inputs[0][..n]);
                for (t, (weights, densities)) in output
                    .chunks_exact_mut(n)
                    .zip(densities.chunks_exact(n))
                    .enumerate()
                {
                    let (prediction, next) = scratch[t * n..][..2 * n].split_at_mut(n);
                    (0..n).for_each(|j| weights[j] = densities[j] * prediction[j]);
                    next.fill(0.0);
                    (0..n).for_each(|i| add_scaled(next, weights[i], &transitions[i * n..][..n]));
                    let scale = 1.0 / weights.iter().sum::<f64>();
                    for chance in next.iter_mut() {
                        *chance *= scale;
                    }
                }
            },
        );
        if !self.is_trustworthy(inputs[0], output, &mut scratch[self.outputs()..]) {
            output[self.outputs() - self.states..].fill(f64::NAN);
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        if self.in_logs {
            return self.backward_in_logs(pass, adjoint);
        }
        let Backward {
            inputs,
            output,
            output_adjoint,
            scratch,
        } = pass;
        self.specialised(
            #[inline(always)]
            |n| {
                let (transitions, densities) = inputs[0][n..].split_at(n * n);
                let (by_first, rest) = adjoint.split_at_mut(n);
                let (by_transition, by_density) = rest.split_at_mut(n * n);
                let (predictions, rest) = scratch.split_at_mut(self.outputs());
                // The adjoints of one time's weights, and of its prediction.
                let (seeds, carried) = rest[..2 * n].split_at_mut(n);
                for t in (0..self.times).rev() {
                    let row = t * n..(t + 1) * n;
                    seeds.copy_from_slice(&output_adjoint[row.clone()]);
                    if t + 1 < self.times {
                        let weights = &output[row.clone()];
                        let scale = 1.0 / weights.iter().sum::<f64>();
                        let by_sum = dot(carried, &predictions[row.end..][..n]);
                        for i in 0..n {
                            seeds[i] += scale * (dot(carried, &transitions[i * n..][..n]) - by_sum);
                            add_scaled(
                                &mut by_transition[i * n..][..n],
                                scale * weights[i],
                                carried,
                            );
                        }
                    }
                    for (j, at) in row.enumerate() {
                        by_density[at] += seeds[j] * predictions[at];
                        carried[j] = seeds[j] * densities[at];
                    }
                }
                add_scaled(by_first, 1.0, carried);
            },
        );
    }
}
