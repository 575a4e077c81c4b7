//! Generators, on a normal mixture whose score is known at every level.

use ergode_sample::TargetError;
use ergode_sample::score::{Generated, Generator, Level, Prediction, Schedule, Spacing, Variance};

const LIGHT_WEIGHT: f64 = 0.2;
const SD: f64 = 0.3;

/// Modes at -2 and 2. With `blind`, the score is that of the nearer mode alone,
/// which knows nothing of weights.
fn score(x: f64, level: Level, blind: bool) -> f64 {
    let mode = 2.0 * level.signal;
    let variance = (SD * level.signal).powi(2) + level.noise.powi(2);
    let odds = (1.0 - LIGHT_WEIGHT) / LIGHT_WEIGHT * (2.0 * x * mode / variance).exp();
    let side = if blind {
        x.signum()
    } else {
        1.0 - 2.0 / (1.0 + odds)
    };
    (side * mode - x) / variance
}

fn each(
    output: impl Fn(f64, Level) -> f64,
) -> impl FnMut(&[f64], Level, &mut [f64]) -> Result<(), TargetError> {
    move |batch, level, outputs| {
        outputs
            .iter_mut()
            .zip(batch)
            .for_each(|(y, &x)| *y = output(x, level));
        Ok(())
    }
}

fn noise(step: usize) -> f64 {
    (1.0 + 7.0 * step as f64).cos()
}

/// Hands a batch of one value each step's [`noise`] in turn.
fn given_noise() -> impl FnMut(&mut [f64]) -> Result<(), TargetError> {
    let mut noises = (0..).map(noise);
    move |z| {
        z[0] = noises.next().unwrap();
        Ok(())
    }
}

/// The errors of the light mode's weight and of the variance about the modes,
/// in standard errors.
fn errors(generator: &Generator, blind: bool) -> [f64; 2] {
    let Generated { values, .. } = generator
        .generate(3000, 1, 1, each(|x, at| score(x, at, blind)))
        .unwrap();
    let count = values.len() as f64;
    let weight = values.iter().filter(|&&x| x < 0.0).count() as f64 / count;
    let variance = values
        .iter()
        .map(|x| ((x.abs() - 2.0) / SD).powi(2))
        .sum::<f64>()
        / count;
    [
        (weight - LIGHT_WEIGHT) / (LIGHT_WEIGHT * (1.0 - LIGHT_WEIGHT) / count).sqrt(),
        (variance - 1.0) / (2.0 / count).sqrt(),
    ]
}

#[test]
fn every_generator_recovers_the_weights_and_widths() {
    for (name, generator) in [
        ("annealed Langevin", Generator::annealed_langevin()),
        ("DDPM", Generator::ddpm()),
        ("exploding", Generator::variance_exploding()),
        ("preserving", Generator::variance_preserving()),
        ("predictor-corrector", Generator::predictor_corrector()),
    ] {
        let errors = errors(&generator, false);
        assert!(
            errors.iter().all(|error| error.abs() < 4.0),
            "{name}: {errors:?}"
        );
    }
}

#[test]
fn a_score_without_weights_is_caught() {
    assert!(errors(&Generator::predictor_corrector(), true)[0] > 10.0);
}

#[test]
fn every_kind_of_prediction_gives_the_same_samples() {
    for schedule in [
        Generator::ddpm().schedule,
        Generator::variance_exploding().schedule,
    ] {
        let generate = |prediction| {
            let model = each(move |x, level| {
                let noise = -level.noise * score(x, level, false);
                let data = (x - level.noise * noise) / level.signal;
                match prediction {
                    Prediction::Score => score(x, level, false),
                    Prediction::Noise => noise,
                    Prediction::Data => data,
                    Prediction::Velocity => level.signal * noise - level.noise * data,
                }
            });
            let generator = Generator {
                schedule: schedule.clone(),
                prediction,
                ..Generator::ddpm()
            };
            generator.generate(5, 2, 3, model).unwrap().values
        };
        let expected = generate(Prediction::Score);
        for prediction in [Prediction::Noise, Prediction::Data, Prediction::Velocity] {
            assert!(
                generate(prediction)
                    .iter()
                    .zip(&expected)
                    .all(|(a, b)| (a - b).abs() < 1e-9)
            );
        }
    }
}

/// Against equations 7 and 15 of Ho, Jain and Abbeel, in the paper's own
/// variables.
#[test]
fn ddpm_follows_the_paper_step_for_step_on_given_noise() {
    let betas = Schedule::linear_betas(1e-4, 0.02, 1000);
    let alpha_bar = |t: usize| betas[..=t].iter().map(|beta| 1.0 - beta).product::<f64>();
    let network = |x: f64, t: usize| (x + 0.002 * t as f64).sin();
    for (spacing, timesteps) in [
        (Spacing::Leading, [830, 664, 498, 332, 166, 0]),
        (Spacing::Trailing, [999, 832, 666, 499, 332, 166]),
        (Spacing::Linspace, [999, 799, 599, 400, 200, 0]),
    ] {
        for variance in [Variance::Small, Variance::Large] {
            let mut x = noise(0);
            for (step, &t) in timesteps.iter().enumerate() {
                let now = alpha_bar(t);
                let next = timesteps.get(step + 1).map_or(1.0, |&t| alpha_bar(t));
                let beta = 1.0 - now / next;
                let clean =
                    ((x - (1.0 - now).sqrt() * network(x, t)) / now.sqrt()).clamp(-1.0, 1.0);
                x = (next.sqrt() * beta * clean + (1.0 - beta).sqrt() * (1.0 - next) * x)
                    / (1.0 - now);
                let share = if variance == Variance::Small {
                    (1.0 - next) / (1.0 - now)
                } else {
                    1.0
                };
                x += if t > 0 {
                    (share * beta).sqrt() * noise(step + 1)
                } else {
                    0.0
                };
            }
            let generator = Generator {
                schedule: Schedule::strided(betas.clone(), 6, spacing),
                predictor: Some(variance),
                prediction: Prediction::Noise,
                clip: Some(1.0),
                ..Generator::ddpm()
            };
            let model = each(|x, level| network(x, level.timestep.unwrap()));
            let generated = generator.generate_with(1, 1, given_noise(), model).unwrap();
            assert!(
                (generated.values[0] - x).abs() < 1e-12,
                "{spacing:?} {variance:?}"
            );
            assert_eq!(generated.evaluations, 6);
        }
    }
}

/// The samples forget their start and most of their corrections, so those are
/// followed exactly.
#[test]
fn langevin_steps_follow_their_formula_from_the_widest_noise() {
    for schedule in [
        Schedule::Exploding {
            largest: 5.0,
            smallest: 0.5,
            levels: 2,
        },
        Schedule::Preserving {
            first_rate: 0.1,
            last_rate: 2.0,
            levels: 2,
        },
    ] {
        let levels = schedule.levels().unwrap();
        let mut x = levels[0].signal.hypot(levels[0].noise) * noise(0);
        for step in 0..6 {
            let level = levels[step / 3];
            let e = 0.2 * level.noise.powi(2);
            x += 0.5 * e * score(x, level, false) + e.sqrt() * noise(step + 1);
        }
        let clean = (x + levels[1].noise.powi(2) * score(x, levels[1], false)) / levels[1].signal;
        let generator = Generator {
            schedule,
            corrections: 3,
            ..Generator::annealed_langevin()
        };
        let generated = generator
            .generate_with(1, 1, given_noise(), each(|x, at| score(x, at, false)))
            .unwrap();
        assert!((generated.values[0] - clean).abs() < 1e-12, "{generator:?}");
        assert_eq!(generated.evaluations, 7);
    }
}

#[test]
fn bad_settings_and_bad_models_are_named() {
    let failure = |generator: Generator, rows, output: f64| {
        generator
            .generate(rows, 2, 1, each(move |_, _| output))
            .unwrap_err()
            .to_string()
    };
    let with = |schedule| {
        failure(
            Generator {
                schedule,
                ..Generator::ddpm()
            },
            1,
            0.0,
        )
    };
    for (message, expected) in [
        (failure(Generator::ddpm(), 0, 0.0), "at least one row"),
        (
            failure(Generator::ddpm(), usize::MAX, 0.0),
            "doesn't fit in memory",
        ),
        (
            failure(Generator::ddpm(), 1, f64::NAN),
            "output is NaN in row 1 at noise level",
        ),
        (failure(Generator::ddpm(), 1, f64::MAX), "the batch is inf"),
        (
            failure(
                Generator {
                    predictor: None,
                    ..Generator::ddpm()
                },
                1,
                0.0,
            ),
            "needs a predictor",
        ),
        (
            with(Schedule::Exploding {
                largest: 1.0,
                smallest: 2.0,
                levels: 9,
            }),
            "under the largest",
        ),
        (
            with(Schedule::Preserving {
                first_rate: 0.1,
                last_rate: 1e9,
                levels: 9,
            }),
            "vanishes",
        ),
        (
            with(Schedule::Discrete {
                betas: vec![0.1; 3],
                timesteps: vec![0, 2],
            }),
            "falling order",
        ),
        (
            with(Schedule::strided(vec![], 5, Spacing::Leading)),
            "must be timesteps",
        ),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}
