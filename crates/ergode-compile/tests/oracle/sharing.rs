//! Work that threads share, and gradients at a point in each lane.

use ergode_compile::Model;
use ergode_jit::Isa;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::compare::{Reading, scatter};
use crate::compile;

fn shared_steps(model: &Model) -> usize {
    let description = model.describe();
    let density = description.lines().nth(1).unwrap();
    let count = density.split_once("steps shared among threads: ");
    count.map_or(0, |(_, rest)| rest.trim_end_matches(')').parse().unwrap())
}

fn check(source: &str, least_shared: usize) {
    for isa in Isa::available() {
        let model = compile(source, isa);
        assert!(shared_steps(&model) >= least_shared, "{}", model.describe());
        let point = scatter(&model, 1.0, &mut SmallRng::seed_from_u64(1));
        let alone = Reading::of_gradient(&mut model.evaluator(), &point);
        let gap = Reading::of_gradient(&mut model.interpreter(), &point).gap(&alone);
        assert!(
            alone.log_density.is_finite() && gap < 1e-9,
            "off by {gap:e} on {isa}"
        );
        for threads in [2, 3, 100] {
            let mut evaluator = model.evaluator();
            evaluator.use_threads(threads);
            for _ in 0..3 {
                assert_eq!(
                    alone.gap(&Reading::of_gradient(&mut evaluator, &point)),
                    0.0
                );
                let rejected = Reading::of_gradient(&mut evaluator, &vec![f64::NAN; point.len()]);
                assert_eq!(rejected.log_density, f64::NEG_INFINITY);
            }
        }
    }
}

#[test]
fn threads_share_terms_that_add_to_the_same_groups() {
    check(
        "transformed data {
           int N = 40003; vector[N] x = linspaced_vector(N, -2, 2); array[N] int g, y;
           for (n in 1:N) { g[n] = 1 + (n * 7) % 30; y[n] = bernoulli_rng(0.4); }
         }
         parameters { vector[30] a; real b; }
         model { y ~ bernoulli_logit(a[g] + b * x); }",
        1,
    );
}

#[test]
fn threads_share_loops_that_store_their_rows() {
    // Each value is used by several terms, so it is stored.
    check(
        "transformed data {
           int N = 30001; vector[N] x = linspaced_vector(N, -2, 2); array[N] int g;
           for (n in 1:N) g[n] = 1 + (n * 7) % 30;
         }
         parameters { vector[30] a; real b; vector[N] z; }
         model {
           vector[N] f = lgamma(2 + exp(tanh(a[g] + b * x + z))) .* log1p_exp(z * b) + log1p(square(z));
           target += -dot_self(f[2:N] - f[1:(N - 1)]) - log1p(dot_self(f)) * sum(f .* reverse(f)) / N;
         }",
        2,
    );
}

#[test]
fn threads_share_the_rows_of_a_product() {
    for product in ["X * B[:, 1]", "to_vector(X * B)"] {
        let source = format!(
            "transformed data {{
               matrix[9001, 70] X;
               for (n in 1:9001) X[n] = sin(n * linspaced_row_vector(70, 1, 9));
             }}
             parameters {{ matrix[70, 3] B; }}
             model {{ {product} ~ cauchy(0, 1); }}"
        );
        check(&source, 2);
    }
}

#[test]
fn threads_share_independent_solves_and_factorisations() {
    for (solver, slope) in [("ode_rk45", "-k * y"), ("ode_bdf", "-k * tanh(y)")] {
        let source = format!(
            "functions {{ vector f(real t, vector y, real k) {{ return {slope}; }} }}
             parameters {{ vector<lower=0>[21] k; }}
             model {{
               for (n in 1:21) {{
                 array[10] vector[1] y = {solver}_tol(f, [1]', 0, linspaced_array(10, 1, 3), 1e-13, 1e-13, 100000, k[n]);
                 y[:, 1] ~ normal(0.2, 1);
               }}
             }}"
        );
        check(&source, 1);
    }
    check(
        "parameters { vector<lower=0>[6] length; }
         model {
           for (n in 1:6) {
             matrix[90, 90] K = gp_exp_quad_cov(linspaced_array(90, 0, 9), 1, length[n]);
             linspaced_vector(90, -1, 1) ~ multi_normal_cholesky(zeros_vector(90), cholesky_decompose(add_diag(K, 1)));
           }
         }",
        2,
    );
}

const ONE_SERIES: &str = "
    transformed data { vector[200] y = sin(linspaced_vector(200, 1, 90)); }
    parameters { real mu; real<lower=0> base; real<lower=0, upper=1> news, memory; }
    model {
      real variance = 1;
      if (mu > 0.7) reject(\"too high\");
      for (t in 2:200) {
        variance = base + news * square(y[t - 1] - mu) + memory * tanh(variance);
        y[t] ~ normal(mu, sqrt(variance));
      }
    }";

#[test]
fn one_series_runs_with_a_point_in_each_lane() {
    let mut rng = SmallRng::seed_from_u64(2);
    for isa in Isa::available().into_iter().filter(|isa| isa.lanes() >= 4) {
        let model = compile(ONE_SERIES, isa);
        let mut evaluator = model.evaluator();
        assert_eq!(evaluator.lanes(), isa.lanes());
        let mut rejected = 0;
        for count in (1..=isa.lanes()).cycle().take(20) {
            let points = Vec::from_iter((0..count).map(|_| scatter(&model, 1.0, &mut rng)));
            let mut gradients = points.clone();
            let slices = Vec::from_iter(points.iter().map(Vec::as_slice));
            let answers = evaluator.log_density_gradients(&slices, &mut gradients);
            for ((point, gradient), answer) in points.iter().zip(gradients).zip(answers) {
                let expected = Reading::of_gradient(&mut model.interpreter(), point);
                assert_eq!(answer.is_some(), expected.log_density.is_finite());
                rejected += usize::from(answer.is_none());
                let found = Reading::from_gradient(answer.unwrap_or(f64::NEG_INFINITY), gradient);
                assert!(expected.gap(&found) < 1e-9);
            }
        }
        assert!(rejected > 0);
    }
}

#[test]
fn a_model_whose_rows_are_in_lanes_takes_one_point_at_a_time() {
    let source = "transformed data { vector[200] y = sin(linspaced_vector(200, 1, 90)); }
                  parameters { real mu; } model { y ~ cauchy(mu, 1); }";
    assert_eq!(compile(source, Isa::best()).evaluator().lanes(), 1);
}
