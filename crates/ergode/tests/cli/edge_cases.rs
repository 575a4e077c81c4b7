//! Cases that other samplers have got wrong.

use ergode::{Data, Model, Settings};
use serde_json::Value;

use crate::{NORMAL, Project, assert_mean, variable};

#[test]
fn an_empty_random_draw_has_no_columns() {
    let project = Project::generating("array[0] real r = normal_rng(rep_vector(x, 0), 1);");
    project.sample("");
    assert_eq!(project.chain(1).0.last().unwrap(), "x");
}

#[test]
fn an_empty_list_is_only_an_empty_matrix() {
    let project =
        Project::new("data { int R; matrix[R, 3] A; } generated quantities { int c = cols(A); }");
    project.write("empty.json", r#"{"R": 0, "A": []}"#);
    project.sample("--data empty.json --draws 1");
    assert_eq!(project.column(1, "c"), [3.0]);
    project.write("short.json", r#"{"R": 2, "A": []}"#);
    project.fails("sample model.stan --data short.json", 1, &["`A`", "2 x 3"]);
}

#[test]
fn nested_data_keeps_its_order() {
    let project = Project::new(
        "data { array[2] vector[3] y; array[2] matrix[3, 4] m; }
        generated quantities { array[2] vector[3] z = y; array[2] matrix[3, 4] w = m; }",
    );
    // Each element of `m` spells its own indices.
    let m = [100, 200].map(|i| [10, 20, 30].map(|j| [1, 2, 3, 4].map(|k| i + j + k)));
    project.write(
        "data.json",
        &format!(r#"{{"y": [[1, 2, 3], [4, 5, 6]], "m": {m:?}}}"#),
    );
    project.sample("--data data.json --draws 1");
    let (header, rows) = project.chain(1);
    assert_eq!(
        header[2..10],
        [
            "z.1.1", "z.2.1", "z.1.2", "z.2.2", "z.1.3", "z.2.3", "w.1.1.1", "w.2.1.1"
        ]
    );
    assert_eq!(rows[0][2..8], [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    let spelled: Vec<f64> = header[8..]
        .iter()
        .map(|name| name.replace(['w', '.'], "").parse().unwrap())
        .collect();
    assert_eq!((&rows[0][8..], spelled.len()), (&spelled[..], 24));
}

#[test]
fn random_transformed_data_follows_the_seed_and_not_the_chain() {
    let project = Project::new(&format!(
        "transformed data {{ real t = normal_rng(0, 1); }} {NORMAL} generated quantities {{ real u = t; }}"
    ));
    let values = |seed| {
        project.sample(&format!("--seed {seed} --draws 1"));
        [1, 4].map(|chain| project.column(chain, "u")[0])
    };
    let first = values(1);
    let again = values(1);
    let other = values(2);
    assert!(first[0] == first[1] && first == again && first[0] != other[0]);
}

#[test]
fn failed_generated_quantities_are_nan_and_counted() {
    let project = Project::generating("int k = poisson_rng(x);");
    let stderr = project.sample("").stderr;
    let column = |name| {
        (1..=4)
            .flat_map(|chain| project.column(chain, name))
            .collect::<Vec<_>>()
    };
    let x = column("x");
    let k = column("k");
    assert!(x.len() == 4000 && x.iter().zip(&k).all(|(x, k)| (*x < 0.0) == k.is_nan()));
    let failures = k.iter().filter(|k| k.is_nan()).count();
    assert!(
        stderr.contains(&format!("{failures} of 4000 draws")) && stderr.contains("poisson_rng"),
        "{stderr}"
    );
    assert_mean(&project.summary(), "x", 0.0);
}

#[test]
fn constant_missing_and_tiny_values_do_not_mislead() {
    let project =
        Project::generating("real c = 3; real n = not_a_number(); real tiny = 1e-20 * x;");
    for chains in [1, 4] {
        project.sample(&format!("--chains {chains}"));
        let summary = project.summary();
        for statistic in ["ess_bulk", "ess_tail", "r_hat"] {
            let of = |name| &variable(&summary, name)[statistic];
            assert_eq!([of("c"), of("n")], [&Value::Null; 2]);
            assert!((of("tiny").as_f64().unwrap() / of("x").as_f64().unwrap() - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn a_frozen_chain_is_reported() {
    let project = Project::new(NORMAL);
    for chains in [1, 4] {
        let printed = project
            .sample(&format!("--chains {chains} --warmup 0 --step-size 1000"))
            .stdout;
        assert!(
            printed.contains("A chain is stuck: it never moves in x"),
            "{printed}"
        );
    }
}

#[test]
fn an_edited_program_is_compiled_afresh() {
    let project = Project::new("parameters { real x; }\nmodel {\n#include \"prior.stan\"\n}");
    for mean in [0.0, 50.0] {
        project.write("prior.stan", &format!("x ~ normal({mean}, 1);"));
        let model = Model::from_file(project.0.join("model.stan"), Data::default(), 1).unwrap();
        let summary = ergode::sample(
            &model,
            &Settings {
                seed: 1,
                ..Settings::default()
            },
        )
        .unwrap()
        .summary();
        assert_mean(&serde_json::json!(summary), "x", mean);
    }
}
