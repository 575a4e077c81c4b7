//! Models whose predictions and evidence are known in closed form, which the tests
//! of the checks share.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use super::Project;

/// The last is an outlier.
pub const Y: [f64; 12] = [
    0.3, -0.8, 1.1, 0.6, -0.2, 1.9, 0.4, -1.3, 0.9, 0.1, 0.7, 3.4,
];

/// Each y is normal(mu, 1), and mu is normal(0, 2).
pub const MEAN: &str = "data { int N; vector[N] y; } parameters { real mu; }
model {
  mu ~ normal(0, 2);
  y ~ normal(mu, 1);
}";

pub fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (TAU * variance).ln())
}

/// The log density of `y` given the `others`, if each has this variance about a
/// mean that is normal(0, 2).
pub fn log_predictive(y: f64, others: impl Iterator<Item = f64>, variance: f64) -> f64 {
    let (count, sum) = others.fold((0.0, 0.0), |(count, sum), y| (count + 1.0, sum + y));
    let precision = 0.25 + count / variance;
    log_normal(y, sum / variance / precision, variance + precision.recip())
}

pub fn log_marginal(y: &[f64], variance: f64) -> f64 {
    let given_earlier = |n: usize| log_predictive(y[n], y[..n].iter().copied(), variance);
    (0..y.len()).map(given_earlier).sum()
}

pub fn numbers(list: &Value) -> Vec<f64> {
    let list = list.as_array().unwrap();
    list.iter().map(|it| it.as_f64().unwrap()).collect()
}

pub fn notes(result: &Value) -> String {
    result["verdict"]["notes"].to_string()
}

impl Project {
    /// One whose `fit` has been sampled with this data, which is in `data.json`.
    pub fn fitted(program: &str, data: &Value) -> Project {
        let project = Project::new(program);
        project.write("data.json", &data.to_string());
        project.sample("--data data.json");
        project
    }

    pub fn fitted_to_y(program: &str) -> Project {
        Project::fitted(program, &json!({"y": Y}))
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), 0).stdout).unwrap()
    }

    /// Fits another program to `data.json`, in a folder of that name.
    pub fn add_fit(&self, name: &str, program: &str) {
        self.write(&format!("{name}.stan"), program);
        self.run(
            &format!("sample {name}.stan --data data.json --seed 2 --output {name}"),
            0,
        );
    }
}
