//! The standard library, one small program at a time. Each table is the output
//! of the script beside it.

use crate::back_ends::{Tolerance, evaluators, mismatches};
use crate::table::Record;

fn hold_to(table: &str, tolerance: Tolerance) {
    assert!(!table.is_empty());
    let mut report = String::new();
    for case in table.lines().map(Record::parse) {
        let source = case.text("program");
        for mismatch in mismatches(source, "{}", &[case.expected()], tolerance) {
            report += &format!("{source}\n    {mismatch}\n");
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// stanli runs Stan's own C++ library, so this also checks which terms `~`
/// drops.
#[test]
fn constraints_distributions_and_functions_match_stanli() {
    hold_to(
        include_str!("tables/from_stanli.jsonl"),
        Tolerance::OfScale(1e-10),
    );
}

/// stanli keeps the constants of most densities of matrices and of counts over
/// categories.
#[test]
fn the_other_densities_match_cmdstan() {
    hold_to(
        include_str!("tables/from_cmdstan.jsonl"),
        Tolerance::OfScale(1e-12),
    );
}

/// Where Stan itself loses digits or approximates, or stanli lacks the
/// function.
#[test]
fn tails_and_special_functions_match_mpmath() {
    hold_to(
        include_str!("tables/from_mpmath.jsonl"),
        Tolerance::Relative(1e-9),
    );
}

#[test]
fn container_functions_match_mpmath() {
    hold_to(
        include_str!("tables/algebra.jsonl"),
        Tolerance::OfScale(1e-11),
    );
}

#[test]
fn solvers_match_closed_forms() {
    hold_to(
        include_str!("tables/solvers.jsonl"),
        Tolerance::OfScale(1e-7),
    );
}

/// The table is from `python -m bench.laplace --table`. CmdStan's own search for
/// the mode limits the agreement.
#[test]
fn laplace_approximations_match_cmdstan() {
    let table = include_str!("tables/laplace.jsonl");
    assert!(!table.is_empty());
    for case in table.lines().map(Record::parse) {
        let source = include_str!("tables/laplace.stan");
        let data = case.text("data");
        let points: Vec<_> = case.records("points").map(|it| it.expected()).collect();
        let mismatches = mismatches(source, data, &points, Tolerance::OfScale(1e-7));
        assert!(mismatches.is_empty(), "{data}\n{mismatches:#?}");
    }
}

/// Each row says how far off its numbers may be, which follows from their
/// conditioning.
#[test]
fn extreme_arguments_match_mpmath() {
    let rows: Vec<Record> = include_str!("tables/sweep.jsonl")
        .lines()
        .map(Record::parse)
        .collect();
    assert!(rows.len() > 800);
    let mut report = String::new();
    for rows in rows.chunk_by(|a, b| a.text("program") == b.text("program")) {
        let source = rows[0].text("program");
        for (name, mut evaluator) in evaluators(source, "{}") {
            for row in rows {
                let [point, wanted, allowed] =
                    ["point", "numbers", "allowed"].map(|key| row.numbers(key));
                let mut found = vec![f64::NAN; wanted.len()];
                found[0] = evaluator
                    .log_density_gradient(&point, &mut found[1..])
                    .unwrap();
                if !(0..found.len()).all(|at| (found[at] - wanted[at]).abs() <= allowed[at]) {
                    report +=
                        &format!("{source}\n    {name} at {point:?}: {found:?}, not {wanted:?}\n");
                }
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}
