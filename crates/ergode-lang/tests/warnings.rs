//! Valid programs that draw a warning, and their correct neighbours that draw none.

use ergode_lang::{Severity, check_source, limits};

const DATA: &str =
    "data { int N; vector[N] y, x; array[N] int k; matrix[N, 2] X; real low; real scale; }";

/// For each warning but the pedantic ones, the text under the caret and the message.
fn warnings(source: &str) -> Vec<String> {
    let program = check_source("test.stan", source, &[]).unwrap_or_else(|why| panic!("{why}"));
    let shown = program.warnings.iter();
    let shown = shown.filter(|warning| warning.severity != Severity::Pedantic);
    shown
        .map(|warning| &warning.diagnostic)
        .map(|it| format!("{} | {}", program.sources.text(it.span), it.message))
        .collect()
}

/// Each case is a program after `DATA`, and the start of its one warning.
#[track_caller]
fn warned(cases: &[(&str, &str)]) {
    for (blocks, expected) in cases {
        let told = warnings(&format!("{DATA} {blocks}"));
        assert!(
            matches!(&told[..], [only] if only.starts_with(expected)),
            "\n{blocks}\n    told: {told:?}\nexpected: {expected}"
        );
    }
}

#[track_caller]
fn silent(cases: &[&str]) {
    for blocks in cases {
        assert_eq!(warnings(&format!("{DATA} {blocks}")), [""; 0], "{blocks}");
    }
}

#[test]
fn a_nonlinear_variate_needs_a_jacobian() {
    let wanted = "this is a nonlinear function of the parameter `s`";
    warned(&[
        (
            "parameters { real<lower=0> s; } model { log(s) ~ normal(0, 1); }",
            &format!("log(s) | {wanted}"),
        ),
        (
            "parameters { real<lower=0> s; } transformed parameters { real tau = 1 / s^2; }
             model { target += gamma_lpdf(tau | 1, 1); y ~ normal(0, s); }",
            &format!("tau | {wanted}"),
        ),
        (
            "parameters { real s; real<lower=0> t; } model { t ~ exponential(1); s / t ~ std_normal(); }",
            &format!("s / t | {wanted}"),
        ),
    ]);
    silent(&[
        "parameters { real<lower=0> s; } model { log(s) ~ normal(0, 1); target += -log(s); }",
        "parameters { real s; } transformed parameters { real t = exp(s); jacobian += s; }
         model { t ~ exponential(1); }",
        "parameters { vector[2] b; } model { to_vector((b - 1) / scale)[1:2] ~ std_normal(); }",
        "parameters { real a; } model { log(y) ~ normal(a, 1); }",
        // A residual, a shift of a latent value, and a penalty beside a prior.
        "parameters { real a; } model { y - exp(a * x) ~ normal(0, 1); }",
        "parameters { real a, h; } model { h - exp(a) ~ normal(0, 1); y ~ normal(h, 1); }",
        "parameters { real a; } model { a ~ std_normal(); square(a) ~ normal(0, 1); }",
    ]);
}

#[test]
fn unused_parameters() {
    warned(&[
        (
            "parameters { real a, b; } model { y ~ normal(a, 1); } generated quantities { real c = b; }",
            "b | the parameter `b` is not used in the log density",
        ),
        (
            "parameters { real a, b; } transformed parameters { real c = 2 * b; } model { y ~ normal(a, 1); }",
            "b | the parameter `b` is not used in the log density",
        ),
        (
            "parameters { real a; simplex[2] b; } model { y ~ normal(a, 1); }",
            "b | the parameter `b` is never used",
        ),
        (
            "parameters { real a; real<lower=0> s; } model { a ~ std_normal(); s ~ exponential(1); y ~ normal(a, 1); }",
            "s | the parameter `s` is not used except in its own prior",
        ),
    ]);
    silent(&[
        "parameters { real<lower=0, upper=1> u; } model { 1 ~ std_normal(); } generated quantities { real v = u; }",
        "parameters { real a; } generated quantities { real b = normal_rng(a, 1); }",
        "parameters { real a; } model { a ~ std_normal(); }",
        "parameters { real a, next; } model { a ~ std_normal(); y ~ normal(a, 1); next ~ normal(a, 1); }",
        "parameters { real a; } model { real m = a; for (n in 1:N) { real d = y[n] - m; target += -d^2; } }",
    ]);
}

#[test]
fn flat_priors_are_named_where_they_are_improper_or_the_exception() {
    warned(&[
        (
            "parameters { real<lower=1> nu; } model { y ~ student_t(nu, 0, 1); }",
            "nu | the parameter `nu` has no prior, and `student_t` levels off",
        ),
        (
            "parameters { vector[N] z; real<lower=0> tau; } model { tau ~ exponential(1); y ~ normal(tau * z, 1); }",
            "z | the parameter `z` has no prior, so it can grow without limit as `tau` shrinks",
        ),
        (
            "parameters { real a; real<lower=0> s; } model { a ~ std_normal(); y ~ normal(a, s); }",
            "s | the parameter `s` has no prior, so it gets a flat one",
        ),
    ]);
    let regression = "parameters { vector[2] b; real<lower=0> s; } model { y ~ normal(X * b, s); }";
    silent(&[
        regression,
        "parameters { vector[2] b; real<lower=0> s; } transformed parameters { real lprior = normal_lpdf(s | 0, 1); }
         model { target += normal_id_glm_lpdf(y | X, 0, b, s); target += lprior; }",
        "parameters { real a; real<lower=0, upper=5> s; } model { a ~ std_normal(); y ~ normal(a, s); }",
        "parameters { real a; real<lower=0> s; } model { a ~ std_normal(); target += -log(s); y ~ normal(a, s); }",
    ]);
    let program = check_source("test.stan", &format!("{DATA} {regression}"), &[]).unwrap();
    assert_eq!(program.messages(true).len(), 2);
}

#[test]
fn a_users_function_may_hold_a_prior_or_a_jacobian() {
    let source =
        "functions { void prior_lp(real s) { target += -log(s); } real same(real a) { return a; } }
        parameters { real a; real<lower=0> s, t; }
        model { same(a) ~ std_normal(); prior_lp(s); log(t) ~ normal(a, s); prior_lp(t); }";
    assert_eq!(warnings(source), [""; 0]);
}

#[test]
fn declarations_must_keep_to_a_densitys_domain() {
    let mismatch =
        "the support of this prior does not match the declaration of `p`, which would have to be";
    for (declared, prior, values) in [
        ("real", "gamma(2, 2)", "positive"),
        ("real", "inv_gamma(2, 2)", "positive"),
        ("real<lower=-1>", "exponential(1)", "at least 0"),
        ("real<lower=0>", "beta(2, 2)", "between 0 and 1"),
        ("real<lower=0>", "uniform(0, 10)", "between 0 and 10"),
        ("real<lower=0>", "pareto(0.5, 2)", "at least 0.5"),
        ("real", "normal(0, 1) T[-2, ]", "at least -2"),
        ("vector<lower=0>[2]", "dirichlet([1, 1]')", "a simplex"),
        (
            "corr_matrix[2]",
            "lkj_corr_cholesky(2)",
            "a Cholesky factor",
        ),
        ("cholesky_factor_corr[2]", "lkj_corr(2)", "symmetric"),
    ] {
        let blocks = format!("parameters {{ {declared} p; }} model {{ p ~ {prior}; }}");
        warned(&[(&blocks, &format!("p | {mismatch} {values}"))]);
    }
    warned(&[
        (
            "parameters { real s; } model { y ~ normal(0, s); x ~ cauchy(0, s); }",
            "s | the scale of `normal` must be positive, but the declaration of `s`",
        ),
        (
            "parameters { vector[2] c; } model { k ~ ordered_logistic(x, c); }",
            "c | the vector of cut points of `ordered_logistic` must be in increasing order",
        ),
        (
            "parameters { real a; } model { a ~ normal(1, 0); }",
            "0 | the scale of `normal` must be positive",
        ),
        (
            "parameters { real<lower=1, upper=0> a; } model { a ~ std_normal(); }",
            "a | the bounds of `a` leave it no values",
        ),
    ]);
    silent(&[
        "parameters { real<lower=0> s; } model { s ~ normal(0, 1); y ~ normal(0, s); }",
        "parameters { real<lower=low> s; } model { s ~ gamma(2, 2); }",
        "parameters { real<lower=1, upper=2> s; } model { s ~ uniform(0, 10); }",
        "parameters { simplex[2] p; } model { p ~ dirichlet([1, 1]'); k ~ bernoulli(p[1]); }",
        "parameters { positive_ordered[2] s; } model { s ~ lognormal(0, 1); }",
        "parameters { row_stochastic_matrix[2, 2] P; } model { k ~ categorical(P[1]'); }",
    ]);
}

#[test]
fn densities_that_count_twice() {
    warned(&[
        (
            "parameters { real a; } model { a ~ normal(0, 1); a ~ normal(0, 5); }",
            "a ~ normal(0, 5); | this gives `a` a second prior",
        ),
        (
            "parameters { real a; } model { for (n in 1:N) { a ~ std_normal(); y[n] ~ normal(a, 1); } }",
            "a ~ std_normal(); | this density does not depend on `n`",
        ),
    ]);
    silent(&[
        "parameters { vector[2] a; } model { a[1] ~ normal(0, 1); a[2] ~ normal(0, 5); }",
        "parameters { real a; } model { if (N > 1) a ~ normal(0, 1); else a ~ normal(0, 5); }",
        "parameters { real a; } model { for (n in 1:N) { real d = y[n] - a; d ~ std_normal(); } }",
    ]);
}

#[test]
fn slips_in_statements() {
    let transformed = |statements| format!("transformed data {{ {statements} }}");
    for (statements, expected) in [
        ("real a = 1 / 2;", "1 / 2 | integer division"),
        ("real a = -N / 2 * low;", "-N / 2 | integer division"),
        ("real a = log(1 + N / 3);", "N / 3 | integer division"),
        ("real a = low^(1 / 3);", "(1 / 3) | integer division"),
        (
            "vector[N] a = rep_vector(1 / N, N);",
            "1 / N | integer division",
        ),
        (
            "int a = 0 < low < 1;",
            "0 < low < 1 | this compares the 0 or 1",
        ),
        (
            "real a = 1; a = a;",
            "a = a; | this assigns a variable to itself",
        ),
        (
            "real a; real b = a;",
            "a | `a` is used before it has a value",
        ),
        (
            "real a; for (n in 1:N) a += y[n];",
            "a | `a` is used before",
        ),
        (
            "real a, b; for (n in 1:N) b = a; a = 1;",
            "a | `a` is used before",
        ),
    ] {
        warned(&[(&transformed(statements), expected)]);
    }
    for statements in [
        "int a = N / 2; vector[N / 2] b = head(y, N / 2); real c = y[(N + 1) / 2];",
        "real a = 4 / 2 + N %/% 2 + 1.0 * N / 2 + N * (N - 1) / 2 * low + floor(N / 2);",
        "int a = low < N / 2; int b = (0 < low) < 1;",
        "real a, b; for (n in 1:N) { if (n > 1) b = a; a = y[n]; }",
        "vector[N] a; for (n in 1:rows(a)) a[n] = n == 1 ? 0 : a[n - 1];",
        "{ real a; } { real a = 1; real b = a; } array[0] real none;",
    ] {
        silent(&[&transformed(statements)]);
    }
    warned(&[(
        "generated quantities { real a; }",
        "a | `a` is never given a value",
    )]);
}

#[test]
fn only_the_first_warnings_are_shown() {
    let source = format!("model {{ {} }}", "target += 1 / 2 * 1.0;".repeat(1000));
    let messages = check_source("test.stan", &source, &[])
        .unwrap()
        .messages(false);
    assert_eq!(messages.len(), limits::WARNINGS + 1);
    assert!(
        messages[limits::WARNINGS]
            .to_string()
            .contains("and 980 more")
    );
}
