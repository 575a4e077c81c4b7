//! Programs that are too large or never end, under caps on memory and processor
//! time.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::{NORMAL, Project};

const SAMPLE: &str = "sample model.stan --output fit --chains 1 --seed 1";

impl Project {
    /// The kernel ends the command if it takes over 30 s, and refuses it over
    /// 900 MB of address space.
    fn capped(&self, arguments: &str) -> Command {
        self.capped_at(900, arguments)
    }

    fn capped_at(&self, megabytes: u32, arguments: &str) -> Command {
        let limits = format!("ulimit -t 30; ulimit -v {megabytes}000");
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!(r#"{limits}; exec "$0" "$@""#),
            env!("CARGO_BIN_EXE_ergode"),
        ]);
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0);
        command
    }
}

#[track_caller]
fn assert_refused(program: &str, phrase: &str) {
    let output = Project::new(program).capped(SAMPLE).output().unwrap();
    let told = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(1 | 2)) && told.contains(phrase),
        "{:.200}\n{told}",
        program
    );
}

#[test]
fn huge_sizes_are_refused() {
    for (statements, phrase) in [
        (
            "array[2000000000, 2000000000, 2000000000] real v;",
            "over the limit of 2147483647 elements",
        ),
        (
            "vector[2000000000] v;",
            "a container of size [2000000000] would take 16.0 GB more memory",
        ),
        (
            "vector[40000] v = rep_vector(1, 40000); real s = sum(v * v');",
            "size [40000, 40000] would take",
        ),
        ("print(rep_vector(0.123456789, 20000000));", "more memory"),
    ] {
        assert_refused(
            &format!("transformed data {{ {statements} }} {NORMAL}"),
            phrase,
        );
    }
    assert_refused(
        "parameters { vector[2000000000] v; }",
        "the variables up to `v` would take",
    );
    assert_refused(
        "parameters { vector[2000000] v; }",
        "sampling 2000000 parameters would take",
    );
    assert_refused(
        "generated quantities { array[500000000] complex z; }",
        "the variables up to `z`",
    );
    assert_refused(
        "generated quantities { vector[6000000] z; }",
        "keep fewer variables",
    );
    assert_refused(
        "functions { vector f(real t, vector y) { return -y; } }
         parameters { real x; } model { target += ode_bdf(f, rep_vector(x, 30000), 0, {1})[1]; }",
        "the Jacobian of its function would take",
    );
}

/// Memory runs out at a different copy of the matrix under each cap.
#[test]
fn no_copy_of_a_large_matrix_is_made_unasked() {
    let statement = "real s = sum(inverse(rep_matrix(1, 4000, 4000)));";
    let project = Project::new(&format!("transformed data {{ {statement} }} {NORMAL}"));
    for megabytes in (700..1200).step_by(100) {
        let output = project.capped_at(megabytes, SAMPLE).output().unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert!(told.contains("more memory"), "{megabytes} MB: {told}");
    }
}

#[test]
fn loops_that_would_exhaust_memory_are_refused() {
    for statements in [
        "vector[1000] t = linspaced_vector(1000, 1, 2); while (1) t = t * x;",
        "vector[1000] t; if (x > 0) while (1) t = rep_vector(1, 1000);",
        // Only the interpreter gets far into this one.
        "while (x < 10) target += rep_vector(x, 1000);",
    ] {
        assert_refused(
            &format!("parameters {{ real x; }} model {{ {statements} }}"),
            "a recursion that never ends?",
        );
    }
}

#[test]
fn endless_recursion_and_nesting_are_refused() {
    for (argument, size, phrase) in [
        ("v", 1, "nested more than 5000 deep"),
        ("v + 1", 200_000, "more memory"),
        ("append_row(v, v)", 1, "more memory"),
    ] {
        let function = format!("functions {{ real f(vector v) {{ return f({argument}); }} }}");
        assert_refused(
            &format!("{function} transformed data {{ real s = f(rep_vector(0, {size})); }}"),
            phrase,
        );
    }
    assert_refused(
        &format!("model {{ target += {}", "(".repeat(1_000_000)),
        "over the limit of 5000 levels",
    );
    assert_refused("#include model.stan", "includes itself");
}

#[test]
fn one_ctrl_c_ends_a_program_that_never_would() {
    // Each prints as it starts to loop. A trace leaves printing to the
    // interpreter, so in one case it is earlier.
    let starts = r#"print("spinning");"#;
    let spins = "while (1) { }";
    let generating =
        format!("{NORMAL} generated quantities {{ if (x > 2) {{ {starts} {spins} }} }}");
    let evaluating = format!("parameters {{ real x; }} model {{ {starts} {spins} }}");
    for (program, command) in [
        (&format!("transformed data {{ {starts} {spins} }}"), SAMPLE),
        (
            &format!("transformed data {{ {starts} }} model {{ {spins} }}"),
            SAMPLE,
        ),
        (&evaluating, "optimize model.stan"),
        (&evaluating, "pathfinder model.stan"),
        (&evaluating, SAMPLE),
        (&generating, SAMPLE),
    ] {
        let project = Project::new(program);
        let mut child = project
            .capped(command)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(
            lines.any(|line| line.unwrap().contains("spinning")),
            "{program}"
        );
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130), "{program}");
        if *program == generating {
            let draws = project.column(1, "x");
            assert!(!draws.is_empty() && draws.iter().all(|&x| x <= 2.0));
        }
    }
}

#[test]
fn draws_that_would_exhaust_memory_are_refused() {
    let project = Project::new(NORMAL);
    let told = project
        .capped("laplace model.stan --draws 1000000000")
        .output()
        .unwrap()
        .stderr;
    assert!(
        String::from_utf8(told)
            .unwrap()
            .contains("keeping 1000000000 draws")
    );

    let model = ergode::Model::from_source(NORMAL, ergode::Data::default(), 1).unwrap();
    let refusal = ergode::sample(
        &model,
        &ergode::Settings {
            draws: 1 << 45,
            ..Default::default()
        },
    )
    .unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("to a folder (`output` in Python"),
        "{refusal}"
    );
}
