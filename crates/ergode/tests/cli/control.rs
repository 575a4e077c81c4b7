//! Printing from compiled code, and what is said of slow code.

use crate::Project;

/// What is printed by one evaluation at each point.
fn printed(model: &str, points: &str, code: i32) -> String {
    let project = Project::new(&format!("parameters {{ real x; }} model {{ {model} }}"));
    project.write("points.json", points);
    let outcome = project.run("density model.stan --at points.json", code);
    outcome.stderr
}

#[test]
fn compiled_code_prints_what_the_program_says() {
    let model = r#"
        for (n in 1:2) print(n, ": ", [n * x, 7], " ", (x > 0, to_complex(x, 1)));
        target += 3 * x;
        if (x > 0) print("high ", target()); else print("low ", sqrt(-x));"#;
    assert_eq!(
        printed(model, "[[2], [-4]]", 0),
        "1: [2,7] (1,(2,1))\n2: [4,7] (1,(2,1))\nhigh 6\n\
         1: [-4,7] (0,(-4,1))\n2: [-8,7] (0,(-4,1))\nlow 2\n"
    );
    let project = Project::new(&format!("parameters {{ real x; }} model {{ {model} }}"));
    project.write("data.json", "{}");
    let description = project.run("check model.stan --data data.json", 0).stdout;
    assert!(!description.contains("interpreted"), "{description}");
}

#[test]
fn only_what_comes_before_a_fault_is_printed() {
    let rejecting = r#"print("before"); if (x < 0) reject("no"); print("after");"#;
    assert_eq!(printed(rejecting, "[[-1]]", 0), "before\n");
    let wrong = r#"vector[2] v; print("size ", size(v)); v[3] = x; print("after");"#;
    let text = printed(wrong, "[[1]]", 1);
    assert!(
        text.starts_with("size 2\n") && text.contains("index 3"),
        "{text}"
    );
    assert!(!text.contains("\nafter\n"), "{text}");
}

#[test]
fn sample_names_slow_code_and_nothing_else() {
    let options = "--chains 1 --draws 20";
    let slow = "parameters { real x; } model {
        vector[1 + (x > 0)] v; x ~ std_normal(); }";
    let told = Project::new(slow).sample(options).stderr;
    assert!(
        told.contains("a size depends on parameters (model.stan:2)"),
        "{told}"
    );
    let quick = Project::generating("real y = -1; while (y < 0) y = normal_rng(x, 1);");
    let told = quick.sample(options).stderr;
    assert!(!told.contains("note:"), "{told}");
}
