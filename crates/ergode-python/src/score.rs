//! Generators from a score. Python gives a batch its shape; here it is flat.

use ergode::TargetError;
use ergode::score::{Generator, Level, Prediction, Schedule, Spacing, Variance};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{array, fill};
use crate::error::raise;

/// The classes of `ergode.score`, told apart by their attributes.
#[derive(FromPyObject)]
enum Given {
    Exploding {
        largest: f64,
        smallest: f64,
        levels: usize,
    },
    Preserving {
        first_rate: f64,
        last_rate: f64,
        levels: usize,
    },
    Listed {
        betas: Vec<f64>,
        timesteps: Vec<usize>,
    },
    Strided {
        betas: Vec<f64>,
        timesteps: Option<usize>,
        spacing: String,
    },
}

/// What is `None` stays as the method has it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    method: String,
    schedule: Option<Given>,
    prediction: String,
    clip: Option<f64>,
    variance: Option<String>,
    corrections: Option<usize>,
    langevin_step: Option<f64>,
}

fn named<T: Copy>(option: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices
        .iter()
        .find(|choice| choice.0 == name)
        .map(|choice| choice.1)
        .ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            PyValueError::new_err(format!(
                "`{option}` must be one of {}, not {name:?}",
                names.join(", ")
            ))
        })
}

impl Given {
    fn schedule(self) -> PyResult<Schedule> {
        use Spacing::{Leading, Linspace, Trailing};
        Ok(match self {
            Given::Exploding {
                largest,
                smallest,
                levels,
            } => Schedule::Exploding {
                largest,
                smallest,
                levels,
            },
            Given::Preserving {
                first_rate,
                last_rate,
                levels,
            } => Schedule::Preserving {
                first_rate,
                last_rate,
                levels,
            },
            Given::Listed { betas, timesteps } => Schedule::Discrete { betas, timesteps },
            Given::Strided {
                betas,
                timesteps,
                spacing,
            } => {
                let spacings = [
                    ("leading", Leading),
                    ("trailing", Trailing),
                    ("linspace", Linspace),
                ];
                Schedule::strided(
                    betas,
                    timesteps.unwrap_or(usize::MAX),
                    named("spacing", &spacing, &spacings)?,
                )
            }
        })
    }
}

impl Options {
    fn generator(self) -> PyResult<Generator> {
        use Prediction::{Data, Noise, Score, Velocity};
        let methods: [(_, fn() -> Generator); _] = [
            ("ddpm", Generator::ddpm),
            ("variance-preserving", Generator::variance_preserving),
            ("variance-exploding", Generator::variance_exploding),
            ("predictor-corrector", Generator::predictor_corrector),
            ("annealed-langevin", Generator::annealed_langevin),
        ];
        let predictions = [
            ("score", Score),
            ("noise", Noise),
            ("data", Data),
            ("velocity", Velocity),
        ];
        let variance = |name: String| {
            named(
                "variance",
                &name,
                &[("small", Variance::Small), ("large", Variance::Large)],
            )
        };
        let usual = named("method", &self.method, &methods)?();
        Ok(Generator {
            schedule: self.schedule.map_or(Ok(usual.schedule), Given::schedule)?,
            predictor: self.variance.map(variance).transpose()?.or(usual.predictor),
            corrections: self.corrections.unwrap_or(usual.corrections),
            langevin_step: self.langevin_step.unwrap_or(usual.langevin_step),
            prediction: named("prediction", &self.prediction, &predictions)?,
            clip: self.clip,
        })
    }
}

/// `noise` is a seed, or a function that returns a batch of it.
#[pyfunction]
pub fn reverse<'py>(
    model: &Bound<'py, PyAny>,
    rows: usize,
    dimension: usize,
    options: Options,
    noise: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let py = model.py();
    let generator = options.generator()?;
    let ask = |batch: &[f64], level: Level, output: &mut [f64]| -> Result<(), TargetError> {
        let answer = model.call1((array(py, batch), level.signal, level.noise, level.timestep))?;
        Ok(fill(&answer, output, "the model's output")?)
    };
    let generated = if noise.is_callable() {
        generator.generate_with(
            rows,
            dimension,
            |into| Ok(fill(&noise.call0()?, into, "the noise")?),
            ask,
        )
    } else {
        generator.generate(rows, dimension, noise.extract()?, ask)
    };
    let refusal = |error| match error {
        ergode::score::Error::Settings(rule) => PyValueError::new_err(rule),
        error => raise(error),
    };
    Ok(PyArray1::from_vec(py, generated.map_err(refusal)?.values))
}
