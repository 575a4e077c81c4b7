use ergode_draws::ProblemKind::{self, *};
use ergode_draws::{Draws, Header, Summary, element_names};

use crate::series;

/// A fit of four chains, with `column(index, chain)` as the draws of each of
/// `names`.
fn summary(names: Vec<String>, column: impl Fn(usize, usize) -> Vec<f64>) -> Summary {
    summary_of(
        Header {
            columns: names,
            max_depth: Some(10),
            ..Header::default()
        },
        4,
        column,
    )
}

fn summary_of(header: Header, chains: usize, column: impl Fn(usize, usize) -> Vec<f64>) -> Summary {
    let rows = |chain| {
        let columns: Vec<_> = (0..header.columns.len())
            .map(|index| column(index, chain))
            .collect();
        (0..columns[0].len())
            .flat_map(|draw| columns.iter().map(move |column| column[draw]))
            .collect()
    };
    Draws {
        chains: (0..chains).map(rows).collect(),
        header,
    }
    .summary(None)
}

/// A vector of so many values, of which the first are parameters.
fn header(values: usize, parameters: usize) -> Header {
    Header {
        columns: element_names("v", &[values]).collect(),
        parameters: Some(parameters),
        ..Header::default()
    }
}

fn healthy(index: usize, chain: usize) -> Vec<f64> {
    series((4 * index + chain) as u64, 1000, 0.6)
}

fn kinds(summary: &Summary) -> Vec<ProblemKind> {
    summary
        .verdict
        .problems
        .iter()
        .map(|problem| problem.kind)
        .collect()
}

/// The problems of a fit with a healthy `x` and one more column.
fn problems(name: &str, column: impl Fn(usize) -> Vec<f64>) -> Vec<ProblemKind> {
    let draws = |index, chain| {
        if index == 0 {
            healthy(0, chain)
        } else {
            column(chain)
        }
    };
    kinds(&summary(vec!["x".into(), name.into()], draws))
}

#[test]
fn ten_thousand_healthy_parameters_fit_a_screen_and_raise_no_alarm() {
    let summary = summary(element_names("theta", &[100, 100]).collect(), healthy);
    assert!(
        summary
            .variables
            .iter()
            .any(|row| row.estimates.r_hat > 1.01)
    );
    let text = summary.to_string();
    assert!(
        text.ends_with("Verdict: no problems found.\n") && text.lines().count() <= 32,
        "{text}"
    );
    assert!(format!("{summary:#}").contains("theta[100,100]"));
}

#[test]
fn one_bad_parameter_among_many_is_named() {
    let names = (0..2000).map(|index| format!("v{index}")).collect();
    let shift = |index, chain| {
        if (index, chain) == (1234, 2) {
            1.0
        } else {
            0.0
        }
    };
    let summary = summary(names, |index, chain| {
        healthy(index, chain)
            .iter()
            .map(|x| x + shift(index, chain))
            .collect()
    });
    assert_eq!(kinds(&summary), [RHat, Ess]);
    let text = summary.to_string();
    assert!(
        text.contains("R-hat is over 1.01 for v1234") && text.lines().count() <= 36,
        "{text}"
    );
}

#[test]
fn each_problem_is_recognised() {
    let every = |period: usize, value: f64| {
        move |_| {
            (0..1000)
                .map(|t| value * f64::from(t % period == 0))
                .collect()
        }
    };
    assert_eq!(problems("divergent__", every(2000, 1.0)), [Divergences]);
    assert_eq!(
        problems("energy__", |chain| series(chain as u64, 1000, 0.95)),
        [EBfmi]
    );
    assert_eq!(
        problems("slow", |chain| series(chain as u64, 1000, 0.99)),
        [RHat, Ess]
    );
    assert_eq!(
        problems("y", |chain| if chain == 1 {
            vec![0.5; 1000]
        } else {
            healthy(1, chain)
        })[0],
        Frozen
    );
    assert_eq!(
        problems("y", |chain| vec![chain as f64 + 0.5; 1000])[0],
        Frozen
    );
    let unmoved = summary(vec!["divergent__".into(), "x".into()], |_, _| {
        vec![0.0; 100]
    });
    assert_eq!(kinds(&unmoved), [Frozen]);
}

#[test]
fn harmless_oddities_are_not_problems() {
    assert_eq!(problems("constant", |_| vec![3.5; 1000]), []);
    assert_eq!(problems("undefined", |_| vec![f64::NAN; 1000]), []);
    assert_eq!(
        problems("rare", |chain| (0..1000)
            .map(|t| f64::from((chain, t) == (0, 7)))
            .collect()),
        []
    );
    assert_eq!(problems("treedepth__", |_| vec![10.0; 1000]), []);
}

#[test]
fn numbers_are_rounded_to_their_spread() {
    let names = ["plain", "tiny", "far", "constant"]
        .map(String::from)
        .to_vec();
    let value = |index: usize, x: f64| [x, 1e-20 * x, 5000.0 + x / 100.0, 3.0][index];
    let text = summary(names, |index, _| {
        (0..101)
            .map(|t| value(index, f64::from(t * 37 % 101)))
            .collect()
    })
    .to_string();
    let means: Vec<_> = text
        .lines()
        .skip(1)
        .take(4)
        .filter_map(|line| line.split_whitespace().nth(1))
        .collect();
    assert_eq!(means, ["50.0", "5.00e-19", "5000.500", "3"]);
}

#[test]
fn derived_values_do_not_excuse_parameters() {
    let shift = |index, chain| if index < 3 && chain == 0 { 0.4 } else { 0.0 };
    let column = |index, chain| -> Vec<f64> {
        series((4 * index + chain) as u64, 1000, 0.0)
            .iter()
            .map(|x| x + shift(index, chain))
            .collect()
    };
    let [alone, among] = [20, 2000].map(|values| summary_of(header(values, 20), 4, column).verdict);
    assert_eq!(alone.problems[0].kind, RHat);
    assert_eq!(alone.problems, among.problems);
}

/// Of 400 fits with a true rate of 1%, more than 12 fail less than once in
/// 3,000 times.
#[test]
fn few_chains_raise_few_false_alarms_and_still_show_a_drift() {
    for chains in [1, 2] {
        let alarms = |drift: f64| {
            let fails = |fit: &usize| {
                let column = |index, chain| {
                    let draws = series((100 * fit + 4 * index + chain) as u64, 1000, 0.4)
                        .into_iter()
                        .zip(0..);
                    draws
                        .map(|(x, t)| x + drift * f64::from(t) / 1000.0)
                        .collect()
                };
                !summary_of(header(5, 5), chains, column).verdict.ok
            };
            (0..400).filter(fails).count()
        };
        assert!(alarms(0.0) <= 12, "{}", alarms(0.0));
        assert_eq!(alarms(1.2), 400);
    }
}

#[test]
fn an_integer_must_move_unless_it_is_sure() {
    let verdict = |chains, value: fn(usize, usize) -> bool| {
        let column = |index, chain| match index {
            0 => healthy(0, chain),
            _ => (0..1000).map(|t| f64::from(value(chain, t))).collect(),
        };
        summary_of(
            Header {
                integer_parameters: true,
                ..header(2, 2)
            },
            chains,
            column,
        )
        .verdict
    };
    let frozen = verdict(4, |chain, _| chain == 2);
    assert!(
        frozen.problems[0].kind == Frozen && frozen.problems[0].advice.contains("sum them out"),
        "{frozen}"
    );
    for chains in [1, 4] {
        assert!(!verdict(chains, |chain, t| (t + 100 * chain) % 500 < 250).ok);
        assert!(!verdict(chains, |chain, t| chain == 0 && (300..350).contains(&t)).ok);
    }
    assert!(verdict(4, |_, _| true).ok && verdict(4, |chain, t| (chain, t) == (1, 70)).ok);
}

#[test]
fn tempering_is_advised_only_for_chains_that_have_settled_apart() {
    let advice = |column: fn(usize, usize) -> Vec<f64>| {
        summary_of(header(2, 2), 4, column).verdict.to_string()
    };
    let apart = advice(|index, chain| {
        healthy(index, chain)
            .iter()
            .map(|x| x + 99.0 * (chain % 2) as f64)
            .collect()
    });
    assert!(
        apart.contains("tempering") && !apart.contains("determine"),
        "{apart}"
    );
    let wandering = advice(|index, chain| series((4 * index + chain) as u64, 1000, 0.9999));
    assert!(
        wandering.contains("R-hat") && !wandering.contains("tempering"),
        "{wandering}"
    );
}

#[test]
fn tails_without_a_mean_get_a_note() {
    let cauchy = |_, chain| {
        healthy(0, chain)
            .iter()
            .zip(healthy(1, chain))
            .map(|(x, y)| x / y)
            .collect()
    };
    let verdict = summary_of(header(1, 1), 4, cauchy).verdict;
    assert!(
        verdict.ok && verdict.notes[0].contains("Rely on the quantiles"),
        "{verdict}"
    );
    assert!(
        summary_of(header(1, 1), 4, healthy)
            .verdict
            .notes
            .is_empty()
    );
}

#[test]
fn an_indicator_has_no_heavy_tails() {
    // Its 95% quantile falls between the last 0 and the first 1.
    let indicator = |index, chain| {
        let draws = healthy(index, chain);
        let cut = ergode_draws::quantiles(&draws, &[0.95])[0];
        draws.iter().map(|&draw| f64::from(draw > cut)).collect()
    };
    let summary = summary_of(header(1, 1), 4, indicator);
    let estimates = summary.variables[0].estimates;
    assert!(0.0 < estimates.q95 && estimates.q95 < estimates.sd);
    assert!(summary.verdict.notes.is_empty(), "{}", summary.verdict);
}
