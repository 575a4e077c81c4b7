use ergode_draws::{Estimates, Summary};
use serde_json::{Value, json};

use crate::{fixture, series};

#[track_caller]
fn assert_close(actual: &Value, expected: &Value, what: &str) {
    let (actual, expected) = (actual.as_f64().unwrap(), expected.as_f64().unwrap());
    assert!(
        (actual - expected).abs() <= 1e-10 * expected.abs(),
        "{what}: {actual} is not {expected}"
    );
}

#[test]
fn estimates_equal_those_of_arviz() {
    let reference: Value =
        serde_json::from_slice(&std::fs::read(fixture("arviz/reference.json")).unwrap()).unwrap();
    let summary = Summary::from_files(&[fixture("arviz")], None).unwrap();
    assert_eq!((summary.variables.len(), summary.chains.len()), (8, 3));
    for row in &summary.variables {
        for (statistic, expected) in reference["variables"][&row.name].as_object().unwrap() {
            assert_close(
                &json!(row)[statistic],
                expected,
                &format!("{statistic} of {}", row.name),
            );
        }
    }
    for (index, chain) in summary.chains.iter().enumerate() {
        assert_close(&json!(chain.e_bfmi), &reference["e_bfmi"][index], "E-BFMI");
    }
}

#[test]
fn diagnostics_do_not_depend_on_scale() {
    for chains in [1, 4] {
        let scaled = |scale: f64| -> Vec<Vec<f64>> {
            (0..chains)
                .map(|chain| series(chain, 500, 0.5).iter().map(|x| x * scale).collect())
                .collect()
        };
        let plain = Estimates::of(&scaled(1.0));
        // Powers of two scale without rounding.
        for scale in [2_f64.powi(-700), 2_f64.powi(-66), 2_f64.powi(700)] {
            let other = Estimates::of(&scaled(scale));
            assert_eq!(
                [other.ess_bulk, other.ess_tail, other.r_hat],
                [plain.ess_bulk, plain.ess_tail, plain.r_hat]
            );
            assert_eq!(
                [other.mcse_mean / scale, other.mcse_sd / scale],
                [plain.mcse_mean, plain.mcse_sd]
            );
        }
    }
}

#[test]
fn constant_short_and_non_finite_chains_have_no_diagnostics() {
    let spoiled = |value| [series(1, 99, 0.0), vec![value]].concat();
    for chain in [
        vec![0.1; 100],
        spoiled(f64::NAN),
        spoiled(f64::INFINITY),
        series(1, 3, 0.0),
        vec![],
    ] {
        let e = Estimates::of(&[&chain, &chain]);
        assert!(
            [e.ess_bulk, e.ess_tail, e.r_hat, e.mcse_mean]
                .iter()
                .all(|value| value.is_nan()),
            "{e:?}"
        );
    }
    let constant = Estimates::of(&[[0.1; 100]]);
    assert_eq!((constant.mean, constant.sd, constant.q95), (0.1, 0.0, 0.1));
}

#[test]
fn unequal_chains_are_compared_over_a_common_length() {
    let chains = [
        series(1, 1000, 0.5),
        series(2, 900, 0.5),
        series(3, 5, 0.5),
        vec![],
    ];
    let (all, common) = (
        Estimates::of(&chains),
        Estimates::of(&[&chains[0][..900], &chains[1]]),
    );
    assert_eq!((all.r_hat, all.ess_bulk), (common.r_hat, common.ess_bulk));
    assert!((all.mean - chains.concat().iter().sum::<f64>() / 1905.0).abs() < 1e-14);
}

/// Autocorrelations r^k sum to a time of (1 + r) / (1 - r), so at -0.5 the ESS
/// is three times the draws.
#[test]
fn ess_of_an_autoregression_is_exact() {
    for (correlation, exact) in [(-0.5, 3.0), (0.5, 1.0 / 3.0)] {
        let ratio = |seed| Estimates::of(&[series(seed, 50_000, correlation)]).ess_bulk / 50_000.0;
        let ratios: Vec<f64> = (0..12).map(ratio).collect();
        let mean = ratios.iter().sum::<f64>() / 12.0;
        let error = (ratios
            .iter()
            .map(|ratio| (ratio - mean).powi(2))
            .sum::<f64>()
            / (12.0 * 11.0))
            .sqrt();
        assert!(
            (mean - exact).abs() < 4.0 * error && error < 0.02 * exact,
            "{mean} ± {error}"
        );
    }
}

/// With the sd as it is estimated, about 14% of these errors are beyond two
/// standard errors.
#[test]
fn the_error_of_a_mean_allows_for_a_long_tail() {
    const FITS: u64 = 1000;
    let is_far = |&seed: &u64| {
        let draws: Vec<f64> = series(seed, 1000, 0.5)
            .iter()
            .map(|x| (2.0 * x).exp())
            .collect();
        let Estimates {
            mean, mcse_mean, ..
        } = Estimates::of(&[draws]);
        (mean - 2_f64.exp()).abs() > 2.0 * mcse_mean
    };
    let (share, aim) = ((0..FITS).filter(is_far).count() as f64 / FITS as f64, 0.05);
    assert!(
        (share - aim).abs() < 4.0 * (aim * (1.0 - aim) / FITS as f64).sqrt(),
        "{share}"
    );
}
