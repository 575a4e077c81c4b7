//! Minibatches against the whole log density.

use ergode_jit::Isa;

use crate::compile;

pub fn program(rows: usize, body: &str) -> String {
    format!(
        "transformed data {{
           int N = {rows}; matrix[N, 5] X; matrix[N, 35] wide; vector[N] y; array[N] int k; array[N] int g;
           for (n in 1:N) {{
             for (j in 1:5) X[n, j] = j == 1 ? bernoulli_rng(0.5) : normal_rng(0, 1);
             for (j in 1:35) wide[n, j] = normal_rng(0, 0.2);
             y[n] = normal_rng(0, 1); k[n] = bernoulli_rng(0.4); g[n] = 1 + (n * n + n %/% 7) % 5;
           }}
         }}
         parameters {{ vector[5] b; vector[5] z; real<lower=0> s; matrix[5, 7] W; }}
         model {{
           b ~ normal(0, 2); z ~ student_t(4, 0, 1); s ~ gamma(2, 1); to_vector(W) ~ normal(0, s);
           {body}
         }}"
    )
}

pub const SEPARABLE: [&str; 15] = [
    "vector[N] mu = exp(X * b); y[1] ~ normal(mu[1], 9); y[2:] ~ normal(mu[2:], s); mu[1:9] ~ gamma(2, 1);",
    "vector[35] p = simplex_constrain(to_vector(W)[2:]); for (n in 1:N) target += log(p[1 + n % 35] + exp(z[g[n]]));",
    "y ~ normal(append_col(rep_vector(1, N), wide[:, 1:9]) * append_row(b, z), s * exp(wide[:, 2]));",
    "y ~ normal(X * b, s);",
    "k ~ bernoulli_logit_glm(X, s, b);",
    "k ~ poisson_log(wide * to_vector(W) + (s * z)[g]);",
    "k ~ bernoulli(inv_logit(z[g]));",
    "for (n in 1:N) { real mu = 0; for (j in 1:5) mu += X[n, j] * b[j]; y[n] ~ student_t(1 + s, mu, 1); }",
    "for (n in 1:N) if (k[n]) y[n] ~ logistic(b[g[n]], s); else target += normal_lccdf(y[n] | z[1], s);",
    "vector[N] mu; for (n in 1:N) mu[n] = k[n] ? exp(X[n] * b) : g[n] == 1 ? 0 : z[g[n]]; y ~ normal(mu, s);",
    "y ~ normal(tanh(X * W + rep_matrix(W[1], N))[:, 1:5] * b, s);",
    "for (n in 1:N) g[n] ~ categorical_logit(W * tanh(W' * X[n]'));",
    "real lp = 0; for (n in 1:N) lp += y[n]^2 * log_mix(inv_logit(b[1]), normal_lpdf(y[n] | z[1], s), -2); target += lp;",
    "for (n in 1:N) y[n] ~ cauchy(dot_product(W[g[n]], W[1 + n % 5]), y[n] > b[1] ? sqrt(y[n] - b[1]) : s);",
    "for (n in 1:N) y[n] ~ normal(sum(exp(wide[n, 1:32 + g[n]  %/% 2] * b[1])) / 30, s);",
];

/// Sliding each stratum's window through all its rows gives every row the same
/// weight.
#[test]
fn batches_average_to_the_whole() {
    for (body, isa) in SEPARABLE
        .iter()
        .flat_map(|body| Isa::available().into_iter().map(move |isa| (body, isa)))
    {
        let model = compile(&program(120, body), isa);
        let point: Vec<f64> = (0..model.dimension())
            .map(|i| (i as f64 + 0.3).sin())
            .collect();
        let mut whole = point.clone();
        let log_density = model
            .interpreter()
            .log_density_gradient(&point, &mut whole)
            .unwrap();
        whole.push(log_density);
        for size in [1, 19, 1000] {
            let mut batch = model
                .minibatch(size)
                .unwrap_or_else(|error| panic!("{error}"));
            let strata: Vec<_> = batch.strata().collect();
            assert!(
                strata.iter().map(|(_, count)| count).sum::<usize>() < size + strata.len(),
                "{body}"
            );
            let mut estimate = |slid: usize, by: usize| {
                let mut rows = Vec::new();
                let mut first = 0;
                let mut values = point.clone();
                for (index, &(len, count)) in strata.iter().enumerate() {
                    rows.extend(
                        (0..count)
                            .map(|row| first + (row + if index == slid { by } else { 0 }) % len),
                    );
                    first += len;
                }
                let log_density = batch.estimate(&rows, &point, &mut values);
                [values, vec![log_density]].concat()
            };
            let base = estimate(0, 0);
            let mut mean = base.clone();
            for (slid, &(len, _)) in strata.iter().enumerate() {
                for values in (0..len).map(|by| estimate(slid, by)) {
                    (0..mean.len()).for_each(|i| mean[i] += (values[i] - base[i]) / len as f64);
                }
            }
            for (found, expected) in mean.iter().zip(&whole) {
                assert!(
                    (found - expected).abs() < 1e-8 * (1.0 + expected.abs()),
                    "{found} {expected} {size} {body}"
                );
            }
        }
    }
}

#[test]
fn rows_that_do_not_separate_are_named() {
    for (body, reason) in [
        (
            "real h = 0; for (n in 1:N) { y[n] ~ normal(h, s); h = tanh(b[1] * h + y[n]); }",
            "a recurrence",
        ),
        (
            "vector[N] mu = exp(X * b); y ~ normal(mu / mean(mu), s);",
            "all the rows together",
        ),
        ("target += log_sum_exp(X * b);", "all the rows together"),
        (
            "y ~ multi_normal(X * b, add_diag(X * X', s));",
            "all the rows",
        ),
        (
            "real t = s; while (t < 10) t *= 2; y ~ normal(0, t);",
            "depends on parameters",
        ),
        ("", "no sum over rows"),
    ] {
        let error = compile(&program(120, body), Isa::best())
            .minibatch(8)
            .err()
            .expect(body)
            .to_string();
        assert!(
            error.contains(reason) && (error.contains(body) || body.contains("while")),
            "{error}"
        );
    }
}
