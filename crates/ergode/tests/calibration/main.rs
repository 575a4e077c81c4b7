//! Simulation-based calibration of the default method (Talts et al. 2018).
//!
//! Each program draws true values and data from its own prior, in
//! `transformed data`. If the sampler is right, the rank of a true value among
//! independent draws is uniform. The log likelihood is among the quantities,
//! since a sampler that returned the prior would pass on the parameters alone
//! (Modrák et al. 2023).

mod fields;
mod planted;

use ergode::{Data, Fit, Model, Settings, Target};

const FITS: u64 = 300;
const RANKS: usize = 10;

/// Whether the ranks that each element of `below` gives are uniform.
fn is_calibrated(program: &str) -> Vec<bool> {
    is_calibrated_in(program, FITS, None, 40)
}

fn is_calibrated_in(program: &str, fits: u64, warmup: Option<u64>, thin: u64) -> Vec<bool> {
    are_uniform((0..fits).map(|seed| {
        let model = Model::from_source(program, Data::default(), seed).unwrap();
        ranked_fit(&model, seed, warmup, thin)
    }))
}

/// One whose draws give a true value one of the [`RANKS`].
fn ranked_fit(target: &impl Target, seed: u64, warmup: Option<u64>, thin: u64) -> Fit {
    let settings = Settings {
        seed,
        chains: 3,
        draws: 3,
        thin,
        warmup,
        threads: Some(1),
        ..Settings::default()
    };
    ergode::sample(target, &settings).unwrap()
}

fn are_uniform(fits: impl Iterator<Item = Fit>) -> Vec<bool> {
    let mut counts: Vec<[f64; RANKS]> = Vec::new();
    for Fit { draws, .. } in fits {
        let columns: Vec<_> = (1..)
            .map_while(|i| draws.column(&format!("below[{i}]")))
            .collect();
        counts.resize(columns.len(), [0.0; RANKS]);
        for (counts, column) in counts.iter_mut().zip(columns) {
            counts[column.concat().iter().sum::<f64>() as usize] += 1.0;
        }
    }
    let expected = counts[0].iter().sum::<f64>() / RANKS as f64;
    // χ² with 9 degrees of freedom passes this once in ten thousand.
    counts
        .iter()
        .map(|counts| {
            counts
                .iter()
                .map(|count| (count - expected).powi(2) / expected)
                .sum::<f64>()
                < 33.7
        })
        .collect()
}

const REGRESSION: &str = "
    transformed data {
      vector[8] x = linspaced_vector(8, 1, 4);
      real a0 = normal_rng(0, 5), b0 = normal_rng(0, 2), s0 = lognormal_rng(0, 1);
      array[8] real y = normal_rng(a0 + b0 * x, s0);
    }
    parameters { real a; real b; real<lower=0> s; }
    model { a ~ normal(0, 5); b ~ normal(0, 2); s ~ lognormal(0, 1); y ~ normal(a + b * x, s); }
    generated quantities {
      array[4] int below = {a < a0, b < b0, s < s0, normal_lpdf(y | a + b * x, s) < normal_lpdf(y | a0 + b0 * x, s0)};
    }";

#[test]
fn a_regression_is_calibrated() {
    assert_eq!(is_calibrated(REGRESSION), [true; 4]);
}

#[test]
fn ignoring_the_data_is_caught_by_the_likelihood_alone() {
    assert_eq!(
        is_calibrated(&REGRESSION.replace("y ~ normal(a + b * x, s);", "")),
        [true, true, true, false]
    );
}

#[test]
fn a_centred_hierarchy_is_calibrated() {
    let program = "
        transformed data {
          vector[8] se = linspaced_vector(8, 0.5, 3);
          real mu0 = normal_rng(0, 3), tau0 = abs(normal_rng(0, 2));
          array[8] real theta0 = normal_rng(rep_vector(mu0, 8), tau0), y = normal_rng(theta0, se);
        }
        parameters { real mu; real<lower=0> tau; vector[8] theta; }
        model { mu ~ normal(0, 3); tau ~ normal(0, 2); theta ~ normal(mu, tau); y ~ normal(theta, se); }
        generated quantities {
          array[4] int below =
            {mu < mu0, tau < tau0, theta[8] < theta0[8], normal_lpdf(y | theta, se) < normal_lpdf(y | theta0, se)};
        }";
    assert_eq!(is_calibrated(program), [true; 4]);
}

#[test]
fn heavy_tails_are_calibrated() {
    let program = "
        transformed data {
          real m0 = student_t_rng(3, 0, 1), s0 = abs(student_t_rng(3, 0, 1));
          array[5] real y = student_t_rng(3, rep_vector(m0, 5), s0);
        }
        parameters { real m; real<lower=0> s; }
        model { m ~ student_t(3, 0, 1); s ~ student_t(3, 0, 1); y ~ student_t(3, m, s); }
        generated quantities {
          array[3] int below = {m < m0, s < s0, student_t_lpdf(y | 3, m, s) < student_t_lpdf(y | 3, m0, s0)};
        }";
    assert_eq!(is_calibrated(program), [true; 3]);
}

/// Its predictors have a common factor and a mean, so that every kind of jump is
/// made.
const HORSESHOE: &str = "
    transformed data {
      vector[16] common = to_vector(normal_rng(rep_vector(1, 16), 1));
      matrix[16, 36] x;
      for (j in 1:36) x[:, j] = to_vector(normal_rng(common, 0.7));
      real a0 = normal_rng(0, 1), tau0 = lognormal_rng(-3.5, 0.5);
      vector[36] lambda0 = abs(to_vector(student_t_rng(2, rep_vector(0, 36), 1)));
      vector[36] b0 = to_vector(normal_rng(0, tau0 * lambda0));
      array[16] int y = binomial_rng(20, inv_logit(a0 + x * b0));
    }
    parameters { real a; real<lower=0> tau; vector<lower=0>[36] lambda; vector[36] b; }
    model {
      a ~ normal(0, 1); tau ~ lognormal(-3.5, 0.5); lambda ~ student_t(2, 0, 1);
      b ~ normal(0, tau * lambda);
      y ~ binomial_logit(20, a + x * b);
    }
    generated quantities {
      array[5] int below = {
        a < a0, tau < tau0, max(lambda) < max(lambda0), max(abs(b)) < max(abs(b0)),
        binomial_logit_lpmf(y | 20, a + x * b) < binomial_logit_lpmf(y | 20, a0 + x * b0)};
    }";

#[test]
fn a_horseshoe_is_calibrated() {
    let model = Model::from_source(HORSESHOE, Data::default(), 0).unwrap();
    assert!(model.describe().contains("36 have a scale of their own"));
    assert_eq!(is_calibrated_in(HORSESHOE, 120, Some(50), 6), [true; 5]);
}

#[test]
fn a_wrong_prior_on_local_scales_is_caught() {
    let wrong = HORSESHOE.replace("~ student_t(2,", "~ student_t(5,");
    assert!(!is_calibrated_in(&wrong, 50, Some(50), 6)[2]);
}
