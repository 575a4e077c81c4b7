//! Warnings on a program, old syntax, and `ergode format`.

use super::Project;

#[test]
fn warnings_go_to_standard_error_and_change_no_status() {
    let project =
        Project::new("parameters { real<lower=0, upper=9> s; }\nmodel { log(s) ~ std_normal(); }");
    project.write("data.json", "{}");
    for outcome in [
        project.run("check model.stan", 0),
        project.run("check model.stan --data data.json", 0),
        project.run("optimize model.stan --output mode", 0),
        project.sample("--draws 100"),
    ] {
        let told = outcome.stderr;
        assert!(told.starts_with("warning: this is a nonlinear"), "{told}");
        assert_eq!(told.matches("model.stan:2:9").count(), 1, "{told}");
        assert!(!outcome.stdout.contains("Jacobian"));
    }
}

#[test]
fn usual_flat_priors_are_named_only_on_request() {
    let project = Project::new("parameters { real mu; } model { 1 ~ normal(mu, 1); }");
    assert_eq!(project.run("check model.stan", 0).stderr, "");
    let told = project.run("check model.stan --pedantic", 0).stderr;
    assert!(told.contains("`mu` has no prior"), "{told}");
}

const OLD: &str = "# An old program.
functions { real tilt_log(real y, real[] a) { return -a[2] * y^2; } }
data { int N; real offset[N]; }
parameters { real mu; }
model {
  real lower;
  lower <- if_else(N > 1, fabs(N - 5) / 2, 0);
  mu ~ tilt(offset);
  if (lower) increment_log_prob(normal_log(mu, lower, 1));
}";

#[test]
fn an_old_program_has_its_old_density_before_and_after_formatting() {
    let project = Project::new(OLD);
    project.write("data.json", r#"{"N": 2, "offset": [1, 3]}"#);
    project.write("points.json", "[[0.5]]");
    let density = || {
        project
            .run("density model.stan --data data.json --at points.json", 0)
            .stdout
    };
    let before = density();
    let result: serde_json::Value = serde_json::from_str(&before).unwrap();
    // -3 mu^2, and a normal around 1.5 with its constant.
    let exact = -0.75 - 0.5 - 0.5 * std::f64::consts::TAU.ln();
    assert!((result[0]["log_density"].as_f64().unwrap() - exact).abs() < 1e-12);

    let told = project.run("check model.stan", 0).stderr;
    assert_eq!(told.trim().lines().count(), 1);
    assert!(told.contains("model.stan:1 has old Stan syntax") && told.contains("`ergode format`"));

    let printed = project.run("format model.stan", 0);
    assert!(printed.stderr.contains("`offset`"), "{}", printed.stderr);
    assert_eq!(project.read("model.stan"), OLD);
    assert_eq!(project.run("format model.stan --write", 0).stdout, "");
    assert_eq!(project.read("model.stan"), printed.stdout);
    assert!(printed.stdout.starts_with("// An old program.\n"));
    assert_eq!(density(), before);
}

#[test]
fn a_file_that_cannot_be_formatted_is_left_as_it_is() {
    let project = Project::new("model{}");
    project.write("bad.stan", "model { y <- 1; }");
    project.fails("format bad.stan model.stan", 2, &["--write"]);
    let phrases = ["bad.stan:1", "absent.stan", "2 of the 3 files"];
    project.fails(
        "format --write bad.stan absent.stan model.stan",
        1,
        &phrases,
    );
    assert_eq!(project.read("bad.stan"), "model { y <- 1; }");
    assert_eq!(project.read("model.stan"), "model {\n}\n");
}

#[test]
fn included_files_are_updated_only_by_putting_them_in_place() {
    let project = Project::new("parameters{\n#include part.stan\n}model{x~std_normal();}");
    project.write("part.stan", "real x[2]; // two");
    let alone = project.run("format model.stan", 0);
    assert!(
        alone
            .stdout
            .starts_with("parameters {\n  #include part.stan\n}\n")
    );
    assert!(alone.stderr.contains("part.stan:1") && alone.stderr.contains("--inline"));
    let whole = project.run("format model.stan --inline", 0);
    assert!(
        whole
            .stdout
            .starts_with("parameters {\n  array[2] real x;  // two\n}\n")
    );
    assert_eq!(whole.stderr, "");

    // The included file would go on calling the function by its old name.
    let program =
        "functions { real f_jacobian(real x) { return x; } } model {\n#include call.stan\n}";
    project.write("model.stan", program);
    project.write("call.stan", "target += f_jacobian(1);");
    project.fails(
        "format model.stan --write",
        1,
        &["left as it is", "--inline"],
    );
    assert_eq!(project.read("model.stan"), program);
}
