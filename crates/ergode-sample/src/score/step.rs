//! The weights of each kind of move.

use super::Level;

/// What a model says about a noisy point x = signal × data + noise × z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// The gradient of the log density of x.
    Score,
    /// The mean of z.
    Noise,
    /// The mean of the data.
    Data,
    /// The mean of signal × z - noise × data.
    Velocity,
}

impl Prediction {
    /// The weights of x and of the model's output in the mean of the data, by
    /// Tweedie's formula.
    pub(super) fn clean_data(self, Level { signal, noise, .. }: Level) -> (f64, f64) {
        let power = signal * signal + noise * noise;
        match self {
            Prediction::Score => (signal.recip(), noise * noise / signal),
            Prediction::Noise => (signal.recip(), -noise / signal),
            Prediction::Data => (0.0, 1.0),
            Prediction::Velocity => (signal / power, -noise / power),
        }
    }
}

/// How much noise a reverse step adds. The two agree as steps get small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variance {
    /// The variance given the clean data, which is exact if the data is one
    /// point.
    Small,
    /// The variance of the forward step, as the reverse SDE has it.
    Large,
}

/// x becomes `keep` × x + `pull` × (the mean of the data, given x at `level`) +
/// `spread` × z.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub level: Level,
    pub keep: f64,
    pub pull: f64,
    pub spread: f64,
}

impl Step {
    /// x + (e/2) score + √e z, where e is `size` times the noise variance.
    pub fn langevin(level: Level, size: f64) -> Step {
        let spread = level.noise * size.sqrt();
        Step {
            level,
            keep: 1.0 - 0.5 * size,
            pull: 0.5 * size * level.signal,
            spread,
        }
    }

    /// Ho, Jain and Abbeel's equation 7, for any two levels. It is also a step
    /// of the reverse SDE that takes the linear drift exactly and holds the
    /// score fixed.
    pub fn reverse(level: Level, next: Level, variance: Variance) -> Step {
        let shrinkage = level.signal / next.signal;
        let left = (next.noise / level.noise).powi(2);
        // The share of this level's noise variance that the forward step adds.
        let added = (1.0 - shrinkage * shrinkage * left).max(0.0);
        let scale = if variance == Variance::Small {
            next.noise
        } else {
            level.noise
        };
        Step {
            level,
            keep: shrinkage * left,
            pull: next.signal * added,
            spread: scale * added.sqrt(),
        }
    }

    /// To the mean of the data. By convention, a discrete schedule that ends
    /// above timestep 0 still adds noise.
    pub fn last(level: Level, predictor: Option<Variance>) -> Step {
        let variance = predictor
            .filter(|_| level.timestep > Some(0))
            .unwrap_or(Variance::Small);
        Step::reverse(
            level,
            Level {
                signal: 1.0,
                noise: 0.0,
                timestep: None,
            },
            variance,
        )
    }
}
