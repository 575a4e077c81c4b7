//! What a fit's folder holds, and what can be done with it elsewhere.

use std::fs;

use crate::Project;

fn project() -> Project {
    let project = Project::new(
        "data { int N; vector[N] y; real scale; array[2] tuple(int, complex) extra; }
         parameters { real mu; }
         model {
           #include likelihood.stan
         }",
    );
    project.write("likelihood.stan", "y ~ normal(mu, scale);");
    project.write("table.csv", "y,patient\n1.234567,Hidden\n2.5,Names\n");
    let extra = r#"{"extra": [{"1": 3, "2": [-0.0, "Inf"]}, {"1": 4, "2": [1e-300, 2]}]}"#;
    project.write("extra.json", extra);
    project
}

const DATA: &str = "--data table.csv --data extra.json --data scale=0.987654";

fn contents(project: &Project) -> String {
    let files = fs::read_dir(project.0.join("fit")).unwrap();
    let texts = files.map(|file| fs::read(file.unwrap().path()).unwrap());
    texts
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

#[test]
fn a_fit_with_its_data_resumes_anywhere_to_the_same_draws() {
    let project = project();
    let path = |name: &str| project.0.join(name);
    project.write("start.R", "mu <- 0.25");
    project.sample(&format!("{DATA} --init start.R --draws 60"));
    let unbroken = project.chain(2);
    project.sample(&format!("{DATA} --init start.R --draws 30 --with-data"));
    assert!(!contents(&project).contains("Hidden"));
    // Whoever is sent it has an unrelated program of the same name.
    project.write("model.stan", "parameters { real other; }");
    for file in ["likelihood.stan", "table.csv", "extra.json", "start.R"] {
        fs::remove_file(path(file)).unwrap();
    }
    fs::rename(path("fit"), path("sent")).unwrap();
    project.run("resume sent --draws 60", 0);
    fs::rename(path("sent"), path("fit")).unwrap();
    assert_eq!(project.chain(2), unbroken);
}

#[test]
fn a_fit_holds_its_program_but_no_data_unless_asked() {
    let project = project();
    project.sample(&format!("{DATA} --draws 30"));
    assert!(
        project
            .read("fit/ergode-program.stan")
            .contains("y ~ normal(mu, scale);")
    );
    project.run("report fit --output fit/report.html", 0);
    let contents = contents(&project);
    assert!(!contents.contains("1.234567,") && !contents.contains("0.987654\""));
    assert!(!project.0.join("fit/ergode-data.json").exists());

    project.fails(
        "resume fit --draws 60",
        1,
        &["doesn't keep the value of `scale`"],
    );
    project.fails(
        &format!("resume fit --draws 60 {DATA} --data scale=2"),
        1,
        &["a change in the data `scale`"],
    );
    project.run(&format!("resume fit --draws 60 {DATA}"), 0);
}

#[test]
fn the_data_of_a_removed_fit_does_not_pass_to_the_next() {
    let project = project();
    project.sample(&format!("{DATA} --draws 30 --with-data --chains 1"));
    for file in ["run.json", "chain_1.csv"] {
        fs::remove_file(project.0.join("fit").join(file)).unwrap();
    }
    project.run(&format!("sample model.stan {DATA} --output fit"), 0);
    assert!(!project.0.join("fit/ergode-data.json").exists());
}
