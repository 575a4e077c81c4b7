//! Regressions with a shrinkage prior: which programs are taken for one, and
//! whether their draws are right.

use std::ops::ControlFlow;

use ergode::{Data, Estimates, Fit, Method, Model, Settings};
use ergode_sample::{Checkpoint, Part, run, run_part};

/// 12 rows and 40 predictors, of which the first has an effect.
const DATA: &str = "
    transformed data {
      matrix[12, 40] x;
      vector[12] common = to_vector(normal_rng(rep_vector(0.5, 12), 1));
      for (j in 1:40) x[:, j] = to_vector(normal_rng(common, 1));
      vector[12] y = to_vector(normal_rng(1 + 0.8 * x[:, 1], 1));
    }";

const HORSESHOE: &str = "
    parameters { real a; real<lower=0> tau; vector<lower=0>[40] lambda; vector[40] z; }
    transformed parameters { vector[40] b = tau * z .* lambda; }
    model {
      a ~ normal(0, 2); tau ~ lognormal(-3, 0.5); lambda ~ student_t(3, 0, 1);
      z ~ std_normal();
      y ~ normal(a + x * b, 1);
    }";

const CENTRED_AND_LOOPED: &str = "
    parameters { real a; real<lower=0> tau; array[40] real<lower=0> scale; vector[40] b; }
    model {
      a ~ normal(0, 2); tau ~ lognormal(-3, 0.5);
      for (j in 1:40) { scale[j] ~ student_t(3, 0, tau); b[j] ~ normal(0, scale[j]); }
      for (i in 1:12) y[i] ~ normal(a + x[i] * b, 1);
    }";

const TWO_LOCAL_SCALES: &str = "
    parameters {
      real a; real<lower=0> tau; vector<lower=0>[40] half; vector<lower=0>[40] mixing; vector[40] z;
    }
    transformed parameters { vector[40] b = z .* half .* sqrt(mixing) * tau / 2; }
    model {
      a ~ normal(0, 2); tau ~ lognormal(-3, 0.5);
      half ~ std_normal(); mixing ~ inv_gamma(1.5, 1.5);
      target += normal_lpdf(z | 0, 2) + normal_id_glm_lpdf(y | x, a, b, 1);
    }";

const R2D2: &str = "
    parameters { real a; simplex[40] phi; real<lower=0, upper=1> R2; vector[40] z; }
    transformed parameters {
      real tau = sqrt(R2 / (1 - R2));
      vector[40] b = z .* sqrt(phi * R2 / (1 - R2));
    }
    model {
      a ~ normal(0, 2); R2 ~ beta(2, 5); phi ~ dirichlet(linspaced_vector(40, 0.3, 1));
      z ~ std_normal();
      y ~ normal(a + x * b, 1);
    }
    generated quantities { real first = log(phi[1]), last = log(phi[40]); }";

fn model(program: &str) -> Model {
    let source = format!("{DATA}{program}");
    Model::from_source(&source, Data::default(), 1).unwrap_or_else(|error| panic!("{error}"))
}

fn settings() -> Settings {
    Settings {
        seed: 1,
        threads: Some(1),
        ..Settings::default()
    }
}

fn jumping_fit(model: &Model) -> Fit {
    let fit = ergode::sample(model, &settings()).unwrap();
    let choice = fit.reports[0].choice.as_deref().unwrap();
    assert!(choice.contains("under a shrinkage prior"), "{choice}");
    fit
}

fn estimates(fit: &Fit, names: &[&str]) -> Vec<Estimates> {
    let rows = fit.summary().variables;
    let named = |name: &&str| rows.iter().find(|row| row.name == *name).unwrap();
    names.iter().map(|it| named(it).estimates).collect()
}

/// The greatest gap between the means of two fits, in standard errors.
fn gap(fits: [&Fit; 2], names: &[&str]) -> f64 {
    let [first, second] = fits.map(|fit| estimates(fit, names));
    let gap =
        |(a, b): (&Estimates, &Estimates)| (a.mean - b.mean).abs() / a.mcse_mean.hypot(b.mcse_mean);
    first.iter().zip(&second).map(gap).fold(0.0, f64::max)
}

fn nuts(program: &str) -> Fit {
    let settings = Settings {
        method: Method::Nuts,
        target_accept: Some(0.95),
        draws: 2000,
        ..settings()
    };
    ergode::sample(&model(program), &settings).unwrap()
}

#[test]
fn every_way_of_writing_a_horseshoe_agrees_with_nuts() {
    let names = ["a", "tau", "b[1]", "b[2]", "b[40]"];
    let reference = nuts(HORSESHOE);
    for program in [HORSESHOE, CENTRED_AND_LOOPED, TWO_LOCAL_SCALES] {
        let fit = jumping_fit(&model(program));
        assert!(fit.summary().verdict.ok, "{program}");
        assert!(gap([&fit, &reference], &names) < 4.0, "{program}");
    }
}

#[test]
fn a_simplex_of_scales_agrees_with_nuts() {
    let names = ["a", "R2", "b[1]", "b[2]", "first", "last"];
    let reference = nuts(R2D2);
    assert!(gap([&jumping_fit(&model(R2D2)), &reference], &names) < 4.0);

    let wrong = R2D2.replace("0.3, 1)", "0.4, 1)");
    assert!(gap([&jumping_fit(&model(&wrong)), &reference], &names) > 4.0);
}

/// Each row has two predictors of its own, which compete to explain it.
fn competing(tau: f64) -> Model {
    let program = format!(
        "transformed data {{
          matrix[20, 40] x = append_col(identity_matrix(20), -2 * identity_matrix(20));
        }}
        parameters {{ vector<lower=0>[40] lambda; vector[40] z; }}
        transformed parameters {{ vector[40] b = {tau} * lambda .* z; }}
        model {{
          lambda ~ cauchy(0, 1); z ~ std_normal();
          rep_vector(3.5, 20) ~ normal(x * b, 1);
        }}
        generated quantities {{ real first = mean(b[:20]), second = mean(b[21:]); }}"
    );
    Model::from_source(&program, Data::default(), 1).unwrap()
}

#[test]
fn competing_predictors_have_their_exact_means() {
    const TAU: f64 = 0.02;
    // Given the scales everything is normal, and their logs are summed over.
    let grid = || (-300..400).map(|step| (f64::from(step) / 20.0).exp());
    let mut sums = [0.0; 3];
    for (first, second) in grid().flat_map(|first| grid().map(move |second| (first, second))) {
        let variances = [first, 2.0 * second].map(|lambda| (TAU * lambda).powi(2));
        let total = 1.0 + variances[0] + variances[1];
        let prior = 1.0 / ((first + 1.0 / first) * (second + 1.0 / second));
        let weight = prior * (-0.5 * 3.5 * 3.5 / total).exp() / total.sqrt();
        sums[0] += weight * 3.5 * variances[0] / total;
        sums[1] -= weight * 3.5 * variances[1] / total / 2.0;
        sums[2] += weight;
    }
    let worst = |tau| {
        let found = estimates(&jumping_fit(&competing(tau)), &["first", "second"]);
        let gap = |k: usize| (found[k].mean - sums[k] / sums[2]).abs() / found[k].mcse_mean;
        gap(0).max(gap(1))
    };
    assert!(worst(TAU) < 4.0);
    assert!(worst(1.15 * TAU) > 4.0);
}

/// The data nearly separate the classes, so the global scale is loose and its
/// own steps are often taken.
#[test]
fn a_loose_global_scale_agrees_with_nuts() {
    let program = HORSESHOE
        .replace("lognormal(-3, 0.5)", "lognormal(-1, 0.8)")
        .replace(
            "y ~ normal(a + x * b, 1);",
            "for (i in 1:12) (y[i] > 1.4) ~ bernoulli_logit(a + x[i] * b);",
        )
        + "generated quantities { real size = log(tau); }";
    let fit = jumping_fit(&model(&program));
    assert!(gap([&fit, &nuts(&program)], &["a", "size", "z[1]"]) < 4.0);
}

#[test]
fn a_program_that_only_resembles_one_is_left_to_the_general_sampler() {
    let is_found = |program: &str| model(program).describe().contains("shrinkage:");
    assert!(is_found(HORSESHOE) && is_found(R2D2));
    let prior = "z ~ std_normal();";
    for (from, to) in [
        (prior, "z ~ normal(0.1, 1);"),
        (prior, "z ~ student_t(5, 0, 1);"),
        (prior, "target += 2 * std_normal_lpdf(z);"),
        (prior, "z ~ std_normal(); z ~ normal(0, 3);"),
        (prior, "if (a > 0) z ~ std_normal(); else z ~ normal(0, 2);"),
        (prior, "z[1] ~ std_normal(); z[2:] ~ normal(0, exp(z[1]));"),
        (prior, "z ~ std_normal(); sum(b) ~ normal(0, 0.1);"),
        (prior, r#"z ~ std_normal(); if (b[1] < 0) reject("no");"#),
        ("vector[40] b =", "vector<upper=5>[40] b ="),
        ("tau * z .* lambda", "tau * z .* lambda + 0.1"),
        ("tau * z .* lambda", "tau * z .* z .* lambda"),
        ("tau * z .* lambda", "z * tau"),
        ("x * b, 1)", "x * b, lambda[1])"),
    ] {
        assert!(!is_found(&HORSESHOE.replace(from, to)), "{to}");
    }
}

#[test]
fn a_bound_on_the_scales_together_is_kept() {
    let program = HORSESHOE.replace(
        "z ~ std_normal();",
        r#"z ~ std_normal(); if (lambda[1] > lambda[2]) reject("unordered");"#,
    ) + "generated quantities { real margin = lambda[2] - lambda[1]; }";
    let settings = Settings {
        draws: 200,
        chains: 1,
        ..settings()
    };
    let fit = ergode::sample(&model(&program), &settings).unwrap();
    assert!(
        fit.reports[0]
            .choice
            .as_ref()
            .unwrap()
            .contains("shrinkage")
    );
    let margins = fit.draws.column("margin").unwrap().concat();
    assert!(margins.iter().all(|&margin| margin >= 0.0));
}

#[test]
fn a_warm_up_of_any_given_length_is_kept_to() {
    let model = model(HORSESHOE);
    for warmup in [1, 2, 7, 150] {
        let settings = Settings {
            warmup: Some(warmup),
            draws: 5,
            ..settings()
        };
        let report = &ergode::sample(&model, &settings).unwrap().reports[0];
        assert!(report.choice.as_ref().unwrap().contains("shrinkage"));
        assert_eq!(report.tuning.unwrap().iterations, warmup);
    }
}

#[test]
fn draws_are_the_same_through_checkpoints() {
    let model = model(R2D2);
    let settings = Settings {
        chains: 2,
        draws: 20,
        warmup: Some(70),
        ..settings()
    };
    let go_on = |_: &_| ControlFlow::Continue(());
    let mut together = vec![Vec::<f64>::new(); 2];
    assert!(run(&model, &settings, &mut together, go_on).error.is_none());

    let mut apart = vec![Vec::<f64>::new(); 2];
    let mut met: Vec<Checkpoint> = Vec::new();
    while apart[0].is_empty() {
        let mut waiting = Vec::new();
        for (index, draws) in apart.chunks_mut(1).enumerate() {
            let checkpoint = met.get(index).cloned();
            let part = Part::Chain { index, checkpoint };
            let run = run_part(&model, &settings, part, draws, go_on);
            assert!(run.error.is_none(), "{:?}", run.error);
            waiting.extend(run.waiting);
        }
        if !waiting.is_empty() {
            Checkpoint::meet(&mut waiting);
        }
        met = postcard::from_bytes(&postcard::to_allocvec(&waiting).unwrap()).unwrap();
    }
    assert_eq!(together, apart);
}
