//! Integer parameters that the default sums out, or draws with reals integrated
//! out, against exact answers.

use crate::gibbs::{log_factorial, means};
use crate::{Project, assert_mean};

fn notes(project: &Project) -> String {
    project.record()["notes"].to_string()
}

/// Seen `y` times on each of three visits, with a chance of a half.
fn n_mixture(bound: usize) -> Project {
    Project::new(&format!(
        "parameters {{ array[2] int<lower=0, upper={bound}> count; real<lower=0> rate; }}
        model {{ rate ~ gamma(4, 0.5); count ~ poisson(rate);
          for (i in 1:2) rep_array(3 * i, 3) ~ binomial(count[i], 0.5); }}"
    ))
}

#[test]
fn counts_are_summed_out_and_a_low_bound_is_a_problem() {
    let seen = |n: usize, y: usize| {
        3.0 * (log_factorial(n) - log_factorial(n - y) - n as f64 * 2f64.ln()) - log_factorial(n)
    };
    let pairs = (3..60).flat_map(|a| (6..60).map(move |b| (a, b)));
    let [count, rate] = means(pairs.map(|(a, b)| {
        let shape = (4 + a + b) as f64;
        let log = seen(a, 3) + seen(b, 6) + log_factorial(3 + a + b) - shape * 2.5f64.ln();
        (log, [b as f64, shape / 2.5])
    }));
    let project = n_mixture(500);
    project.sample("");
    let summary = project.summary();
    assert_mean(&summary, "count[2]", count);
    assert_mean(&summary, "rate", rate);
    assert_eq!(summary["verdict"]["ok"], true);
    assert!(notes(&project).contains("count is summed out"));

    let project = n_mixture(13);
    for options in ["--keep rate", "--method gibbs"] {
        let said = project.sample(options).stdout;
        assert!(said.contains("count[2] is at or near 13"), "{said}");
        assert_eq!(
            project.summary()["verdict"]["problems"][0]["kind"],
            "cut_off"
        );
    }
}

#[test]
fn a_bound_that_the_model_has_anyway_is_no_problem() {
    let project = Project::new(
        "parameters { int<lower=0, upper=5> a, b; int<lower=1, upper=20> change; }
        model { a ~ binomial(5, 0.8); b ~ poisson(4) T[, 5];
          for (t in 1:20) 0 ~ normal(t < change ? 0 : 1, 1); }",
    );
    project.sample("");
    assert_mean(&project.summary(), "a", 4.0);
    assert_eq!(project.summary()["verdict"]["ok"], true);
}

/// The states are a chain that `x` tilts. The coins are tied together and to
/// `x`, so each kind of integer moves only with the other.
const BOTH: &str = "
    parameters { array[8] int<lower=0, upper=1> state; real x; array[10] int<lower=0, upper=1> coin; }
    model {
      x ~ std_normal();
      for (t in 2:8) target += state[t] == state[t - 1];
      target += 0.2 * x * sum(state) - 0.1 * square(sum(coin) - 3) + 0.5 * coin[1] * (x + state[1]);
    }";

#[test]
fn some_are_summed_out_and_the_rest_left_to_gibbs() {
    let [x, state, coin] = means((0..1_u32 << 18).map(|bits| {
        let states = bits & 255;
        let [state, coin] = [bits & 1, bits >> 8 & 1].map(f64::from);
        let stays = 7 - ((states ^ states >> 1) & 127).count_ones();
        let slope = 0.2 * f64::from(states.count_ones()) + 0.5 * coin;
        let excess = f64::from((bits >> 8).count_ones()) - 3.0;
        let log = f64::from(stays) - 0.1 * excess * excess + 0.5 * (coin * state + slope * slope);
        (log, [slope, state, coin])
    }));
    let project = Project::new(BOTH);
    project.write("data.json", "{}");
    let checked = project.run("check model.stan --data data.json", 0).stdout;
    project.sample("--draws 2000");
    for (name, mean) in [("x", x), ("state[1]", state), ("coin[1]", coin)] {
        assert_mean(&project.summary(), name, mean);
    }
    for said in [checked, notes(&project)] {
        let why = "coin is not summed out, since one term depends on over 8 integers";
        assert!(
            said.contains("state is summed out") && said.contains(why),
            "{said}"
        );
    }
    assert!(notes(&project).contains("Gibbs updates coin (exact finite, in 10 passes), and NUTS"));
}

/// Each coefficient is seen once, so its indicator has a known probability.
/// One at a time, it would hardly ever change.
#[test]
fn indicators_are_drawn_with_their_coefficients_integrated_out() {
    let evidence = |variance: f64| (-0.5 * 9.0 / variance).exp() / variance.sqrt();
    let slab = 1.0 / (1.0 + evidence(1.0) / evidence(1.0 + 1e4));
    for model in [
        "for (j in 1:10) b[j] ~ normal(0, on[j] ? 100 : 1e-4); 3 ~ normal(b, 1);",
        "b ~ normal(0, 100); for (j in 1:10) 3 ~ normal(on[j] * b[j], 1);",
    ] {
        let project = Project::new(&format!(
            "parameters {{ array[10] int<lower=0, upper=1> on; vector[10] b; }} model {{ {model} }}
            generated quantities {{ real effect = on[1] * b[1]; }}"
        ));
        project.sample("");
        let summary = project.summary();
        assert_mean(&summary, "on[1]", slab);
        assert_mean(&summary, "effect", slab * 3e4 / (1.0 + 1e4));
        assert_eq!(summary["verdict"]["ok"], true);
        assert!(notes(&project).contains("with its element of b integrated out"));
    }
}

/// Each coefficient is seen twice, and either reading may be an outlier.
#[test]
fn indicators_are_drawn_so_beside_labels_that_are_summed_out() {
    let cases = (0..8).map(|bits| {
        let [on, first, second] = [1, 2, 4].map(|bit| bits & bit != 0);
        let shared = if on { 1e4 } else { 0.0 };
        let [a, b] = [first, second].map(|bad| shared + if bad { 4.0 } else { 1.0 });
        let determinant: f64 = a * b - shared * shared;
        let distance = 9.0 * (a + b - 2.0 * shared) / determinant;
        (-0.5 * (distance + determinant.ln()), [f64::from(on)])
    });
    let [on] = means(cases);
    let project = Project::new(
        "parameters { array[10] int<lower=0, upper=1> on; vector[10] b; array[10, 2] int<lower=0, upper=1> bad; }
        model { b ~ normal(0, 100);
          for (j in 1:10) for (k in 1:2) 3 ~ normal(on[j] * b[j], 1 + bad[j, k]); }",
    );
    project.sample("");
    assert_mean(&project.summary(), "on[1]", on);
    let notes = notes(&project);
    assert!(notes.contains("bad is summed out"), "{notes}");
    assert!(notes.contains("element of b integrated out"), "{notes}");
}

#[test]
fn a_series_of_counts_is_summed_out_only_if_their_bound_is_low() {
    for (bound, said) in [(20, "n is summed out"), (200, "counts with so many values")] {
        let project = Project::new(&format!(
            "parameters {{ real<lower=0> rate; array[6] int<lower=1, upper={bound}> n; }}
            model {{ for (t in 2:6) n[t] ~ poisson(rate * n[t - 1]); 3 ~ binomial(n, 0.5); }}"
        ));
        project.write("data.json", "{}");
        let checked = project.run("check model.stan --data data.json", 0).stdout;
        assert!(checked.contains(said), "{checked}");
    }
}

#[test]
fn a_fit_with_sums_resumes_exactly() {
    let summed = BOTH.replace("- 0.1 * square(sum(coin) - 3)", "");
    for program in [BOTH, &summed] {
        let project = Project::new(program);
        project.run("sample model.stan --seed 1 --draws 60 --output whole", 0);
        project.sample("--draws 20");
        project.run("resume fit --draws 60", 0);
        assert!(project.files("fit", "csv") == project.files("whole", "csv"));
    }
}
