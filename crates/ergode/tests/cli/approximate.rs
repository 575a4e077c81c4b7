//! `optimize`, `laplace`, `pathfinder`, `variational` and `generate`, and
//! starting from their results.

use std::fs;

use crate::{NORMAL, Outcome, Project, assert_mean, variable};

const GAMMA: &str = "parameters { real<lower=0> x; } model { x ~ gamma(30, 2); }";
const SHAPES: &str = "parameters { array[2] matrix<lower=0>[2, 3] m; simplex[3] s; complex z;
    array[2] tuple(real<upper=0>, vector[2]) t; }";
const SHAPES_MODEL: &str = "model { for (i in 1:2) { to_vector(m[i]) ~ lognormal(i, 1); t[i].1 ~ normal(-5 * i, 1);
    t[i].2 ~ normal([i, 10 * i]', 1); } s ~ dirichlet([5, 10, 20]'); [get_real(z), get_imag(z) - 7] ~ std_normal(); }";

impl Project {
    /// Runs a command with seed 1 into `fit`, in place of any earlier fit.
    #[track_caller]
    fn make(&self, command: &str) -> Outcome {
        let _ = fs::remove_dir_all(self.0.join("fit"));
        self.run(&format!("{command} --seed 1 --output fit -- model.stan"), 0)
    }

    fn put_aside(&self) {
        let _ = fs::remove_dir_all(self.0.join("old"));
        fs::rename(self.0.join("fit"), self.0.join("old")).unwrap();
    }
}

#[test]
fn the_jacobian_moves_a_mode() {
    let by_hand =
        "parameters { real y; } transformed parameters { real x = exp(y); jacobian += y; }
        model { x ~ gamma(30, 2); }";
    for program in [GAMMA, by_hand] {
        let project = Project::new(program);
        for (options, mode) in [("", 14.5), ("--jacobian --save-iterations", 15.0)] {
            assert!(
                project
                    .make(&format!("optimize {options}"))
                    .stdout
                    .contains("Verdict: no problems")
            );
            assert!((project.column(1, "x")[0] - mode).abs() < 1e-4);
        }
        assert!(
            project.read("fit/iterations.csv").ends_with(
                project
                    .read("fit/chain_1.csv")
                    .rsplit_once("x\n")
                    .unwrap()
                    .1
            )
        );
        project.put_aside();
        assert!(
            !project
                .make("laplace --mode old")
                .stdout
                .contains("not a mode")
        );
        project.write("far.json", r#"{"x": 20, "y": 3}"#);
        assert!(
            project
                .make("laplace --mode far.json")
                .stdout
                .contains("not a mode")
        );
    }
}

#[test]
fn results_are_not_judged_as_mcmc() {
    let project = Project::new(GAMMA);
    for command in [
        "optimize",
        "laplace",
        "pathfinder",
        "variational",
        "variational --family full-rank",
    ] {
        let printed = project.make(command).stdout;
        assert_eq!(project.run("summary fit", 0).stdout, printed);
        assert!(
            !printed.contains("r_hat")
                && printed.contains("Pareto k is") == (command != "optimize"),
            "{printed}"
        );
        let summary = project.summary();
        assert!(
            summary["verdict"]["ok"] == true && variable(&summary, "x")["r_hat"].is_null(),
            "{printed}"
        );
        project.run("report fit", 0);
        assert!(
            project
                .read("fit/report.html")
                .contains("no problems found")
        );
    }
}

#[test]
fn poor_results_say_so() {
    let project =
        Project::new("parameters { real x, y; } model { x ~ std_normal(); y ~ normal(x, 0.05); }");
    for (command, kind) in [
        ("variational", "approximation"),
        ("laplace --draws 10", "approximation"),
        ("optimize --iterations 1", "unconverged"),
    ] {
        project.make(command);
        assert_eq!(
            project.summary()["verdict"]["problems"][0]["kind"],
            kind,
            "{command}"
        );
    }
    project.write("cmdstan.csv", "# method = variational\nlp__,x\n0,1\n0,2\n");
    assert!(
        project
            .run("summary cmdstan.csv", 0)
            .stdout
            .contains("There is no Pareto k")
    );
}

#[test]
fn what_cannot_be_served_is_refused_and_leaves_nothing() {
    let project = Project::new(NORMAL);
    project.fails("pathfinder model.stan --paths 0", 2, &["number of paths"]);
    project.fails(
        "pathfinder model.stan --algorithm newton",
        2,
        &["--algorithm"],
    );
    project.fails("variational model.stan --step-size 1e9", 1, &["eta"]);
    for (program, command, phrase) in [
        (
            "parameters { real x, y; } model { x ~ std_normal(); }",
            "laplace",
            "doesn't curve down",
        ),
        (
            "parameters { vector[5001] x; } model { x ~ std_normal(); }",
            "laplace",
            "use pathfinder",
        ),
        (
            "parameters { int<lower=0, upper=1> z; } model { z ~ bernoulli(0.3); }",
            "optimize",
            "int parameters",
        ),
        (
            "generated quantities { real x = 1; }",
            "variational",
            "needs parameters",
        ),
    ] {
        project.write("model.stan", program);
        project.fails(
            &format!("{command} model.stan"),
            if phrase == "use pathfinder" { 2 } else { 1 },
            &[phrase],
        );
    }
    assert_eq!(fs::read_dir(&project.0).unwrap().count(), 1);
}

#[test]
fn quantities_are_generated_from_the_exact_draws() {
    let project = Project::new(&format!("{SHAPES} {SHAPES_MODEL}"));
    project.sample("--chains 2 --draws 400");
    let earlier = project.chain(2);
    project.put_aside();
    let generated = "generated quantities { real y = k * m[2, 1, 3] + t[2].2[1] + get_imag(z), e = normal_rng(k, 1); }";
    project.write(
        "model.stan",
        &format!("data {{ real k; }} {SHAPES} {generated}"),
    );
    project.write("data.json", r#"{"k": 4}"#);
    project.make("generate --data data.json --fit old/chain_1.csv old/chain_2.csv");
    let (header, rows) = project.chain(2);
    assert!(header.starts_with(&earlier.0) && rows.len() == earlier.1.len());
    let at = |name| header.iter().position(|column| column == name).unwrap();
    for (row, before) in rows.iter().zip(&earlier.1) {
        let expected = 4.0 * row[at("m.2.1.3")] + row[at("t.2:2.1")] + row[at("z.imag")];
        assert!(
            row.starts_with(before) && (row[at("y")] - expected).abs() < 1e-12 * expected.abs()
        );
    }
    assert_mean(&project.summary(), "e", 4.0);
    assert_ne!(project.column(1, "e"), project.column(2, "e"));
}

#[test]
fn draws_are_matched_by_name_and_taken_as_they_are() {
    let project = Project::new(
        "parameters { simplex[2] s; real<lower=0> x; array[2] int<lower=0, upper=5> n; }
        generated quantities { real y = s[n[1]] + x + n[2]; }",
    );
    project.write(
        "a.csv",
        "x,other,\"s[2]\",s.1,n.1,n.2\n0,9,0.666667,0.33333,2,4\n",
    );
    project.make("generate --fit a.csv");
    assert_eq!(project.column(1, "y"), [0.666667 + 4.0]);
    project.write("a.csv", "x,s.1\n0,1\n");
    project.fails("generate model.stan --fit a.csv", 1, &["no column `s.2`"]);
    project.write("a.csv", "x,s.1,s.2,s.3\n0,1,0,0\n");
    project.fails("generate model.stan --fit a.csv", 1, &["`s.3`"]);
}

#[test]
fn chains_start_from_the_draws_of_an_earlier_result() {
    let project = Project::new(&format!("{SHAPES} {SHAPES_MODEL}"));
    for (command, starts) in [
        ("sample --chains 2 --draws 40", [(1, 39), (2, 39)]),
        ("laplace --draws 40", [(1, 39), (1, 19)]),
    ] {
        project.make(command);
        let earlier = starts.map(|(chain, row)| project.chain(chain).1.swap_remove(row));
        project.put_aside();
        project.sample(
            "--init old --chains 2 --draws 1 --warmup 0 --method random-walk --step-size 1e-9",
        );
        for (chain, earlier) in (1..).zip(earlier) {
            let row = project.chain(chain).1.remove(0);
            assert!(
                row.iter()
                    .rev()
                    .zip(earlier.iter().rev())
                    .take(23)
                    .all(|(a, b)| (a - b).abs() < 1e-6)
            );
        }
    }
    project.sample("--init old");
    assert_mean(&project.summary(), "z.imag", 7.0);
    project.write(
        "model.stan",
        "parameters { complex z; real w; } model { [get_real(z), get_imag(z), w] ~ std_normal(); }",
    );
    project.make("pathfinder --init old");
    project.write("model.stan", NORMAL);
    project.fails(
        "sample model.stan --init old",
        1,
        &["none of the parameters"],
    );
}
