//! Generators that turn noise into samples, given the score of the data at each
//! level of noise.
//!
//! They follow a schedule once, and are not chains in equilibrium, so their
//! output has no R-hat and no ESS. Every method here is a series of one move:
//! ask the model for the clean data behind the batch, then take a linear blend
//! of the batch, that answer and fresh noise. Only the three weights differ.
//!
//! ```
//! # use ergode_sample as ergode;
//! use ergode::score::Generator;
//!
//! // Data from N(2, 0.5²), whose noisy versions are normal too.
//! let generated = Generator::variance_preserving().generate(500, 1, 7, |batch, level, scores| {
//!     let variance = (0.5 * level.signal).powi(2) + level.noise.powi(2);
//!     for (x, score) in batch.iter().zip(scores) {
//!         *score = (2.0 * level.signal - x) / variance;
//!     }
//!     Ok(())
//! })?;
//! let mean = generated.rows().map(|row| row[0]).sum::<f64>() / 500.0;
//! assert!((mean - 2.0).abs() < 4.0 * 0.5 / 500_f64.sqrt());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod schedule;
mod step;

use rand::Rng;
use rand_distr::StandardNormal;

pub use crate::error::Error;
use crate::error::{TargetError, require};
use crate::math::random::Random;
pub use schedule::{Level, Schedule, Spacing};
use step::Step;
pub use step::{Prediction, Variance};

/// A method of generation. The constructors suit data whose scale is about 1,
/// and any field can be changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Generator {
    pub schedule: Schedule,
    /// The noise that a reverse diffusion step adds between levels. `None`
    /// takes no such steps.
    pub predictor: Option<Variance>,
    /// Langevin steps at each level.
    pub corrections: usize,
    /// Their step size over the level's noise variance, whose inverse bounds
    /// the curvature of any noisy data.
    pub langevin_step: f64,
    /// What the model's output means.
    pub prediction: Prediction,
    /// Clamps each estimate of the clean data to within this of zero.
    pub clip: Option<f64>,
}

/// Independent samples, which are as accurate as the score and the schedule
/// allow.
#[derive(Clone, Debug, PartialEq)]
pub struct Generated {
    /// The rows, one after another.
    pub values: Vec<f64>,
    pub dimension: usize,
    /// How many times the model was called, each time on the whole batch.
    pub evaluations: usize,
}

impl Generated {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks_exact(self.dimension)
    }
}

impl Generator {
    /// The reverse of the SDE that only adds noise (Song and others 2021).
    pub fn variance_exploding() -> Generator {
        Generator {
            schedule: Schedule::exploding(1000),
            predictor: Some(Variance::Large),
            corrections: 0,
            langevin_step: 0.2,
            prediction: Prediction::Score,
            clip: None,
        }
    }

    /// The reverse of the SDE that shrinks the data as it adds noise (Song and
    /// others 2021).
    pub fn variance_preserving() -> Generator {
        let schedule = Schedule::Preserving {
            first_rate: 0.1,
            last_rate: 20.0,
            levels: 1000,
        };
        Generator {
            schedule,
            ..Generator::variance_exploding()
        }
    }

    /// Reverse diffusion, with a Langevin step at each level to mend its error.
    pub fn predictor_corrector() -> Generator {
        Generator {
            schedule: Schedule::exploding(500),
            corrections: 1,
            ..Generator::variance_exploding()
        }
    }

    /// Langevin steps alone, at falling levels of noise (Song and Ermon 2019).
    pub fn annealed_langevin() -> Generator {
        let schedule = Schedule::exploding(100);
        Generator {
            schedule,
            predictor: None,
            corrections: 50,
            ..Generator::variance_exploding()
        }
    }

    /// Ancestral steps through the 1,000 timesteps of Ho, Jain and Abbeel
    /// (2020).
    pub fn ddpm() -> Generator {
        let betas = Schedule::linear_betas(1e-4, 0.02, 1000);
        let schedule = Schedule::strided(betas, 1000, Spacing::Leading);
        Generator {
            schedule,
            predictor: Some(Variance::Small),
            ..Generator::variance_exploding()
        }
    }

    /// Makes `rows` samples of length `dimension`.
    /// `model(batch, level, output)` fills `output`, which is laid out as
    /// `batch` is, one row after another.
    pub fn generate(
        &self,
        rows: usize,
        dimension: usize,
        seed: u64,
        model: impl FnMut(&[f64], Level, &mut [f64]) -> Result<(), TargetError>,
    ) -> Result<Generated, Error> {
        let mut random = Random::new(seed, 0);
        let noise = |noise: &mut [f64]| {
            noise.fill_with(|| random.sample(StandardNormal));
            Ok(())
        };
        self.generate_with(rows, dimension, noise, model)
    }

    /// The same, with your own standard normal noise: one batch for the start,
    /// then one for each step that adds any.
    pub fn generate_with(
        &self,
        rows: usize,
        dimension: usize,
        mut noise: impl FnMut(&mut [f64]) -> Result<(), TargetError>,
        mut model: impl FnMut(&[f64], Level, &mut [f64]) -> Result<(), TargetError>,
    ) -> Result<Generated, Error> {
        self.validate(rows, dimension)?;
        let levels = self.schedule.levels()?;
        let mut batch = zeros(rows, dimension)?;
        let mut output = zeros(rows, dimension)?;
        noise(&mut batch)?;
        let spread = levels[0].signal.hypot(levels[0].noise);
        for x in batch.iter_mut() {
            *x *= spread;
        }

        let clip = self.clip.unwrap_or(f64::INFINITY);
        let mut evaluations = 0;
        for step in self.steps(&levels) {
            model(&batch, step.level, &mut output)?;
            evaluations += 1;
            check_finite("the model's output", &output, dimension, step.level)?;
            let (by_batch, by_output) = self.prediction.clean_data(step.level);
            for (x, y) in batch.iter_mut().zip(&output) {
                *x =
                    step.keep * *x + step.pull * (by_batch * *x + by_output * y).clamp(-clip, clip);
            }
            if step.spread > 0.0 {
                noise(&mut output)?;
                for (x, z) in batch.iter_mut().zip(&output) {
                    *x += step.spread * z;
                }
            }
            check_finite("the batch", &batch, dimension, step.level)?;
        }
        Ok(Generated {
            values: batch,
            dimension,
            evaluations,
        })
    }

    /// Every method ends with a step to the clean data, which takes off the
    /// last level's noise.
    fn steps(&self, levels: &[Level]) -> impl Iterator<Item = Step> {
        levels.iter().enumerate().flat_map(move |(index, &level)| {
            let corrections =
                std::iter::repeat_n(Step::langevin(level, self.langevin_step), self.corrections);
            let onward = match levels.get(index + 1) {
                Some(&next) => self
                    .predictor
                    .map(|variance| Step::reverse(level, next, variance)),
                None => Some(Step::last(level, self.predictor)),
            };
            corrections.chain(onward)
        })
    }

    fn validate(&self, rows: usize, dimension: usize) -> Result<(), Error> {
        require(
            rows > 0 && dimension > 0,
            "a batch needs at least one row and one dimension",
        )?;
        require(
            self.predictor.is_some() || self.corrections > 0,
            "a generator needs a predictor, corrections or both",
        )?;
        require(
            self.langevin_step > 0.0 && self.langevin_step < 4.0,
            "the Langevin step must be positive, and under 4, where it can blow up",
        )?;
        require(
            self.clip.is_none_or(|clip| clip > 0.0),
            "the clipping range must be positive",
        )
    }
}

fn zeros(rows: usize, dimension: usize) -> Result<Vec<f64>, Error> {
    let mut values = Vec::new();
    let size = rows.saturating_mul(dimension);
    let too_large = format!("a batch of {rows} rows of {dimension} doesn't fit in memory");
    require(values.try_reserve_exact(size).is_ok(), &too_large)?;
    values.resize(size, 0.0);
    Ok(values)
}

fn check_finite(
    what: &str,
    values: &[f64],
    dimension: usize,
    level: Level,
) -> Result<(), TargetError> {
    let Some(index) = values.iter().position(|value| !value.is_finite()) else {
        return Ok(());
    };
    let value = values[index];
    let row = index / dimension + 1;
    let noise = level.noise;
    Err(format!(
        "{what} is {value} in row {row} at noise level {noise:.3e}; check the model's sign and scale"
    )
    .into())
}
