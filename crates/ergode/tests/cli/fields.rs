//! Programs with a latent Gaussian field.

use crate::{Project, assert_mean};

const LENGTH: usize = 200;

/// A centred random walk whose steps are small beside the noise.
pub const LOCAL_LEVEL: &str = "
    transformed data {
      int T = 200;
      vector[T] y;
      for (t in 1:T) y[t] = sin(t / 30.0) + sin(t * t);
    }
    parameters { real<lower=0> tau; vector[T] level; }
    model {
      tau ~ exponential(1);
      level ~ normal(append_row(0, level[:T - 1]), tau);
      y ~ normal(level, 1);
    }";

/// By Kalman's filter: the likelihood of `tau`, and the mean of the last level.
fn filter(tau: f64) -> (f64, f64) {
    let mut mean = 0.0;
    let mut variance = 0.0;
    let mut log_likelihood = 0.0;
    for t in (1..=LENGTH).map(|t| t as f64) {
        variance += tau * tau;
        let error = (t / 30.0).sin() + (t * t).sin() - mean;
        let spread = variance + 1.0;
        log_likelihood -= 0.5 * (spread.ln() + error * error / spread);
        mean += variance / spread * error;
        variance /= spread;
    }
    (log_likelihood.exp(), mean)
}

#[test]
fn a_local_level_agrees_with_the_kalman_filter() {
    let [mut mass, mut scale, mut last] = [0.0; 3];
    for tau in (1..1000).map(|step| 0.001 * f64::from(step)) {
        let (likelihood, mean) = filter(tau);
        let weight = likelihood * (-tau).exp();
        mass += weight;
        scale += weight * tau;
        last += weight * mean;
    }
    let project = Project::new(LOCAL_LEVEL);
    for options in ["", "--chains 1 --draws 4000", "--chains 9", "--warmup 500"] {
        let printed = project.sample(options).stdout;
        assert!(printed.contains("latent field"), "{options}: {printed}");
        let summary = project.summary();
        assert_mean(&summary, "tau", scale / mass);
        assert_mean(&summary, "level[200]", last / mass);
    }
}

#[test]
fn check_and_the_summary_say_what_the_field_is() {
    let project = Project::new(LOCAL_LEVEL);
    project.write("data.json", "{}");
    let sentence = "a latent Gaussian field of 200 values: `level`, given `tau`.";
    for outcome in [
        project.run("check model.stan --data data.json", 0),
        project.sample(""),
    ] {
        let words = Vec::from_iter(outcome.stdout.split_whitespace()).join(" ");
        assert!(words.contains(sentence), "{words}");
    }
}

#[test]
fn a_field_whose_sign_is_free_is_not_kept_to_one_side() {
    let program = LOCAL_LEVEL.replace("y ~ normal(level, 1);", "4 + y ~ normal(level^2, 1);");
    let program = program.replace("append_row(0, level[:T - 1])", "level[:T - 1]");
    let project = Project::new(&program.replace("level ~", "level[2:] ~"));
    for seed in 1..=3 {
        let printed = project.sample(&format!("--seed {seed} --draws 200")).stdout;
        assert!(!printed.contains("coordinates of the latent"), "{printed}");
    }
}
