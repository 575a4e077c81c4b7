//! Integer parameters and Gibbs sampling, against answers that are summed or
//! integrated exactly.

use serde_json::{Value, from_value};

use crate::examples::example;
use crate::{Project, assert_mean, variable};

const METHODS: [&str; 2] = ["--method gibbs", "--method auto"];

/// Samples by each method, and holds the means against the exact ones.
#[track_caller]
fn assert_means(project: &Project, options: &str, exact: &[(&str, f64)]) {
    for method in METHODS {
        project.sample(&format!("{method} {options}"));
        let summary = project.summary();
        for &(name, mean) in exact {
            assert_mean(&summary, name, mean);
            assert!(
                variable(&summary, name)["ess_bulk"].as_f64() > Some(200.0),
                "{method} hardly moves {name}"
            );
        }
    }
}

/// The means of some quantities, given their values and the log weight of each
/// case.
pub fn means<const N: usize>(cases: impl IntoIterator<Item = (f64, [f64; N])>) -> [f64; N] {
    let cases: Vec<_> = cases.into_iter().collect();
    let most = cases.iter().map(|case| case.0).fold(f64::MIN, f64::max);
    let sum = |f: &dyn Fn(&[f64; N]) -> f64| {
        cases
            .iter()
            .map(|(log, x)| (log - most).exp() * f(x))
            .sum::<f64>()
    };
    std::array::from_fn(|index| sum(&|x| x[index]) / sum(&|_| 1.0))
}

pub fn log_factorial(n: usize) -> f64 {
    (2..=n).map(|k| (k as f64).ln()).sum()
}

/// The log evidence, up to a constant, and the mean of a Poisson rate with a
/// gamma prior.
fn poisson_rate((shape, rate): (usize, f64), rows: usize, total: usize) -> (f64, f64) {
    let shape = shape + total;
    let rate = rate + rows as f64;
    (
        log_factorial(shape - 1) - shape as f64 * rate.ln(),
        shape as f64 / rate,
    )
}

#[test]
fn the_change_point_example_is_right() {
    let (project, data) = example("change_point", "");
    let y: Vec<usize> = from_value(data["y"].clone()).unwrap();
    let [early, late, change] = means((0..y.len()).map(|before| {
        let [early, late] =
            [&y[..before], &y[before..]].map(|y| poisson_rate((1, 0.5), y.len(), y.iter().sum()));
        (early.0 + late.0, [early.1, late.1, before as f64 + 1.0])
    }));
    assert_means(
        &project,
        "--data data.json",
        &[("early", early), ("late", late), ("change", change)],
    );
    assert!(
        project.summary()["verdict"]["ok"] == true
            && project.read("fit/chain_1.csv").contains(",41\n")
    );
}

/// An assignment counts only by the size and the total of one component, and
/// the order makes no difference to sums.
#[test]
fn the_mixture_example_is_right() {
    let (project, data) = example(
        "mixture",
        "generated quantities { real both = sum(rate), overall = weight' * rate; }",
    );
    let y: Vec<usize> = from_value(data["y"].clone()).unwrap();
    let rows = y.len();
    let total = y.iter().sum::<usize>();
    let mut ways = vec![vec![0.0_f64; total + 1]; rows + 1];
    ways[0][0] = 1.0;
    for (&y, size) in y
        .iter()
        .flat_map(|y| (1..=rows).rev().map(move |size| (y, size)))
    {
        (y..=total).for_each(|sum| ways[size][sum] += ways[size - 1][sum - y]);
    }
    let [both, overall] = means(
        (0..=rows)
            .flat_map(|size| (0..=total).map(move |sum| (size, sum)))
            .map(|(size, sum)| {
                let [a, b] = [(size, sum), (rows - size, total - sum)]
                    .map(|(size, sum)| poisson_rate((2, 0.4), size, sum));
                let share = (size + 1) as f64 / (rows + 2) as f64;
                let log = ways[size][sum].ln()
                    + log_factorial(size)
                    + log_factorial(rows - size)
                    + a.0
                    + b.0;
                (log, [a.1 + b.1, share * a.1 + (1.0 - share) * b.1])
            }),
    );
    assert_means(
        &project,
        "--data data.json",
        &[("both", both), ("overall", overall)],
    );
    assert_eq!(
        project.summary()["verdict"]["ok"],
        true,
        "an int that keeps its value is not stuck"
    );
}

/// With the simplexes integrated out, each token in turn is a draw from two of
/// Pólya's urns.
#[test]
fn the_topics_example_is_right() {
    let (project, data) = example("topics", "");
    let [word, document]: [Vec<usize>; 2] =
        ["word", "document"].map(|key| from_value(data[key].clone()).unwrap());
    let (alpha, beta): ([f64; 2], [[f64; 5]; 2]) = (
        from_value(data["alpha"].clone()).unwrap(),
        from_value(data["beta"].clone()).unwrap(),
    );
    let [river, money, theta, phi] = means((0..1_usize << word.len()).map(|topics| {
        let mut documents = [alpha; 4];
        let mut words = beta;
        let mut weight = 1.0;
        for (n, (&word, &document)) in word.iter().zip(&document).enumerate() {
            for (urn, ball) in [
                (&mut documents[document - 1][..], topics >> n & 1),
                (&mut words[topics >> n & 1], word - 1),
            ] {
                weight *= urn[ball] / urn.iter().sum::<f64>();
                urn[ball] += 1.0;
            }
        }
        let [river, money] = [2, 7].map(|n| (1 + (topics >> n & 1)) as f64);
        let share = |urn: &[f64], ball: usize| urn[ball] / urn.iter().sum::<f64>();
        (
            weight.ln(),
            [river, money, share(&documents[2], 0), share(&words[1], 4)],
        )
    }));
    let exact = [
        ("topic[3]", river),
        ("topic[8]", money),
        ("theta[3,1]", theta),
        ("phi[2,5]", phi),
    ];
    assert_means(&project, "--data data.json --draws 2500", &exact);
    // Unused simplexes make it large enough to be left to Gibbs.
    let program = project.read("model.stan");
    let larger = program.replace("parameters {", "parameters { array[25] simplex[10] unused;");
    project.write(
        "model.stan",
        &larger.replace("model {", "model { unused ~ dirichlet(rep_vector(2, 10));"),
    );
    assert_means(
        &project,
        "--data data.json --draws 2500 --keep topic,theta,phi",
        &exact,
    );
    let notes = project.record()["notes"].to_string();
    assert!(
        notes.contains("with the simplexes integrated out") && !notes.contains("NUTS"),
        "`auto` has no use for NUTS here: {notes}"
    );
}

/// Each parameter is on its own, so its first two moments are those of a
/// textbook distribution.
#[test]
fn each_family_is_drawn_exactly_and_the_rest_by_slices() {
    let half_normal = (2.0 / std::f64::consts::PI).sqrt();
    let third = 1.0 / 3.0;
    let cases = [
        (
            "real a",
            "a ~ normal(1, 2); 3 ~ normal(2 * a - 1, 4);",
            "a (exact normal)",
            [1.5, 4.25],
        ),
        (
            "real<lower=0> b",
            "b ~ gamma(0.2, 1); 0 ~ poisson(3 * b);",
            "b (exact gamma)",
            [0.05, 0.015],
        ),
        (
            "real<lower=0> c",
            "c ~ inv_gamma(9.5, 7); 2 ~ normal(0, sqrt(c));",
            "c (exact inverse gamma)",
            [1.0, 1.125],
        ),
        (
            "real<lower=0, upper=1> d",
            "d ~ beta(0.5, 2); 0 ~ bernoulli(d); 1 ~ binomial(3, d);",
            "d (exact beta)",
            [1.5 / 6.5, 3.75 / 48.75],
        ),
        (
            "real<upper=0> e",
            "e ~ std_normal();",
            "e (exact normal)",
            [-half_normal, 1.0],
        ),
        (
            "real f",
            "if (f < 0) reject(\"low\"); f ~ std_normal();",
            "f (exact normal)",
            [half_normal, 1.0],
        ),
        (
            "real<lower=2> g",
            "g - 2 ~ gamma(3, 1);",
            "g (slice)",
            [5.0, 28.0],
        ),
        (
            "real<lower=-1, upper=3> h",
            "",
            "h (slice on sufficient statistics)",
            [1.0, 7.0 * third],
        ),
        (
            "real<upper=1> i",
            "target += i;",
            "i (slice on sufficient statistics)",
            [0.0, 1.0],
        ),
        (
            "int<lower=0, upper=1000000> j",
            "j ~ poisson(300);",
            "j (slice)",
            [300.0, 90300.0],
        ),
        (
            "int<lower=-1, upper=4> k",
            "k + 1 ~ binomial(5, 0.2);",
            "k (exact finite)",
            [0.0, 0.8],
        ),
        (
            "simplex[3] l",
            "l ~ dirichlet([0.1, 0.3, 0.6]');",
            "l (exact Dirichlet)",
            [0.1, 0.055],
        ),
        (
            "simplex[3] m",
            "target += 2 * log(m[2] + m[3]);",
            "m (slice)",
            [0.2, 2.0 / 30.0],
        ),
        (
            "positive_ordered[2] n",
            "n ~ exponential(1);",
            "n (exact gamma, in 2 passes)",
            [0.5, 0.5],
        ),
    ];
    let all = |part: &dyn Fn(usize) -> String| (0..cases.len()).map(part).collect::<String>();
    let first = |at: usize| {
        format!(
            "{}{}",
            &cases[at].2[..1],
            if cases[at].0.contains('[') { "[1]" } else { "" }
        )
    };
    let parameters = all(&|at| format!("{};", cases[at].0));
    let model = all(&|at| cases[at].1.into());
    let squares = all(&|at| format!("real square_{at} = square({});", first(at)));
    let project = Project::new(&format!(
        "parameters {{ {parameters} }} model {{ {model} }} generated quantities {{ {squares} }}"
    ));
    project.write("data.json", "{}");
    let described = project.run("check model.stan --data data.json", 0).stdout;
    project.sample("--method gibbs --draws 5000");
    let summary = project.summary();
    for (at, (_, _, how, [mean, square])) in cases.into_iter().enumerate() {
        assert!(
            described.contains(how)
                && summary["verdict"]["notes"][0]
                    .as_str()
                    .unwrap()
                    .contains(how),
            "{described}"
        );
        assert_mean(&summary, &first(at), mean);
        assert_mean(&summary, &format!("square_{at}"), square);
        assert!(
            variable(&summary, &first(at))["ess_bulk"].as_f64() > Some(3000.0),
            "{how} mixes slowly"
        );
    }
}

#[test]
fn a_bivariate_normal_has_the_square_of_its_correlation_at_lag_one() {
    let project = Project::new(
        "parameters { real x, y; } model { x ~ std_normal(); y ~ normal(0.8 * x, 0.6); }",
    );
    project.sample("--method gibbs --chains 1 --draws 40000");
    let x = project.column(1, "x");
    let lag_one = x.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>()
        / x.iter().map(|x| x * x).sum::<f64>();
    // Bartlett's standard error, for an autoregression.
    assert!(
        (lag_one - 0.64).abs() < 4.0 * ((1.0 - 0.64 * 0.64) / 40000.0_f64).sqrt(),
        "{lag_one}"
    );
}

#[test]
fn a_normal_mixture_agrees_with_its_marginalised_program() {
    let program = |ints: &str, likelihood: &str| {
        format!(
            "transformed data {{ vector[50] y; for (n in 1:50) y[n] = 3 * (n % 3 == 0) + inv_Phi((n * 17 % 50 + 0.5) / 50); }}
            parameters {{ real<lower=0, upper=1> p; ordered[2] mu; vector<lower=0>[2] sigma; {ints} }}
            model {{ p ~ beta(4, 4); mu ~ normal(1, 3); sigma ~ lognormal(0, 0.3); {likelihood} }}"
        )
    };
    let summed = "for (n in 1:50) target += log_mix(p, normal_lpdf(y[n] | mu[1], sigma[1]), normal_lpdf(y[n] | mu[2], sigma[2]));";
    let project = Project::new(&program("", summed));
    project.sample("--draws 2500");
    let expected = project.summary();
    project.write(
        "model.stan",
        &program(
            "array[50] int<lower=1, upper=2> z;",
            "z ~ categorical([p, 1 - p]'); y ~ normal(mu[z], sigma[z]);",
        ),
    );
    for method in METHODS {
        project.sample(&format!("{method} --draws 4000 --keep p,mu,sigma"));
        let found = project.summary();
        for name in ["p", "mu[1]", "mu[2]", "sigma[1]", "sigma[2]"] {
            let [[a, da], [b, db]] = [&expected, &found].map(|fit| {
                ["mean", "mcse_mean"].map(|key| variable(fit, name)[key].as_f64().unwrap())
            });
            assert!(
                (a - b).abs() < 4.0 * da.hypot(db),
                "{method}: {name} is {b} ± {db}, not {a} ± {da}"
            );
        }
    }
}

/// Components fitted to random labels are alike, and with this many rows they
/// would stay so.
#[test]
fn the_components_of_a_large_mixture_part_in_a_short_warm_up() {
    let project = Project::new(
        "transformed data { vector[4000] y; for (n in 1:4000) y[n] = 100 + 6 * (n % 2) + inv_Phi((n - 0.5) / 4000); }
        parameters { simplex[2] w; ordered[2] mu; real<lower=0> s; array[4000] int<lower=1, upper=2> z; }
        model { z ~ categorical(w); y ~ normal(mu[z], s); }",
    );
    for method in ["--method gibbs --warmup 80", "--method auto --warmup 120"] {
        project.sample(&format!("{method} --draws 10 --keep s"));
        assert!(
            (1..=4)
                .flat_map(|chain| project.column(chain, "s"))
                .all(|s| s < 1.2),
            "{method}"
        );
    }
}

/// One random start in 2^60 has every site occupied where something was seen.
#[test]
fn impossible_starts_are_repaired() {
    let project = Project::new(
        "parameters { array[70] int<lower=0, upper=1> occupied; real<lower=0, upper=1> p; }
        transformed parameters { int empty = 70 - sum(occupied); }
        model { occupied ~ bernoulli(0.5); for (n in 1:70) (n > 10) ~ bernoulli(occupied[n] * p); }",
    );
    let [empty, p] = means((0..=10).map(|unseen| {
        let log = -log_factorial(10 - unseen) - log_factorial(61 + unseen);
        (log, [10.0 - unseen as f64, 61.0 / (62.0 + unseen as f64)])
    }));
    assert_means(&project, "", &[("empty", empty), ("p", p)]);
}

#[test]
fn the_bounds_of_a_real_may_depend_on_an_int() {
    let project = Project::new(
        "parameters { int<lower=1, upper=3> k; real<lower=0, upper=k> x; } model { x ~ normal(0.5, 0.05); }",
    );
    assert_means(&project, "", &[("k", 2.0), ("x", 0.5)]);
}

/// Stan would drop the constants that tell the two branches apart.
#[test]
fn a_tilde_keeps_its_constants_and_an_untraced_program_is_still_sampled() {
    let program = |extra: &str| {
        format!(
            "parameters {{ int<lower=0, upper=1> wide; real x; }}
            model {{ if (wide) 0 ~ normal(0, 3); else 0 ~ normal(0, 1); x ~ normal(wide, 2); {extra} }}"
        )
    };
    let project = Project::new(&program(""));
    assert_means(&project, "", &[("wide", 0.25), ("x", 0.25)]);
    project.write(
        "model.stan",
        &program("real far = x; while (abs(far) > 1) far /= 2; target += far - far;"),
    );
    assert_means(&project, "", &[("wide", 0.25), ("x", 0.25)]);
    project.sample("--method gibbs");
    let note = project.summary()["verdict"]["notes"][0].to_string();
    assert!(
        note.contains("on the whole density, since the number of iterations depends"),
        "{note}"
    );
}

#[test]
fn ints_are_checked_started_and_refused_with_a_reason() {
    let project = Project::new(
        "parameters { int<lower=1, upper=3> k; real x; } model { x ~ normal([4, 5, 6][k], 1); }",
    );
    for method in ["nuts", "hmc", "random-walk"] {
        project.fails(
            &format!("sample model.stan --method {method}"),
            1,
            &[method, "integer", "`auto`, `gibbs` and `tempering` can"],
        );
    }
    project.write("points.json", "[[2, 4], [2.5, 4], [4, 4]]");
    let results: Value =
        serde_json::from_str(&project.run("density model.stan --at points.json", 0).stdout)
            .unwrap();
    assert_eq!(results[0]["gradient"], serde_json::json!([0.0, 1.0]));
    assert!(
        results[1]["error"].to_string().contains("whole number")
            && results[2]["error"].to_string().contains("between 1 and 3")
    );

    project.write("init.json", r#"{"k": 3, "x": 6}"#);
    project.sample("--init init.json --warmup 0 --draws 1");
    assert!((1..=4).all(|chain| project.column(chain, "k") == [3.0]));
    project.write("init.json", r#"{"k": 7}"#);
    project.fails(
        "sample model.stan --init init.json",
        1,
        &["k", "between 1 and 3"],
    );

    project.write(
        "model.stan",
        "parameters { int<lower=1, upper=4> k; real x; } model { x ~ normal([4, 5, 6][k], 1); }",
    );
    for method in METHODS {
        project.fails(
            &format!("sample model.stan {method}"),
            1,
            &["index 4 is out of range"],
        );
    }
    project.write("model.stan", "parameters { int<lower=2, upper=1> k; }");
    project.fails(
        "sample model.stan",
        1,
        &["k has no value between its bounds"],
    );
}

#[test]
fn stuck_integers_are_to_be_summed_out() {
    let project = Project::new(
        "parameters { int<lower=0, upper=1> z; real x; } model { x ~ normal(3 * z - 1.5, 0.01); }",
    );
    for told in [
        project.sample("--chains 8 --keep x --method gibbs").stdout,
        project.run("summary fit", 0).stdout,
    ] {
        assert!(
            told.contains("log_sum_exp") && !told.contains("tempering"),
            "{told}"
        );
    }
}
