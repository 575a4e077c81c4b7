//! Files, includes, very large programs and mangled ones.

use std::fs;
use std::path::{Path, PathBuf};

use ergode_lang::{Style, check_file, check_file_including, check_source, format_source, limits};

/// Writes the files into a folder of their own, and returns the path of the
/// first.
fn write(folder: &str, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("ergode-lang")
        .join(folder);
    for (name, bytes) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder.join(files[0].0)
}

#[track_caller]
fn fails_with(path: &Path, expected: &str) {
    let told = check_file(path).unwrap_err().to_string();
    assert!(told.contains(expected), "{told}");
}

#[test]
fn includes_nest_and_are_found_beside_either_file() {
    let main = write(
        "nested",
        &[
            ("main.stan", b"parameters {\n#include \"parts/a.stan\"\n}"),
            (
                "parts/a.stan",
                b"real a;\n#include b.stan\n#include <c.stan>",
            ),
            ("parts/b.stan", b"real b;"),
            ("c.stan", b"real c;"),
        ],
    );
    let names: Vec<_> = check_file(&main)
        .unwrap()
        .parameters
        .variables
        .into_iter()
        .map(|it| it.name)
        .collect();
    assert_eq!(names, ["a", "b", "c"]);
}

#[test]
fn include_paths_come_first_and_a_leading_slash_is_relative_to_them() {
    let main = write(
        "paths",
        &[
            (
                "main.stan",
                b"parameters {\n#include /pre/a.stan\n#include /b.stan\n}",
            ),
            ("pre/a.stan", b"real beside;"),
            ("b.stan", b"real b;"),
            ("given/pre/a.stan", b"real given;"),
        ],
    );
    let program = check_file_including(&main, &[main.with_file_name("given")]).unwrap();
    let names: Vec<_> = program
        .parameters
        .variables
        .into_iter()
        .map(|it| it.name)
        .collect();
    assert_eq!(names, ["given", "b"]);
    let absolute = format!(
        "parameters {{\n#include \"{}\"\n}}",
        main.with_file_name("b.stan").display()
    );
    assert_eq!(
        check_source("m.stan", &absolute, &[])
            .unwrap()
            .parameters
            .variables
            .len(),
        1
    );
}

#[test]
fn a_program_in_utf_16_is_told_so() {
    for text in ["\u{feff}model {}", "// comment\nmodel {}"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            fails_with(&write("utf16", &[("a.stan", &bytes)]), "UTF-16");
        }
    }
}

#[test]
fn bad_includes_are_reported_where_they_are() {
    fails_with(
        &write(
            "inner",
            &[("a.stan", b"model {\n#include b\n}"), ("b", b"\n\nx = 1;")],
        ),
        "b:3:1",
    );
    fails_with(
        &write(
            "cycle",
            &[("a.stan", b"#include b"), ("b", b"#include ./a.stan")],
        ),
        "includes itself",
    );
    fails_with(
        &write("absent", &[("a.stan", b"#include b")]),
        "cannot find the included file `b`",
    );
    fails_with(
        &write("unnamed", &[("a.stan", b"#include")]),
        "needs a file name",
    );
    fails_with(
        &write("missing", &[("a.stan", b"")]).with_file_name("b.stan"),
        "cannot read",
    );
}

#[test]
fn includes_cannot_multiply_without_end() {
    let many = |name: &str| format!("#include {name}\n").repeat(40);
    let files = [
        ("a.stan", many("b")),
        ("b", many("c")),
        ("c", String::new()),
    ];
    let main = write(
        "many",
        &files
            .each_ref()
            .map(|(name, text)| (*name, text.as_bytes())),
    );
    fails_with(&main, "over the limit of 1000 files");
}

#[test]
fn a_byte_order_mark_and_other_encodings_in_comments_are_accepted() {
    let main = write(
        "encodings",
        &[(
            "a.stan",
            b"\xef\xbb\xbf// caf\xe9\r\ndata { // \xc3\xa9\r int n; }",
        )],
    );
    assert_eq!(check_file(&main).unwrap().data.variables.len(), 1);
}

/// Programs that are `n` levels deep, each in its own way.
fn deep_programs(n: usize) -> [String; 8] {
    [
        format!("target += x{};", " + x".repeat(n)),
        format!("target += x > 0{};", " && x > 0".repeat(n)),
        format!("target += {}x{};", "exp(".repeat(n), ")".repeat(n)),
        format!("target += {}x;", "-".repeat(n)),
        format!("target += {}x;", "x > 0 ? x : ".repeat(n)),
        format!("target += [x]{};", "[:]".repeat(n)),
        format!("{} target += x;", "if (x > 0) target += x; else ".repeat(n)),
        format!(
            "{} target += x; {}",
            "while (x > 0) {".repeat(n / 2),
            "}".repeat(n / 2)
        ),
    ]
    .map(|statement| format!("parameters {{ real x; }} model {{ {statement} }}"))
}

#[test]
fn deep_programs_work_up_to_the_limit_and_are_refused_beyond_it() {
    for source in [30, limits::DEPTH - 10].into_iter().flat_map(deep_programs) {
        assert_eq!(
            check_source("deep.stan", &source, &[])
                .unwrap()
                .model
                .statements
                .len(),
            1
        );
    }
    for source in deep_programs(4 * limits::DEPTH) {
        let told = check_source("deep.stan", &source, &[])
            .unwrap_err()
            .to_string();
        assert!(
            told.contains("over the limit of 5000 levels") && told.len() < 1000,
            "{told}"
        );
    }
}

#[test]
fn array_ranks_are_limited() {
    let literal = format!("{}1{}", "{".repeat(300), "}".repeat(300));
    for statement in [
        format!("print({literal});"),
        format!("array[1{}] real a;", ", 1".repeat(300)),
    ] {
        let told = check_source("rank.stan", &format!("model {{ {statement} }}"), &[])
            .unwrap_err()
            .to_string();
        assert!(
            told.contains("over the limit of 32 array dimensions"),
            "{told}"
        );
    }
}

#[test]
fn a_mangled_program_gets_a_message_with_a_place() {
    let source = "functions { vector f ( real t , vector y , data array [ ] int k ) { return - y ; } }
        data { int < lower = 0 > n ; array [ n ] int k ; cov_matrix [ 2 ] S ; } // é
        parameters { simplex [ n ] p ; real < offset = 1 > x ; }
        model { for ( i in k ) if ( i > 1 && ! n ) x ~ normal ( p [ i : ] , S [ 1 ] [ 2 ] ) T [ 0 , 1 ] ;
          target += ode_rk45 ( f , p , 0 , { 1 } , k ) [ 1 ] ' * p ; print ( \"é\" , cauchy_lpdf ( x | 0 , 1 ) ) ; }";
    mangle(source);
}

#[test]
fn so_does_one_in_old_syntax() {
    mangle(
        "functions { real d_log ( real y , real [ , ] lower ) { return fabs ( y ) ; } } # old\n
        data { int < lower = 0 > k [ 2 ] ; real array [ 2 , 2 ] ; } parameters { real x ; }
        model { real jacobian [ 2 , 2 ] ; jacobian [ k ] [ 1 ] <- array [ 1 ] ; x ~ d ( array ) ;
          if ( ! x ) increment_log_prob ( if_else ( k [ 1 ] , get_lp ( ) , normal_cdf ( x , 0 , 1 ) ) ) ; }",
    );
}

/// Changes each word in turn. What is still valid must be fit to format.
fn mangle(source: &str) {
    let format = |text: &[u8]| format_source("m.stan", text, &[], Style::default());
    assert!(check_source("m.stan", source, &[]).is_ok());
    let words: Vec<_> = source.split(' ').filter(|word| !word.is_empty()).collect();
    for at in 0..words.len() {
        let others = words
            .iter()
            .skip(at % 7)
            .step_by(7)
            .map(|word| [&words[..at], &[word], &words[at + 1..]].concat());
        for mangled in others.chain([
            words[..at].to_vec(),
            [&words[..at], &words[at + 1..]].concat(),
        ]) {
            let text = mangled.join(" ");
            if let Err(error) = check_source("m.stan", &text, &[]) {
                assert!(error.to_string().contains("--> m.stan:"), "{error}");
            } else {
                let once = format(text.as_bytes()).expect(&text).text;
                assert_eq!(format(&once).unwrap().text, once);
            }
        }
    }
}
