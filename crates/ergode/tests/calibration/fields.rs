//! Sampling in the coordinates of a latent Gaussian field, on a small program of
//! each kind.

use ergode::{Data, Density, Fit, Model, Settings, Target};
use ergode_sample::field::Field;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::planted::WrongJacobian;
use crate::{are_uniform, ranked_fit};

const SLOPES: &str = include_str!("programs/slopes.stan");
const MARKOV_FIELD: &str = include_str!("programs/markov_field.stan");
const AUTOREGRESSION: &str = include_str!("programs/autoregression.stan");
const VOLATILITY: &str = include_str!("programs/volatility.stan");
const GAUSSIAN_PROCESS: &str = include_str!("programs/gaussian_process.stan");
const ITEM_RESPONSE: &str = include_str!("programs/item_response.stan");
const RENEWAL: &str = include_str!("programs/renewal.stan");

/// A level that often presses against its lower bound, and that a slope can stand
/// in for.
const BOUNDED_LEVEL: &str = include_str!("programs/bounded_level.stan");

const FITS: usize = 80;

fn model(program: &str, seed: u64) -> Model {
    Model::from_source(program, Data::default(), seed).unwrap()
}

fn is_in_field(fit: &Fit) -> bool {
    let choice = fit.reports[0].choice.as_deref();
    choice.is_some_and(|choice| choice.contains("latent field"))
}

/// Whether each rank is uniform, over the fits that chose the field. That choice
/// depends on the true values only through the data, so it biases no rank.
fn is_calibrated<T: Target>(target: impl Fn(u64) -> T) -> Vec<bool> {
    let fits = (0..4 * FITS as u64).map(|seed| ranked_fit(&target(seed), seed, None, 12));
    let fits = Vec::from_iter(fits.filter(is_in_field).take(FITS));
    assert_eq!(fits.len(), FITS, "too few fits chose the field");
    are_uniform(fits.into_iter())
}

#[track_caller]
fn assert_calibrated(program: &str) {
    let ranks = is_calibrated(|seed| model(program, seed));
    assert!(ranks.len() >= 3 && !ranks.contains(&false), "{ranks:?}");
}

#[test]
fn correlated_slopes_are_calibrated() {
    assert_calibrated(SLOPES);
}

#[test]
fn a_markov_field_is_calibrated() {
    assert_calibrated(MARKOV_FIELD);
}

#[test]
fn an_autoregression_is_calibrated() {
    assert_calibrated(AUTOREGRESSION);
}

#[test]
fn stochastic_volatility_is_calibrated() {
    assert_calibrated(VOLATILITY);
}

#[test]
fn a_gaussian_process_is_calibrated() {
    assert_calibrated(GAUSSIAN_PROCESS);
}

#[test]
fn item_responses_are_calibrated() {
    assert_calibrated(ITEM_RESPONSE);
}

#[test]
fn a_renewal_equation_is_calibrated() {
    assert_calibrated(RENEWAL);
}

#[test]
fn a_bounded_level_is_calibrated() {
    let walled = model(BOUNDED_LEVEL, 1);
    let field = walled.field(&vec![0.1; walled.dimension()], &|_| true);
    assert!(field.unwrap().plan().blocks[0].has_walls);
    assert_calibrated(BOUNDED_LEVEL);
    let faulty = |seed| WrongJacobian(model(BOUNDED_LEVEL, seed), 0.9);
    assert!(is_calibrated(faulty).contains(&false));
}

#[test]
fn a_wrong_jacobian_is_not_calibrated() {
    assert!(!is_calibrated(|seed| WrongJacobian(model(VOLATILITY, seed), 0.93))[0]);
}

/// Two factors that are too large and too well crossed to share a block.
const CROSSED: &str = "
    transformed data {
      int J = 300, N = 6000;
      array[N] int row, column;
      for (n in 1:N) { row[n] = 1 + n % J; column[n] = discrete_range_rng(1, J); }
      vector[J] a0 = to_vector(normal_rng(rep_vector(0, J), 1));
      vector[J] b0 = to_vector(normal_rng(rep_vector(0, J), 0.5));
      array[N] real y = normal_rng(a0[row] + b0[column], 0.05);
    }
    parameters { real mu; vector<lower=0>[2] tau; real<lower=0> sigma; vector[J] a; vector[J] b; }
    model {
      a ~ std_normal(); b ~ normal(0, tau[2]);
      y ~ normal(mu + tau[1] * a[row] + b[column], sigma);
    }
    generated quantities {
      // By parts, the slope of the log density has a mean of 0, and its product
      // with the coordinate has one of -1.
      real by_tau = dot_self(b) / tau[2]^2 - J + 1;
      real by_sigma, by_b;
      {
        vector[N] residual = to_vector(y) - mu - tau[1] * a[row] - b[column];
        by_sigma = dot_self(residual) / sigma^2 - N + 1;
        by_b = dot_product(residual, b[column]) / sigma^2 - dot_self(b) / tau[2]^2 + J;
      }
    }";

/// Whether each identity of [`CROSSED`] holds within Monte Carlo error.
fn identities_hold(target: &impl Target) -> [bool; 3] {
    let settings = Settings {
        seed: 1,
        draws: 500,
        ..Settings::default()
    };
    let fit = ergode::sample(target, &settings).unwrap();
    let notes = &fit.reports[0].notes;
    assert!(notes.concat().contains("2 blocks"), "{notes:?}");
    let summary = fit.summary();
    ["by_tau", "by_sigma", "by_b"].map(|name| {
        let row = summary.variables.iter().find(|row| row.name == name);
        let estimates = &row.unwrap().estimates;
        assert!(estimates.ess_bulk > 300.0);
        estimates.mean.abs() < 4.0 * estimates.mcse_mean
    })
}

#[test]
fn crossed_effects_in_blocks_are_exact() {
    assert_eq!(identities_hold(&model(CROSSED, 1)), [true; 3]);
    assert!(identities_hold(&WrongJacobian(model(CROSSED, 1), 0.9)).contains(&false));
}

/// One group has only successes, so its effect has its prior's heavy tail.
fn separated(successes: u32) -> Model {
    let program = format!(
        "parameters {{ real<lower=0> tau, sigma; real lone; vector[60] walk; }}
        model {{
          tau ~ inv_gamma(2, 2); lone ~ normal(0, tau); {successes} ~ binomial_logit({successes}, lone);
          sigma ~ lognormal(-3, 1); walk[2:] ~ normal(walk[:59], sigma);
          sin(linspaced_vector(60, 0, 0.3)) ~ student_t(30, walk, 1);
        }}
        generated quantities {{ int is_far = lone > 5; }}"
    );
    model(&program, 1)
}

#[test]
fn a_separated_group_has_its_whole_tail() {
    let logs = |low: i32, high: i32| (low..high).map(|at| (f64::from(at) + 0.5) / 50.0);
    let mut masses = [0.0; 2];
    for tau in logs(-150, 350).map(f64::exp) {
        for z in logs(-300, 300) {
            let prior = (-2.0 / tau - 0.5 * z * z).exp() / tau.powi(2);
            masses[usize::from(tau * z > 5.0)] += prior / (1.0 + (-tau * z).exp()).powi(4);
        }
    }
    let exact = masses[1] / (masses[0] + masses[1]);
    // In about one run in ten a chain sticks in the tail, which the verdict must say.
    let errors = |successes| {
        let model = separated(successes);
        let error = |seed| {
            let settings = Settings {
                seed,
                draws: 4000,
                ..Settings::default()
            };
            let fit = ergode::sample(&model, &settings).unwrap();
            assert!(is_in_field(&fit));
            let summary = fit.summary();
            let row = summary.variables.iter().find(|row| row.name == "is_far");
            let estimates = &row.unwrap().estimates;
            let error = (estimates.mean - exact).abs() / estimates.mcse_mean;
            summary.verdict.ok.then_some((error, estimates.ess_bulk))
        };
        let clean = Vec::from_iter((1..=5).filter_map(error));
        let mixed = clean.iter().filter(|(_, ess)| *ess > 2000.0);
        assert!(mixed.count() >= 3, "{clean:?}");
        clean.into_iter().map(|(error, _)| error)
    };
    assert!(errors(4).all(|error| error < 4.0));
    assert!(errors(8).all(|error| error > 4.0));
}

#[test]
fn a_low_and_wide_mode_is_not_lost_in_a_field() {
    let mixture = "target += log_mix(0.9, normal_lpdf(a | 1, 0.03) + normal_lpdf(x | 0, 0.5),
                                    normal_lpdf(a | -1, 0.03) + normal_lpdf(x | 0, 1.5));";
    for prior in ["u ~ std_normal();", "u ~ normal(0, tau);"] {
        let program = format!(
            "parameters {{ real a; vector[99] x; real<lower=0> tau; vector[20] u; }}
            model {{ tau ~ lognormal(0, 0.1); {prior} {mixture} }}"
        );
        for seed in 0..4 {
            let settings = Settings {
                seed,
                draws: 10,
                ..Settings::default()
            };
            let fit = ergode::sample(&model(&program, 1), &settings).unwrap();
            assert!(!is_in_field(&fit), "{prior} with seed {seed}");
        }
    }
}

#[test]
fn nor_is_a_mode_that_no_curvature_betrays() {
    let program = "parameters { real a; real<lower=0> tau; vector[200] level; }
        model {
          target += log_mix(0.7, normal_lpdf(a | 1, 0.03), normal_lpdf(a | -1, 0.03));
          tau ~ lognormal(-4, 1); level[2:] ~ normal(level[:199], tau);
          sin(linspaced_vector(200, 0, 1)) ~ normal(level, 1);
        }";
    let is_used = |program: &str, seed| {
        let settings = Settings {
            seed,
            draws: 10,
            ..Settings::default()
        };
        is_in_field(&ergode::sample(&model(program, 1), &settings).unwrap())
    };
    assert!(is_used(&program.replace("a | -1", "a | 1.01"), 0));
    assert!((0..3).all(|seed| !is_used(program, seed)));
}

fn place(field: &mut dyn Field, z: &[f64], dimension: usize) -> Vec<f64> {
    let mut point = vec![0.0; dimension];
    field.place(z, &mut point);
    point
}

/// The first block of a program's field, at a random point near its middle.
fn enter<'a>(model: &'a Model, random: &mut SmallRng) -> (Box<dyn Field + 'a>, Vec<f64>) {
    let mut field = model
        .field(&vec![0.1; model.dimension()], &|_| true)
        .unwrap();
    let plan = field.plan();
    let block = &plan.blocks[0];
    let jitter = |centre: &f64| centre + random.random_range(-0.1..0.1);
    let hyperparameters = Vec::from_iter(block.peaks[0].centre.iter().map(jitter));
    assert!(field.enter(0, &plan.centre) && field.propose(&hyperparameters));
    let z = (0..block.costs.len).map(|_| random.random_range(-1.0..1.0));
    (field, z.collect())
}

#[test]
fn the_map_has_an_inverse_and_a_gradient() {
    let mut random = SmallRng::seed_from_u64(1);
    for program in [
        SLOPES,
        MARKOV_FIELD,
        AUTOREGRESSION,
        GAUSSIAN_PROCESS,
        RENEWAL,
        CROSSED,
    ] {
        let model = model(program, 1);
        let dimension = model.dimension();
        let (mut field, z) = enter(&model, &mut random);
        let point = place(&mut *field, &z, dimension);
        let mut back = vec![0.0; z.len()];
        assert!(field.enter(0, &point));
        field.standardise(&mut back);
        assert!(z.iter().zip(&back).all(|(a, b)| (a - b).abs() < 1e-6));

        // The map is affine, so a unit step shows its derivative.
        let weights = Vec::from_iter(point.iter().map(|_| random.random_range(-1.0..1.0)));
        let mut by_z = vec![0.0; z.len()];
        field.pull(&mut weights.clone(), &mut by_z);
        for (at, slope) in by_z.iter().enumerate() {
            let mut stepped = z.clone();
            stepped[at] += 1.0;
            let moved = place(&mut *field, &stepped, dimension);
            let change = |at: usize| weights[at] * (moved[at] - point[at]);
            assert!(((0..dimension).map(change).sum::<f64>() - slope).abs() < 1e-6);
        }
    }
}

#[test]
fn each_kind_of_bound_is_undone_with_its_jacobian() {
    let mut random = SmallRng::seed_from_u64(1);
    for bounds in ["lower=-3", "upper=3", "lower=-3, upper=4"] {
        let program = format!(
            "transformed data {{ array[40] real y = normal_rng(zeros_vector(40), 0.3); }}
            parameters {{ real<lower=0> tau; vector<{bounds}>[40] x; }}
            model {{ tau ~ lognormal(-1, 1); x[2:] ~ normal(x[:39], tau); y ~ normal(x, 0.3); }}"
        );
        let model = model(&program, 1);
        let (mut field, z) = enter(&model, &mut random);
        let mut density = model.density();
        let mut gradient = vec![0.0; model.dimension()];
        let mut gap_from_normal = |z: &[f64], field: &mut dyn Field| {
            let point = place(field, z, model.dimension());
            let height = density.log_density_gradient(&point, &mut gradient).unwrap();
            let mut by_z = vec![0.0; z.len()];
            field.pull(&mut gradient, &mut by_z);
            let slopes = z.iter().zip(&by_z);
            assert!(slopes.fold(0.0, |sum, (z, by)| sum + (z + by).abs()) < 1e-6);
            height + field.log_jacobian() + 0.5 * z.iter().map(|it| it * it).sum::<f64>()
        };
        let at_centre = gap_from_normal(&[0.0; 40], &mut *field);
        let at_z = gap_from_normal(&z, &mut *field);
        assert!((at_z - at_centre).abs() < 1e-6, "{bounds}");
        let beyond = [-1e3, 1e3].map(|far| place(&mut *field, &[far; 40], model.dimension()));
        assert!(beyond.concat().iter().any(|it| !it.is_finite()));
    }
}

#[test]
fn a_normal_field_becomes_a_standard_normal_however_it_is_written() {
    let walks = [
        "x[1] ~ std_normal(); x[2:] ~ normal(x[:N - 1], tau); y ~ normal(x, sigma);",
        "x ~ std_normal(); y ~ normal(cumulative_sum(tau * x), sigma);",
        "target += -0.5 * dot_self(x[2:] - x[:N - 1]) / tau^2 - (N - 1) * log(tau);
         sum(x) ~ normal(0, 0.01);
         for (n in 1:N) y[n] ~ normal(x[n], sigma);",
        "vector[N + 1] all = append_row(x, -sum(x));
         all[2:] ~ normal(all[:N], tau); y ~ normal(x, sigma);",
    ];
    let mut random = SmallRng::seed_from_u64(1);
    for statements in walks {
        let program = format!(
            "transformed data {{
              int N = 150;
              array[N] real y = normal_rng(sin(linspaced_vector(N, 0, 19)), 0.3);
            }}
            parameters {{ real<lower=0> tau; real<lower=0> sigma; vector[N] x; }}
            model {{ {statements} }}"
        );
        let model = model(&program, 1);
        let (mut field, z) = enter(&model, &mut random);
        let point = place(&mut *field, &z, model.dimension());
        let mut gradient = vec![0.0; point.len()];
        let mut density = model.density();
        density.log_density_gradient(&point, &mut gradient).unwrap();
        let mut by_z = vec![0.0; z.len()];
        field.pull(&mut gradient, &mut by_z);
        let errors = z.iter().zip(&by_z).map(|(z, slope)| (z + slope).abs());
        assert!(errors.fold(0.0, f64::max) < 1e-6, "{statements}");
    }
}
