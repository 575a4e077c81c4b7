//! The levels of noise that a generator passes through.

use crate::error::{Error, require};

/// The continuous schedules are refused beyond this, where rounding outweighs a
/// step.
const MAX_LEVELS: usize = 10_000_000;
/// Where the variance-preserving SDE stops, since a score may be unbounded at
/// time 0.
const LAST_TIME: f64 = 1e-3;

/// A point at this level is `signal` × data + `noise` × a standard normal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub signal: f64,
    pub noise: f64,
    /// Its index in a [`Schedule::Discrete`], which is what a network trained
    /// on one takes.
    pub timestep: Option<usize>,
}

/// How the data was noised. The first level should drown the data, and the last
/// should hardly blur it.
#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    /// The signal stays 1, and the noise falls geometrically.
    Exploding {
        largest: f64,
        smallest: f64,
        levels: usize,
    },
    /// dx = -(β/2) x dt + √β dW, where β rises linearly from `first_rate` at
    /// time 0 to `last_rate` at time 1.
    Preserving {
        first_rate: f64,
        last_rate: f64,
        levels: usize,
    },
    /// Timestep t multiplies by √(1 - βₜ) and adds variance βₜ. `timesteps` are
    /// those to visit, in falling order.
    Discrete {
        betas: Vec<f64>,
        timesteps: Vec<usize>,
    },
}

/// Which timesteps a shortened schedule visits, as Lin and others (2024) name
/// the choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// A whole stride, counted up from timestep 0.
    Leading,
    /// Evenly, counted down from the last timestep.
    Trailing,
    /// Evenly, with both ends.
    Linspace,
}

impl Schedule {
    pub(super) fn exploding(levels: usize) -> Schedule {
        Schedule::Exploding {
            largest: 100.0,
            smallest: 0.01,
            levels,
        }
    }

    /// `count` evenly spaced variances.
    pub fn linear_betas(first: f64, last: f64, count: usize) -> Vec<f64> {
        linspace(first, last, count).collect()
    }

    /// A discrete schedule that visits only `steps` of its timesteps, or all if
    /// it has no more.
    pub fn strided(betas: Vec<f64>, steps: usize, spacing: Spacing) -> Schedule {
        let count = betas.len();
        let steps = steps.min(betas.len());
        let whole = |time: f64| time.round_ties_even() as usize;
        let stride = count as f64 / steps as f64;
        let timesteps = match spacing {
            Spacing::Leading => (0..steps)
                .rev()
                .map(|step| step * (count / steps))
                .collect(),
            Spacing::Trailing => (0..steps)
                .map(|step| whole(count as f64 - step as f64 * stride) - 1)
                .collect(),
            Spacing::Linspace => linspace(0.0, count as f64 - 1.0, steps)
                .rev()
                .map(whole)
                .collect(),
        };
        Schedule::Discrete { betas, timesteps }
    }

    /// The levels, noisiest first.
    pub fn levels(&self) -> Result<Vec<Level>, Error> {
        let spaced = |first, last, levels| {
            let rule = format!(
                "a continuous schedule must have from 2 to {MAX_LEVELS} levels, not {levels}"
            );
            require((2..=MAX_LEVELS).contains(&levels), &rule)
                .map(|()| linspace(first, last, levels))
        };
        let levels: Vec<Level> = match *self {
            Schedule::Exploding {
                largest,
                smallest,
                levels,
            } => {
                let rule = "the smallest noise level must be positive, and under the largest";
                require(0.0 < smallest && smallest < largest, rule)?;
                let level = |log: f64| Level {
                    signal: 1.0,
                    noise: log.exp(),
                    timestep: None,
                };
                spaced(largest.ln(), smallest.ln(), levels)?
                    .map(level)
                    .collect()
            }
            Schedule::Preserving {
                first_rate,
                last_rate,
                levels,
            } => {
                require(
                    first_rate >= 0.0 && last_rate > 0.0,
                    "the rates of a schedule must be positive",
                )?;
                let level = |t: f64| {
                    preserving(-t * (first_rate + 0.5 * t * (last_rate - first_rate)), None)
                };
                spaced(1.0, LAST_TIME, levels)?.map(level).collect()
            }
            Schedule::Discrete {
                ref betas,
                ref timesteps,
            } => discrete(betas, timesteps)?,
        };
        let usable =
            |level: &Level| level.signal.is_normal() && (level.noise * level.noise).is_normal();
        require(
            levels.iter().all(usable),
            "the schedule's signal or noise overflows or vanishes",
        )?;
        Ok(levels)
    }
}

fn discrete(betas: &[f64], timesteps: &[usize]) -> Result<Vec<Level>, Error> {
    require(
        betas.iter().all(|&beta| beta > 0.0 && beta < 1.0),
        "each beta must be between 0 and 1",
    )?;
    require(
        timesteps.first().is_some_and(|&first| first < betas.len())
            && timesteps.is_sorted_by(|a, b| a > b),
        &format!(
            "there must be timesteps, in falling order and under {}, the number of betas",
            betas.len()
        ),
    )?;
    let accumulate = |total: &mut f64, beta: &f64| {
        *total += (-beta).ln_1p();
        Some(*total)
    };
    let log_powers: Vec<f64> = betas.iter().scan(0.0, accumulate).collect();
    Ok(timesteps
        .iter()
        .map(|&timestep| preserving(log_powers[timestep], Some(timestep)))
        .collect())
}

/// The level whose squared signal has this log, and whose squared noise makes
/// that up to 1.
fn preserving(log_power: f64, timestep: Option<usize>) -> Level {
    Level {
        signal: (0.5 * log_power).exp(),
        noise: (-log_power.exp_m1()).sqrt(),
        timestep,
    }
}

fn linspace(first: f64, last: f64, count: usize) -> impl DoubleEndedIterator<Item = f64> {
    let stride = (last - first) / (count.max(2) - 1) as f64;
    (0..count).map(move |index| first + index as f64 * stride)
}
