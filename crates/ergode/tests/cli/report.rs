//! Where `ergode report` writes, and what it refuses.

use crate::{NORMAL, Project};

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
