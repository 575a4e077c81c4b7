//! Where `ergode report` writes, what it refuses, and what it computes and withholds.

use serde_json::{Value, json};

use crate::{NORMAL, Project};

const MEASURED: &str = "
    data { int N; vector[N] y; }
    parameters { real mu; real<lower=0> sigma; }
    model { mu ~ normal(0, 100); sigma ~ exponential(0.01); y ~ normal(mu, sigma); }";

fn fitted(program: &str, y: &[f64], options: &str) -> Project {
    let project = Project::new(program);
    project.write("data.json", &json!({"y": y}).to_string());
    project.sample(&format!("--data data.json {options}"));
    project
}

/// What the page's scripts are given of the checks.
fn checks(project: &Project, options: &str) -> Value {
    project.run(&format!("report fit {options}"), 0);
    let page = project.read("fit/report.html");
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    data["checks"].clone()
}

fn printed(project: &Project, command: &str) -> Value {
    serde_json::from_str(&project.run(&format!("{command} fit --json"), 0).stdout).unwrap()
}

/// Evenly spaced quantiles of a logistic distribution, which is nearly normal.
fn bell(count: usize) -> Vec<f64> {
    let share = |index| (index as f64 + 0.5) / count as f64;
    Vec::from_iter((0..count).map(share).map(|p| (p / (1.0 - p)).ln()))
}

#[test]
fn a_folder_holds_its_report_and_files_need_an_output() {
    let project = Project::new(NORMAL);
    project.sample("");
    assert!(
        project
            .run("report fit", 0)
            .stdout
            .trim_end()
            .ends_with("report.html")
    );
    let page = project.read("fit/report.html");
    assert!(page.contains("Verdict: no problems found.") && page.contains("seed 1"));
    project.run("report fit --threads 1", 0);
    assert!(project.read("fit/report.html") == page);

    project.fails("report fit/chain_1.csv fit/chain_2.csv", 2, &["--output"]);
    project.run(
        "report fit/chain_1.csv fit/chain_2.csv --output two.html",
        0,
    );
    assert!(project.read("two.html").contains("2 chains of 1000 draws"));
}

#[test]
fn a_report_never_replaces_draws() {
    let project = Project::new(NORMAL);
    project.sample("--draws 20");
    let draws = project.read("fit/chain_1.csv");
    project.fails(
        "report fit --output fit/chain_1.csv",
        1,
        &["chain_1.csv", "not HTML"],
    );
    assert_eq!(project.read("fit/chain_1.csv"), draws);
    project.fails("report absent", 1, &["can't read absent"]);
    project.fails(
        "report fit --output absent/page.html",
        1,
        &["can't write absent"],
    );
}

#[test]
fn a_report_can_be_of_some_variables() {
    let project = Project::new(
        "parameters { real a; matrix[2, 2] m; } model { a ~ std_normal(); to_vector(m) ~ std_normal(); }",
    );
    project.sample("");
    project.run("report fit --vars m[1,2],a", 0);
    let page = project.read("fit/report.html");
    assert_eq!(page.matches(r#""plots":{"#).count(), 2);
    assert!(page.contains(r#""name":"m[1,2]""#) && page.contains(r#""name":"a""#));
    assert!(!page.contains("m[2,2]"));
    project.fails("report fit --vars b", 2, &["its variables are lp__, a, m"]);
}

#[test]
fn a_report_holds_no_row_of_the_data() {
    let project = Project::new(
        "data { vector[2] y; real scale; }
         parameters { real<lower=0> top; }
         transformed parameters { vector[3] filled = append_row(y, top); }
         model { top ~ exponential(scale); y ~ uniform(0, top); }",
    );
    project.write("data.json", r#"{"y": [0.271828, 0.1]}"#);
    let summary = project
        .sample("--data data.json --data scale=1.41421 --with-data")
        .stdout;
    // The copy of the data, the reason for a rejection, and the advice.
    assert!(summary.matches("0.271828").count() >= 3, "{summary}");
    project.run("report fit", 0);
    let page = project.read("fit/report.html");
    assert!(page.contains("`lower=...`") && page.contains(r#""name":"filled[3]""#));
    assert!(!page.contains("0.271828") && !page.contains("1.41421"));
}

#[test]
fn the_checks_are_those_of_their_own_commands() {
    let mut y = bell(30);
    y[7] = 25.0;
    let project = fitted(MEASURED, &y, "");
    let checks = checks(&project, "");
    let loo = printed(&project, "loo");
    let accuracy = &checks["accuracy"]["made"]["result"];
    assert_eq!(loo["mended"][0]["name"], "y[8]");
    assert_eq!(accuracy["elpd_loo"], loo["elpd_loo"]);
    assert_eq!(accuracy["counts"], json!([30, 0, 0]));
    let leanings = printed(&project, "sensitivity");
    let shown = checks["sensitivity"]["made"]["result"]["parameters"].as_array();
    let all = leanings["variables"].as_array().unwrap();
    assert!(all.len() == 2 && all.iter().all(|it| shown.unwrap().contains(it)));
}

/// Whether each bin's count, and each level's, is within four standard errors of what
/// the replicates give.
fn is_reproduced(program: &str, y: &[f64]) -> [bool; 2] {
    let checks = checks(&fitted(program, y, ""), "");
    let plots = &checks["predictive"]["made"]["result"][0];
    let list = |value: &Value| value.as_array().unwrap().clone();
    let is_near = |count: &Value, expected: f64| {
        (count.as_f64().unwrap_or(2.0) - expected).abs() < 4.0 * expected.max(2.0).sqrt()
    };
    let [observed, replicated] = ["observed", "replicated"].map(|it| list(&plots["histogram"][it]));
    let mut bins = observed.iter().zip(replicated);
    let levels = list(&plots["levels"]);
    let even = y.len() as f64 / levels.len() as f64;
    [
        bins.all(|(count, spread)| is_near(count, spread[1].as_f64().unwrap())),
        levels.iter().all(|count| is_near(count, even)),
    ]
}

#[test]
fn predictive_checks_pass_a_right_model_and_no_other() {
    let counts = "
        data { int N; array[N] int y; }
        parameters { real<lower=0> rate; }
        model { rate ~ exponential(0.1); y ~ poisson(rate); }
        generated quantities { array[N] int y_rep = poisson_rng(rep_vector(rate, N)); }";
    let repeated = |frequencies: &[usize]| {
        let runs = (0..)
            .zip(frequencies)
            .map(|(value, &it)| vec![f64::from(value); it]);
        Vec::from_iter(runs.flatten())
    };
    let poisson = repeated(&[184, 184, 92, 31, 8, 1]);
    let inflated = repeated(&[350, 20, 40, 40, 30, 20]);
    assert_eq!(is_reproduced(counts, &poisson), [true; 2]);
    assert_eq!(is_reproduced(counts, &inflated), [false; 2]);
    let skewed = Vec::from_iter(bell(500).iter().map(|it| (0.5 * it).exp()));
    assert_eq!(is_reproduced(MEASURED, &bell(500)), [true; 2]);
    assert_eq!(is_reproduced(MEASURED, &skewed), [false; 2]);
}

#[test]
fn predictive_checks_show_no_single_observation() {
    let replication = |y: &[f64]| {
        let project = fitted(MEASURED, y, "");
        let checks = checks(&project, "");
        assert!(!project.read("fit/report.html").contains("77.125"));
        checks["predictive"]["made"]["result"][0].clone()
    };
    let with_outlier = |count: usize| [bell(count - 1), vec![77.125]].concat();
    let many = replication(&with_outlier(200));
    let counts = many["histogram"]["observed"].as_array().unwrap();
    assert!(counts.last().unwrap().is_null());
    assert!(counts.iter().filter_map(Value::as_u64).all(|it| it >= 5));
    assert!(many["histogram"]["span"][1].as_f64().unwrap() < 30.0);
    let names = many["statistics"].as_array().unwrap().iter();
    assert!(names.map(|it| &it["name"]).eq(["mean(y)", "sd(y)"]));

    let few = replication(&with_outlier(19));
    assert!(few["histogram"].is_null() && few["levels"] == json!([]));
    assert_eq!(few["statistics"][0]["name"], "mean(y)");
    assert_eq!(replication(&with_outlier(4))["statistics"], json!([]));
}

#[test]
fn checks_that_are_absent_say_why() {
    let why = |checks: &Value, check: &str| checks[check]["absent"].as_str().unwrap().to_owned();
    let project = fitted(MEASURED, &bell(10), "");
    project.write("moved.json", &project.read("data.json"));
    project.write("data.json", r#"{"y": [1, 2]}"#);
    assert!(why(&checks(&project, ""), "accuracy").contains("or has changed"));
    assert!(checks(&project, "--data moved.json")["accuracy"]["made"].is_object());
    project.fails("report fit --data data.json", 1, &["a change in the data"]);
    assert!(checks(&project, "--no-checks").is_null());
    let of_mu = checks(&project, "--data moved.json --vars mu");
    assert_eq!(of_mu["sensitivity"]["made"]["result"]["total"], 1);
    let unobserved = checks(&fitted(NORMAL, &[], ""), "");
    assert!(why(&unobserved, "sensitivity").contains("no observations"));

    let partial = fitted(MEASURED, &bell(10), "--keep mu");
    assert!(why(&checks(&partial, ""), "predictive").contains("every parameter"));
    let prior = checks(&fitted(MEASURED, &bell(10), "--prior"), "");
    assert!(why(&prior, "accuracy").contains("these are from the prior"));
    assert!(prior["predictive"]["made"].is_object());
    let large = checks(&fitted(MEASURED, &bell(120_000), ""), "");
    assert!(why(&large, "accuracy").contains("too large"));
    assert!(why(&large, "predictive").contains("too large"));
    assert!(large["sensitivity"]["made"].is_object());
}
