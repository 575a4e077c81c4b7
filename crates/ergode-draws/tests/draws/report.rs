//! What a report holds. How it looks and behaves is tested in a browser, by
//! `crates/ergode/tests/browser`.

use ergode_draws::{Draws, Header};
use serde_json::{Value, json};

use crate::series;

/// Four chains, in which `draws` gives a column from its index and the chain's.
fn fit(columns: &[impl ToString], draws: impl Fn(usize, usize) -> Vec<f64>) -> Draws {
    let rows = |chain| {
        let columns: Vec<_> = (0..columns.len())
            .map(|column| draws(column, chain))
            .collect();
        (0..columns[0].len())
            .flat_map(|draw| columns.iter().map(move |column| column[draw]))
            .collect()
    };
    let header = Header {
        columns: columns.iter().map(ToString::to_string).collect(),
        ..Header::default()
    };
    Draws {
        header,
        chains: (0..4).map(rows).collect(),
    }
}

fn noise(column: usize, chain: usize, length: usize) -> Vec<f64> {
    series((100 * column + chain) as u64, length, 0.0)
}

/// What the page's scripts are given.
fn data(draws: &Draws) -> Value {
    let page = draws.report("title", Some(2)).to_string();
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn row<'a>(data: &'a Value, name: &str) -> &'a Value {
    data["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .unwrap()
}

/// Decodes levels on an axis from `low` to `high`.
fn decoded(levels: &Value, [low, high]: [f64; 2]) -> Vec<f64> {
    let digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bits = |digit| format!("{:06b}", digits.find(digit).unwrap()).into_bytes();
    let bits: Vec<u8> = levels.as_str().unwrap().chars().flat_map(bits).collect();
    let byte = |bits: &[u8]| {
        bits.iter()
            .fold(0.0, |byte, bit| 2.0 * byte + f64::from(bit - b'0'))
    };
    bits.chunks_exact(8)
        .map(|bits| low + (high - low) * byte(bits) / 254.0)
        .collect()
}

fn span(plot: &Value) -> [f64; 2] {
    [0, 1].map(|end| plot["span"][end].as_f64().unwrap())
}

/// Whether the autocorrelations, and the density, are those of standard normals
/// with a correlation of 0.6.
fn match_the_process(correlation: f64, scale: f64) -> (bool, bool) {
    let (length, exact) = (20_000, 0.6_f64);
    let draws = |_, chain| {
        series(chain as u64, length, correlation)
            .iter()
            .map(|x| scale * x)
            .collect()
    };
    let data = data(&fit(&["x"], draws));
    let plots = &row(&data, "x")["plots"];
    // Bartlett's bound on the error of an autocorrelation, and half a level for
    // rounding.
    let error = ((1.0 + exact.powi(2)) / (1.0 - exact.powi(2)) / length as f64).sqrt();
    let mut lags = (0..).zip(decoded(&plots["autocorrelations"][2], [-1.0, 1.0]));
    let correlations =
        lags.all(|(lag, found)| (found - exact.powi(lag)).abs() < 4.0 * error + 1.0 / 254.0);

    let ([low, high], curve) = (
        span(&plots["density"]),
        decoded(&plots["density"]["curves"][4], [0.0, 1.0]),
    );
    let (width, total) = ((high - low) / curve.len() as f64, curve.iter().sum::<f64>());
    // The error of the tallest bin, when four chains are worth one of
    // independent draws.
    let error = (0.4 / (width * length as f64)).sqrt();
    let density = curve.iter().enumerate().all(|(bin, height)| {
        let x = low + (bin as f64 + 0.5) * width;
        (height / total / width - (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt()).abs()
            < 4.0 * error
    });
    (correlations, density)
}

#[test]
fn plots_match_a_known_process_and_no_other() {
    assert_eq!(match_the_process(0.6, 1.0), (true, true));
    assert_eq!(match_the_process(0.5, 1.0), (false, true));
    assert_eq!(match_the_process(0.6, 1.25), (true, false));
}

#[test]
fn ranks_show_a_chain_that_lies_apart_and_ignore_ties() {
    let data = data(&fit(&["apart", "coin"], |column, chain| match column {
        0 => noise(0, chain, 1000)
            .iter()
            .map(|x| x + if chain == 1 { 100.0 } else { 0.0 })
            .collect(),
        _ => (0..1000)
            .map(|draw| f64::from(draw % 10 == chain))
            .collect(),
    }));
    let ranks =
        |name, chain: usize| decoded(&row(&data, name)["plots"]["ranks"][chain], [0.0, 2.5]);
    assert_eq!(
        ranks("apart", 1),
        [[0.0; 15].as_slice(), &[2.5; 5]].concat()
    );
    assert_eq!(ranks("apart", 0)[15..], [0.0; 5]);
    assert!(
        ranks("coin", 3)
            .iter()
            .all(|share| (share - 1.0).abs() < 0.01)
    );
    assert_eq!(row(&data, "apart")["problems"], json!(["r_hat", "ess"]));
    let density = &row(&data, "coin")["plots"]["density"];
    assert_eq!(
        (span(density), &density["discrete"]),
        ([-0.5, 1.5], &json!(true))
    );
}

#[test]
fn thinning_keeps_a_lone_excursion_and_its_divergence() {
    let data = data(&fit(&["x", "divergent__"], |column, chain| {
        let mut draws = if column == 0 {
            noise(0, chain, 30_000)
        } else {
            vec![0.0; 30_000]
        };
        if chain == 2 {
            draws[12_345] = [9.0, 1.0][column];
        }
        draws
    }));
    let plots = &row(&data, "x")["plots"];
    let trace = decoded(&plots["traces"][2], span(plots));
    assert_eq!(
        (
            trace.len(),
            trace.iter().position(|&x| x > 8.9).map(|at| at / 2)
        ),
        (600, Some(123))
    );
    assert_eq!(data["sampler"]["rug"], json!([123]));
    let [regular, divergent] =
        [0, 1].map(|kind| decoded(&plots["scatter"]["points"][kind], span(plots)));
    assert!(regular.len() == 1500 && divergent.len() == 1 && divergent[0] > 8.9);
}

#[test]
fn of_many_chains_the_odd_one_is_shown() {
    let mut draws = fit(&["x"], |_, chain| noise(0, chain, 200));
    draws.chains = (0..500)
        .map(|chain| {
            if chain == 321 {
                vec![0.5; 200]
            } else {
                noise(0, chain, 200)
            }
        })
        .collect();
    let data = data(&draws);
    let shown = row(&data, "x")["plots"]["chains"].as_array().unwrap();
    assert!(shown.len() == 8 && shown.contains(&json!(321)), "{shown:?}");
}

#[test]
fn a_wide_fit_keeps_its_worst_rows_and_one_of_each_variable() {
    let mut columns: Vec<_> = (1..=20_000)
        .map(|index| format!("{}.{index}", "<".repeat(20)))
        .collect();
    columns.extend(["bad".into(), "plain".into(), "w".repeat(6_000_000)]);
    let data = data(&fit(&columns, |column, chain| match column {
        20_000 => noise(column, chain, 10)
            .iter()
            .map(|x| x + 100.0 * chain as f64)
            .collect(),
        _ => noise(column, chain, 10),
    }));
    assert_eq!(data["total"], 20_003);
    assert!((5000..20_000).contains(&data["rows"].as_array().unwrap().len()));
    assert_eq!(row(&data, "bad")["place"], 0);
    assert!(row(&data, "bad")["plots"].is_object() && row(&data, "plain")["plots"].is_object());
}

#[test]
fn derived_values_do_not_take_the_room_of_parameters() {
    let names = |name: &'static str, count| (1..=count).map(move |it| format!("{name}.{it}"));
    let columns = Vec::from_iter(names("a", 1550).chain(names("log_lik", 16_000)));
    // The derived values have the lower ESS.
    let mut draws = fit(&columns, |column, chain| match column {
        ..1550 => noise(column, chain, 400),
        _ => series(chain as u64, 400, 0.5),
    });
    draws.header.parameters = Some(1550);
    let data = data(&draws);
    let rows = data["rows"].as_array().unwrap();
    assert!(rows[..1550].iter().all(|row| row["plots"].is_object()));
    assert_eq!(rows[1549]["name"], "a[1550]");
}

#[test]
fn names_stay_text() {
    let name = "</script><!--<img src=x>{{}}&amp;";
    let draws = fit(&[name], |column, chain| noise(column, chain, 20));
    assert_eq!(data(&draws)["rows"][0]["name"], name);
    assert!(!draws.report(name, None).to_string().contains("<img"));
}

#[test]
fn fits_with_next_to_nothing_have_reports() {
    assert_eq!(data(&Draws::default())["total"], 0);
    for lengths in [[0; 4], [1, 0, 0, 0], [2, 1, 3, 0], [5, 700, 0, 31]] {
        let columns = ["energy__", "divergent__", "x", "one", "nan", "vast"];
        let data = data(&fit(&columns, |column, chain| {
            let value = |x: &f64| [*x, 1.0, *x, 1.0, f64::NAN, x.signum() * f64::MAX][column];
            noise(column, chain, lengths[chain])
                .iter()
                .map(value)
                .collect()
        }));
        assert_eq!(row(&data, "x")["plots"].is_object(), lengths != [0; 4]);
        assert!(row(&data, "nan")["plots"].is_null() && data["problems"][0].is_object());
    }
}
