//! Each `_rng` function, against SciPy's cdf at cuts from one tail to the
//! other.

use crate::back_ends::evaluators;
use crate::table::Record;

const TABLE: &str = include_str!("tables/from_scipy.jsonl");
const DRAWS: u64 = 40_000;
/// In standard errors. The table has under 700 cuts, so a correct library fails
/// for 1 seed in 200 or fewer.
const ALLOWED_GAP: f64 = 4.5;

/// For each back end, the widest gap between the share of draws at or below a
/// cut and its probability.
fn gaps(expression: &str, case: &Record<'_>) -> Vec<(String, f64)> {
    let source = format!("generated quantities {{ real drawn = {expression}; }}");
    let cuts = case.numbers("cuts");
    let probabilities = case.numbers("probabilities");
    let mut gaps = Vec::new();
    for (name, mut evaluator) in evaluators(&source, "{}") {
        let draw = |key| {
            let mut row = [f64::NAN];
            evaluator.write_draw(&[], key, &mut row).unwrap();
            assert!(row[0].is_finite(), "{name}: {expression} gave {}", row[0]);
            row[0]
        };
        let draws: Vec<f64> = (0..DRAWS).map(draw).collect();
        let gap = |(cut, p): (&f64, &f64)| {
            let share = draws.iter().filter(|&draw| draw <= cut).count() as f64 / DRAWS as f64;
            (share - p).abs() / (p * (1.0 - p) / DRAWS as f64).sqrt()
        };
        gaps.push((
            name,
            cuts.iter()
                .zip(&probabilities)
                .map(gap)
                .reduce(f64::max)
                .unwrap(),
        ));
    }
    gaps
}

#[test]
fn draws_follow_their_distributions() {
    assert!(!TABLE.is_empty());
    for case in TABLE.lines().map(Record::parse) {
        let expression = case.text("draw");
        for (name, gap) in gaps(expression, &case) {
            assert!(
                gap < ALLOWED_GAP,
                "{name}: {expression} is {gap:.1} standard errors out"
            );
        }
    }
}

#[test]
fn planted_bugs_are_caught() {
    for (bug, right, wrong) in [
        (
            "a scale 5% too wide",
            "normal_rng(1, 2)",
            "normal_rng(1, 2.1)",
        ),
        (
            "a scale taken for a rate",
            "gamma_rng(0.5, 2)",
            "gamma_rng(0.5, 0.5)",
        ),
        (
            "one degree of freedom too many",
            "student_t_rng(3, 1, 2)",
            "student_t_rng(4, 1, 2)",
        ),
        (
            "the right moments only",
            "poisson_rng(4)",
            "round(normal_rng(4, 2))",
        ),
        (
            "a shape off by a half",
            "lkj_corr_rng(4, 1.5)[3, 4]",
            "lkj_corr_rng(4, 2)[3, 4]",
        ),
        (
            "a stream used twice",
            "std_normal_rng() + std_normal_rng()",
            "2 * std_normal_rng()",
        ),
    ] {
        let case = TABLE
            .lines()
            .map(Record::parse)
            .find(|case| case.text("draw") == right)
            .unwrap();
        for (name, gap) in gaps(wrong, &case) {
            assert!(
                gap > ALLOWED_GAP,
                "{name}: {bug} is only {gap:.1} standard errors out"
            );
        }
    }
}
