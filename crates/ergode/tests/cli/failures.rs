//! Bad input gives a clear message and the right exit status, and leaves
//! nothing behind.

use crate::{NORMAL, Project};

#[test]
fn a_bad_program_is_shown() {
    let project = Project::new("parameters { real x; }\nmodel { x ~ normal(mu, 1); }");
    for command in ["sample", "check"] {
        project.fails(
            &format!("{command} model.stan"),
            1,
            &["model.stan:2", "x ~ normal(mu, 1);"],
        );
    }
    project.fails("sample absent.stan", 1, &["absent.stan"]);
    assert!(!project.0.join("model-fit").exists());
}

#[test]
fn bad_data_is_named() {
    let project = Project::new(&format!(
        "data {{ int N; vector<lower=0>[N] height; }} {NORMAL}"
    ));
    for (data, phrases) in [
        (r#"{"N": 2, "height": [1, -7]}"#, ["height[2]", "-7"]),
        (r#"{"N": 2, "height": [1, null]}"#, ["height[2]", "null"]),
        (
            r#"{"N": 2, "Height": [1, 2]}"#,
            ["`height` is missing", "`Height`"],
        ),
        (r#"{"N": 2.5, "height": [1, 2]}"#, ["`N` is 2.5", "int"]),
        (
            r#"{"N": 2 "height": [1, 2]}"#,
            ["data.json", "line 1, column 9"],
        ),
    ] {
        project.write("data.json", data);
        project.fails("check model.stan --data data.json", 1, &phrases);
    }
    project.fails("sample model.stan", 1, &["`N` is missing"]);
    project.fails("sample model.stan --data absent.json", 1, &["absent.json"]);
}

#[test]
fn failed_initialisation_names_the_statement_and_the_value() {
    let project = Project::new("parameters { real x; }\nmodel { x ~ normal(0, -3.5 + 0 * x); }");
    project.fails(
        "sample model.stan --output fit",
        1,
        &[
            "100 starting points",
            "x ~ normal(0, -3.5 + 0 * x);",
            "-3.5",
        ],
    );
    assert!(!project.0.join("fit").exists());
}

#[test]
fn bad_starting_values_are_named() {
    let project =
        Project::new("parameters { real<lower=0> scale; } model { scale ~ exponential(1); }");
    project.write("init.json", r#"{"scale": -2}"#);
    project.fails(
        "sample model.stan --init init.json",
        1,
        &["starting values", "scale", "-2"],
    );
}

#[test]
fn a_fatal_error_keeps_the_draws_before_it() {
    let project = Project::generating(r#"real y = x; if (x > 2.5) fatal_error("far out");"#);
    project.fails(
        "sample model.stan --output fit --seed 1 --chains 1",
        1,
        &["far out"],
    );
    assert_eq!(project.record()["complete"], false);
    let draws = project.column(1, "x");
    assert!(!draws.is_empty() && draws.iter().all(|&x| x <= 2.5));
}

#[test]
fn an_unwritable_or_used_folder_is_refused_before_sampling() {
    let project = Project::new(NORMAL);
    let endless = "sample model.stan --draws 1000000000000";
    project.fails(
        &format!("{endless} --output model.stan/fit"),
        1,
        &["can't write model.stan/fit"],
    );
    project.sample("");
    let before = project.read("fit/chain_1.csv");
    project.fails(
        &format!("{endless} --output fit"),
        1,
        &["already holds a fit"],
    );
    assert_eq!(project.read("fit/chain_1.csv"), before);
}

#[test]
fn bad_usage_exits_2() {
    let project = Project::new(NORMAL);
    for (options, phrase) in [
        ("--chains 0", "chains"),
        ("--draws many", "--draws"),
        ("--step-size nan", "step size"),
        ("--target-accept 1", "between 0 and 1"),
        ("--max-depth 99", "depth"),
        ("--method magic", "nuts"),
        ("--keep y", "the variables are x"),
    ] {
        project.fails(
            &format!("sample model.stan --output fit {options}"),
            2,
            &[phrase],
        );
        assert!(!project.0.join("fit").exists());
    }
}

#[test]
fn bad_points_and_fits_are_refused() {
    let project = Project::new(NORMAL);
    for (points, phrase) in [
        ("[[1], [1, 2]]", "point 2 has 2 values"),
        ("[1]", "a list of lists"),
    ] {
        project.write("points.json", points);
        project.fails("density model.stan --at points.json", 1, &[phrase]);
    }
    project.fails("summary absent", 1, &["absent"]);
    project.fails("summary .", 1, &["no Stan CSV files"]);
}
