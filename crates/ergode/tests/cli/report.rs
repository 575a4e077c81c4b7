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
