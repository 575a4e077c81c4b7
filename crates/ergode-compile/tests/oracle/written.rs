//! Programs written to reach one part of the compiler each.

use ergode_compile::Model;
use ergode_jit::Isa;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{compare, compile};

fn agrees(source: &str) -> Model {
    for isa in Isa::available() {
        let (error, accepted) = compare::disagreement(&compile(source, isa), 1.0);
        assert!(
            error < 1e-9 && accepted > 0,
            "off by {error:e} on {isa}, at {accepted} points"
        );
    }
    compile(source, Isa::best())
}

fn at(model: &Model, point: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = point.to_vec();
    (
        model
            .evaluator()
            .log_density_gradient(point, &mut gradient)
            .unwrap(),
        gradient,
    )
}

/// The number of loops in the code of the log density.
fn loops(model: &Model) -> usize {
    let description = model.describe();
    description
        .split("loops: ")
        .nth(1)
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn regression(columns: &str, likelihood: &str) -> String {
    format!(
        "transformed data {{
           int N = 3000; matrix[N, 3] X; vector[N] y; vector[N] w;
           for (n in 1:N) {{ real t = normal_rng(0, 1); X[n] = {columns}; y[n] = normal_rng(t, 1); w[n] = uniform_rng(1, 2); }}
         }}
         parameters {{ vector[3] b; real<lower=0> s; }}
         model {{ {likelihood} }}"
    )
}

#[test]
fn a_normal_likelihood_collapses_however_it_is_written() {
    for likelihood in [
        "y ~ normal(X * b, s);",
        "y ~ normal_id_glm(X, 0, b, s);",
        "target += normal_lpdf(y | X * b, s * w);",
        "y - X * b ~ normal(0, w);",
        "for (n in 1:N) { real mu = 0; for (k in 1:3) mu += X[n, k] * b[k]; y[n] ~ normal(mu, s); }",
        "real lp = 0; for (n in 1:N) lp += w[n] * normal_lpdf(y[n] | X[n] * b, s); target += lp;",
    ] {
        assert!(
            loops(&agrees(&regression("[1, t, t ^ 2]", likelihood))) <= 1,
            "{likelihood}"
        );
    }
}

#[test]
fn collapsing_keeps_the_digits_of_awkward_data() {
    for columns in [
        "[1, t, 2 * t]",
        "[1, 2000 + t, (2000 + t) ^ 2]",
        "[1e-8 * t, 1e8 * t ^ 2, 0]",
        "[t, t + 1e-9 * n, 1]",
    ] {
        agrees(&regression(columns, "y ~ normal(X * b, s);"));
    }
    // Near the fit the terms cancel, where the normal equations would lose all
    // their digits.
    let model = compile(
        &regression("[1, 1e6 + t, 0]", "y ~ normal(X * b, s);"),
        Isa::best(),
    );
    let point = [-1e6, 1.0, 0.0, 0.0];
    let expected = model
        .interpreter()
        .log_density_gradient(&point, &mut [0.0; 4])
        .unwrap();
    assert!((at(&model, &point).0 / expected - 1.0).abs() < 1e-8);
}

#[test]
fn totals_over_nested_slices_take_linear_time() {
    for term in [
        "sum(x[1:n])",
        "mean(x[n:N])",
        "log_sum_exp(x[n:N])",
        "log_sum_exp(900 * x[1:n])",
        "log(sum(exp(x[n:N])))",
        "dot_product(w[1:n], x[1:n])",
        "max(x[1:n]) + min(x[n:N])",
        "prod(1 + 0.1 * x[1:n])",
        "(x[n] > 0 ? sum(x[n:N]) : 0)",
    ] {
        let cost = |size: usize| {
            let program = format!(
                "transformed data {{ int N = {size}; vector[N] w = linspaced_vector(N, -1, 2); }}
                 parameters {{ vector[N] x; }}
                 model {{ for (n in 1:N) target += square(w[n] + {term}); }}"
            );
            agrees(&program).cost()
        };
        assert!(cost(400) < 2.6 * cost(200), "{term}");
    }
}

#[test]
fn running_totals_keep_the_meaning_of_awkward_slices() {
    for body in [
        // The items depend on earlier totals.
        "for (n in 2:60) v[n] += 0.01 * sum(v[1:n - 1]); target += dot_self(v);",
        // The slices share their ends, and differ in between.
        "for (n in 40:60) { v[20] = n * x[20]; target += sum(v[1:n]) ^ 2; }",
        // An item changes after a total has passed it.
        "for (n in 1:60) { target += log_sum_exp(v[1:n]); v[n] *= 2; }",
        "v[1:25] = rep_vector(negative_infinity(), 25);
         for (n in 1:60) target += exp(log_sum_exp(v[1:n]));",
        // What lies beyond the slices that are used stays out of the gradient.
        "v[50] = sqrt(-1 - x[50] ^ 2);
         for (n in 1:60) { real total = log_sum_exp(v[1:n]); if (n < 50) target += total; }",
    ] {
        agrees(&format!(
            "parameters {{ vector[60] x; }} model {{ vector[60] v = x; {body} }}"
        ));
    }
}

#[test]
fn a_product_that_is_repeated_over_rows_is_made_once() {
    for (body, calls) in [
        ("target += tanh(tanh(X[n] * A) * B) * B[1]';", 2),
        ("target += sum(tanh(B * tanh(A' * X[n]')));", 2),
        ("target += tanh(X[n] * A[:, 1]);", 1),
        // The rows that are not used have NaN.
        (
            "row_vector[12] h = sqrt(X[n, :12] + 4 * A[1, 1] ^ 2 + 2) * B;
          if (!is_nan(h[1])) target += sum(h);",
            1,
        ),
    ] {
        let model = agrees(&format!(
            "transformed data {{
               matrix[30, 70] X;
               for (n in 1:30) for (k in 1:70) X[n, k] = normal_rng(0, 1);
               X[7, 3] = -100;
             }}
             parameters {{ matrix[70, 12] A; matrix[12, 12] B; }}
             model {{ for (n in 1:30) {{ {body} }} }}"
        ));
        let description = model.describe();
        assert!(
            description.contains(&format!("calls: {calls})")),
            "{description}"
        );
    }
}

#[test]
fn a_recurrence_of_small_matrices_is_written_out() {
    for (step, most_loops) in [
        ("P = 0.3 * A * P * A' + I; target += P[1, 2];", 12),
        ("P = 0.5 * S * P * S' + A * A'; target += P[2, 1] ^ 2;", 16),
        (
            "real F = Z * P * Z' + 1; vector[4] K = A * P * Z' / F; real v = sin(t) - Z * a;
             v ~ normal(0, sqrt(F)); a = 0.3 * (A * a + K * v); P = 0.1 * (A * P * A' - K * K' * F) + I;",
            24,
        ),
        // A routine in the middle, and a check that no value needs.
        ("P = inverse(I + A * P * A'); real unused = log1p(P[1, 1]); target += P[4, 4];", 20),
        // Only at the last step is an element NaN, and nothing reads it.
        ("a = tanh(A * a + 1); a[2] = sqrt(a[1] ^ 2 + 1 - 3 * (t == 60)); target += a[3];", 12),
    ] {
        let model = agrees(&format!(
            "transformed data {{
               matrix[4, 4] I = identity_matrix(4);
               matrix[4, 4] S = [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0, 0]];
               row_vector[4] Z = [1, 0.5, 0, -1];
             }}
             parameters {{ matrix[4, 4] A; }}
             model {{
               matrix[4, 4] P = I; vector[4] a = zeros_vector(4);
               for (t in 1:60) {{ {step} }}
             }}"
        ));
        assert!(loops(&model) <= most_loops, "{step}: {}", loops(&model));
    }
}

#[test]
fn independent_series_run_side_by_side() {
    for step in [
        "x = tanh(a[s] * x + b); target += -x ^ 2;",
        // Series of different lengths, whose steps differ by the data.
        "if (t > s) { x = (s * t) % 3 == 0 ? exp(-square(x + a[s])) : b * x + 1; x ~ normal(b, 2); }",
        // A long sum, a routine, and a check that only one row fails.
        "past[t] = x; x = sin(dot_product(past[:t], a[:t]) + a[s]); target += x;",
        "x = matrix_exp([[-square(x), b], [a[s], -1]])[1, 2] + 0.1 * x; x = cos(x); target += x;",
        "x = sqrt(square(x + a[s]) + 1 - 90 * (s == 17 && t == 9 && b > 0)); x ~ std_normal();",
    ] {
        agrees(&format!(
            "parameters {{ vector[29] a; real b; }}
             model {{
               for (s in 1:29) {{
                 real x = 0.1 * s + b; vector[25] past;
                 for (t in 1:25) {{ {step} }}
               }}
             }}"
        ));
    }
}

#[test]
fn small_factors_and_solves_need_no_routine() {
    for statement in [
        "[n, 1, -1]' ~ multi_normal(b, S);",
        "target += sum(mdivide_left_tri_low(cholesky_decompose(S), A));",
        "target += sum(inverse_spd(S)) + log_determinant_spd(S);",
        // Where its side is not taken, a matrix need not be positive definite.
        "if (b[1] > 0) target += cholesky_decompose(add_diag(S, 99 * (b[1] > 0) - 99))[3, 2];",
        "target += cholesky_decompose(add_diag(S, -99 * (n == 7 && b[1] > 0)))[1, 1];",
    ] {
        let model = agrees(&format!(
            "parameters {{ matrix[3, 3] A; vector[3] b; }}
             model {{
               for (n in 1:40) {{ matrix[3, 3] S = add_diag(crossprod(A), n); {statement} }}
             }}"
        ));
        assert!(
            model.describe().contains("matrix and solver calls: 0"),
            "{statement}"
        );
    }
}

#[test]
fn solves_in_lanes_match_those_made_alone() {
    let solve = "ode_rk45_tol(slope, y, t0, times, 1e-12, 1e-12, 100000, a[s], b, 0.1 * s + 0.05)";
    for statements in [
        "vector[2] y = [1, 2]'; real t0 = 0; target += sum(SOLVE[1 + s % 3]);",
        "vector[2] y = [a[s], b]'; real t0 = -exp(b); target += SOLVE[1, 1] + SOLVE[s % 4 + 1, 2];",
        // Doses in turn, and a subject who needs too many steps for the lanes.
        "vector[2] y = [b, 1]'; real t0 = 0; for (dose in 1:4) y = SOLVE[2] + 1; target += sum(y);",
        "vector[2] y = [1, 2]'; real t0 = s == 5 ? -30 : 0; target += SOLVE[4, 1];",
    ] {
        let statements = statements.replace("SOLVE", solve);
        agrees(&format!(
            "functions {{
               vector slope(real t, vector y, real a, real b, real k) {{
                 return [b / (1 + t * t) - k * y[1] + 9 * y[2], a * a - 9 * y[1] - y[2] / 50]';
               }}
             }}
             parameters {{ vector[19] a; real b; }}
             model {{
               for (s in 1:19) {{ array[4] real times = {{0.1, 0.5, 0.5, 0.6 + 0.1 * s}}; {statements} }}
             }}"
        ));
    }
}

#[test]
fn checks_survive_when_their_values_are_unused() {
    for body in [
        "transformed parameters { vector<lower=0>[40] v = x - linspaced(40); }",
        "model { real unused = normal_lpdf(linspaced(40) | 0, x - 39); }",
        "model { vector[40] v = linspaced(40); for (n in 2:40) v[n] = log1p(x - 41 + 0 * v[n - 1]); }",
        "model { matrix[2, 2] L = cholesky_decompose([[x, 40], [40, x]]); }",
        "model { for (n in 1:40) if (x < n) reject(n); }",
    ] {
        let functions =
            "functions { vector linspaced(int n) { return cumulative_sum(rep_vector(1, n)); } }";
        for isa in Isa::available() {
            let model = compile(&format!("{functions} parameters {{ real x; }} {body}"), isa);
            assert_eq!(
                [at(&model, &[38.5]).0, at(&model, &[40.5]).0],
                [f64::NEG_INFINITY, 0.0],
                "{body}"
            );
        }
    }
}

#[test]
fn an_untaken_side_leaks_nothing() {
    let model = agrees(
        "parameters { vector[20] x; }
         model {
           vector[20] roots = sqrt(x);
           for (n in 1:20) target += x[n] > 0 ? roots[n] * log(x[n]) + normal_lpdf(1 | 0, x[n]) : x[n];
         }",
    );
    assert_eq!(at(&model, &[-2.0; 20]), (-40.0, vec![1.0; 20]));
}

#[test]
fn a_fault_behind_a_branch_is_fatal_only_when_reached() {
    let source = "parameters { vector[2] x; } model { target += x[x[1] > 0 ? 3 : 2]; }";
    let model = compile(source, Isa::best());
    assert_eq!(at(&model, &[-1.0, 5.0]), (5.0, vec![0.0, 1.0]));
    let error = model
        .evaluator()
        .log_density_gradient(&[1.0, 5.0], &mut [0.0; 2])
        .unwrap_err();
    assert!(
        error.to_string().contains("index 3 is out of range"),
        "{error}"
    );
}

#[test]
fn control_flow_on_parameters_soon_runs_as_machine_code() {
    for body in [
        "real root = 1; while (abs(root ^ 2 - exp(x)) > 1e-12) root = (root + exp(x) / root) / 2; target += root;",
        "real sum = 0; for (k in 1:100000) { real term = inv_logit(x) ^ k; sum += term; if (term < 1e-9) break; } target += sum;",
        "target += fibonacci(x + 3);",
        "int n = 1 + (x > 0) + (x > 1); vector[n] v = rep_vector(x, n); target += dot_self(v);",
        "vector[500] grid = cumulative_sum(rep_vector(0.01, 500)) - 2.5; int low = 1; int high = 500;
         while (high - low > 1) { int mid = (low + high) %/% 2; if (grid[mid] > x) high = mid; else low = mid; }
         target += sin(grid[low]) + (x - grid[low]) * cos(grid[high]);",
        "if (x > 5) print(x); target += x;",
    ] {
        let source = format!(
            "functions {{ real fibonacci(real x) {{ return x < 1 ? x : fibonacci(x - 1) + fibonacci(x - 2); }} }}
             parameters {{ real x; }} model {{ {body} }}"
        );
        let model = compile(&source, Isa::best());
        let mut rng = SmallRng::seed_from_u64(1);
        let mut evaluators = [model.interpreter(), model.evaluator()];
        for _ in 0..500 {
            let point = [rng.random_range(-2.0..2.0)];
            let [expected, found] = evaluators.each_mut().map(|evaluator| {
                let mut gradient = [0.0];
                [evaluator.log_density_gradient(&point, &mut gradient).unwrap(), gradient[0]]
            });
            assert!(expected.iter().zip(found).all(|(a, b)| (a - b).abs() < 1e-9 * (1.0 + a.abs())), "{body}");
        }
        assert!(evaluators[1].misses() < 25, "{} misses in {body}", evaluators[1].misses());
    }
}

#[test]
fn a_rejection_is_explained_by_its_statement_and_value() {
    let explain = |body: &str| {
        let model = compile(
            &format!("parameters {{ real x; }}\nmodel {{\n{body}\n}}"),
            Isa::best(),
        );
        model
            .explain(&[-2.0])
            .map(|error| error.to_string())
            .unwrap_or_default()
    };
    for (body, expected) in [
        (
            "1 ~ normal(0, [1, x]);",
            "normal_lpdf, at element [2]: the scale is -2, but must be positive",
        ),
        ("x ~ uniform(0, 1);", "uniform_lpdf(-2, 0, 1) is -inf"),
        ("target += log(x);", "log(-2) is NaN"),
        ("target += 1e200 * sin(1e200 * (x + 2));", "the derivative"),
    ] {
        let found = explain(body);
        assert!(
            found.contains(expected) && found.contains("test.stan:3"),
            "{found}"
        );
    }
    assert_eq!(explain("x ~ normal(0, 1);"), "");
}

#[test]
fn a_tall_product_of_middling_width_is_fused() {
    for likelihood in [
        "1 ~ bernoulli_logit(X * b)",
        "X[:, 1] ~ normal(X * b, exp(b[1]))",
    ] {
        let model = agrees(&format!(
            "transformed data {{ matrix[2001, 41] X; for (n in 1:2001) for (k in 1:41) X[n, k] = normal_rng(0, 0.2); }}
             parameters {{ vector[41] b; }}
             model {{ {likelihood}; }}"
        ));
        assert!(
            model.describe().contains("calls: 0"),
            "{}",
            model.describe()
        );
    }
}

fn multilevel(rows: usize, groups: usize) -> String {
    format!(
        "transformed data {{
           array[{rows}] int g; array[{rows}] int y; vector[{rows}] x;
           for (n in 1:{rows}) {{ g[n] = discrete_range_rng(1, {groups}); y[n] = bernoulli_rng(0.3); x[n] = normal_rng(0, 1); }}
         }}
         parameters {{ vector[{groups}] a; real b; }}
         model {{ y ~ bernoulli_logit(a[g] + b * x); }}"
    )
}

#[test]
fn interleaved_loops_do_every_row_once() {
    for rows in [63, 64, 65, 127, 129, 191, 192, 193, 200, 224, 225, 256] {
        agrees(&multilevel(rows, 1));
        agrees(&multilevel(rows, 3));
    }
}

#[test]
fn threads_that_share_a_loop_change_no_digit() {
    let model = agrees(&multilevel(40_003, 30));
    assert!(
        model.describe().contains("steps shared among threads: 1)"),
        "{}",
        model.describe()
    );
    let point: Vec<f64> = (0..31).map(|index| f64::from(index).sin()).collect();
    for threads in [2, 3, 100] {
        let mut evaluator = model.evaluator();
        let mut gradient = point.clone();
        evaluator.use_threads(threads);
        for _ in 0..3 {
            let log_density = evaluator
                .log_density_gradient(&point, &mut gradient)
                .unwrap();
            assert_eq!((log_density, gradient.clone()), at(&model, &point));
            assert_eq!(
                evaluator.log_density(&[f64::NAN; 31]).unwrap(),
                f64::NEG_INFINITY
            );
        }
    }
}

#[test]
fn a_convolution_feeds_on_its_own_results() {
    agrees(
        "transformed data { vector[70] w = linspaced_vector(70, 0.001, 0.1); }
         parameters { vector[3] start; real<lower=0> rate; }
         transformed parameters {
           matrix[70, 3] cases;
           for (m in 1:3) {
             cases[1:4, m] = rep_vector(start[m], 4);
             for (t in 5:70) cases[t, m] = tanh(rate * dot_product(cases[1:t - 1, m], tail(w, t - 1)));
           }
         }
         model { to_vector(cases) ~ student_t(3, 0.2, rate); }",
    );
}

#[test]
fn one_bad_number_among_many_is_named() {
    let source = "transformed data { vector<lower=0>[1000] x = rep_vector(1, 1000); x[999] = -1; }";
    let program = ergode_lang::check_source("test.stan", source, &[]).unwrap();
    let options = ergode_compile::Options {
        seed: 1,
        isa: Isa::best(),
        verify: true,
    };
    let error = Model::new(program, Default::default(), options)
        .err()
        .unwrap()
        .to_string();
    assert!(error.contains("x[999]"), "{error}");
}

#[test]
fn products_with_data_agree_whatever_their_shape_and_zeros() {
    for (rows, entry) in [
        (15, "k == n"),
        (48, "normal_rng(0, 1)"),
        (77, "(abs(n - k) < 3) * normal_rng(0, 1)"),
        (40, "0"),
    ] {
        agrees(&format!(
            "transformed data {{ matrix[{rows}, 70] X; for (n in 1:{rows}) for (k in 1:70) X[n, k] = {entry}; }}
             parameters {{ vector[70] b; }}
             model {{ 1 ~ bernoulli_logit(X * b); }}"
        ));
    }
}

#[test]
fn a_matrix_that_is_affine_in_a_parameter_is_never_formed() {
    let model = agrees(
        "transformed data { matrix[30, 30] W; vector[30] y; for (i in 1:30) { y[i] = sin(i); W[i] = cos(i * linspaced_row_vector(30, 1, 9)); } }
         parameters { real<lower=-1, upper=1> rho; real mu; }
         model { add_diag(-rho * W, 1 + mu) * (y - mu) ~ student_t(4, mu, 2); }",
    );
    assert!(
        model.describe().contains("calls: 0"),
        "{}",
        model.describe()
    );
}

#[test]
fn many_points_of_a_wide_normal_have_the_density_of_each() {
    let [together, apart] = ["target += multi_normal_lpdf(y | mu, S);", "for (point in y) target += multi_normal_lpdf(point | mu, S);"]
        .map(|likelihood| {
            agrees(&format!(
                "transformed data {{ array[5] row_vector[11] y; for (n in 1:5) y[n] = sin(n * linspaced_row_vector(11, 1, 9)); }}
                 parameters {{ vector[11] mu; real<lower=0> s; }}
                 model {{ matrix[11, 11] S = add_diag(mu * mu', s); {likelihood} }}"
            ))
        })
        .map(|model| at(&model, &[0.3; 12]).0);
    assert!((together - apart).abs() < 1e-10, "{together} {apart}");
}
