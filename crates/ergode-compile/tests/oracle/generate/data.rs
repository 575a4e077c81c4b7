//! The data of random programs.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

/// The `data` block for the variables that `body` uses, and their values as
/// JSON.
pub fn data([n, j, k]: [usize; 3], body: &str, rng: &mut SmallRng) -> (String, String) {
    let mut block = "int N, J, K;".to_owned();
    let mut json = format!(r#"{{"N": {n}, "J": {j}, "K": {k}"#);
    let words: Vec<_> = body
        .split(|letter: char| !letter.is_alphanumeric())
        .collect();
    let mut add = |declaration: &str, values: &mut dyn FnMut() -> String| {
        let name = declaration
            .rsplit(' ')
            .next()
            .expect("a declaration ends with its name");
        if words.contains(&name) || ["g", "flag"].contains(&name) {
            block += &format!(" {declaration};");
            json += &format!(",\n\"{name}\": {}", values().replace("inf", "Infinity"));
        }
    };
    let [groups, covariate, design, flaw, spread]: [u32; 5] =
        [(); 5].map(|()| rng.random_range(0..4));
    let unit: Vec<_> = (0..k)
        .map(|_| 10f64.powi(rng.random_range(-3..=3) * spread as i32))
        .collect();
    let group = |row: usize, rng: &mut SmallRng| match groups {
        0 => rng.random_range(0..j),
        1 => rng.random_range(0..j).min(rng.random_range(0..j)) / 2,
        2 => row * j / n,
        _ => row % j,
    };
    // Dense, with many zeros, indicators, and banded like a spline basis.
    let entry = |row: usize, col: usize, rng: &mut SmallRng| match design {
        0 => noise(rng) / 8.0,
        1 => noise(rng) * f64::from(rng.random_ratio(1, 12)),
        2 => f64::from(row % k == col),
        _ => noise(rng) * f64::from((row * k / n).abs_diff(col) < 2),
    };
    // Columns that are constant, repeated, nearly repeated and spanned by
    // others.
    let ill_row = |rng: &mut SmallRng| {
        let mut row: Vec<f64> = Vec::new();
        for col in 0..k {
            row.push(match flaw {
                0 if col % 4 == 1 => f64::from(col == 1),
                1 if col % 2 == 1 => row[col - 1],
                2 if col > 0 => row[0] + noise(rng) * 0.1f64.powi(2 * (col as i32 % 9) + 1),
                3 if col > 1 => 0.3 * row[0] - 0.7 * row[col - 1],
                _ => noise(rng) / 4.0,
            });
        }
        row.iter()
            .zip(&unit)
            .map(|(entry, unit)| entry * unit)
            .collect::<Vec<_>>()
    };
    add("array[N] int g", &mut || list(n, |row| 1 + group(row, rng)));
    add("array[N] int flag", &mut || {
        list(n, |_| rng.random_range(0..2))
    });
    add("array[N] int count", &mut || {
        list(n, |_| rng.random_range(0..5))
    });
    add("array[N] int shuffle", &mut || {
        let mut rows: Vec<_> = (1..=n).collect();
        rows.shuffle(rng);
        format!("{rows:?}")
    });
    add("vector[N] x", &mut || {
        list(n, |_| {
            if covariate < 2 {
                noise(rng)
            } else {
                f64::from(rng.random_bool(0.5))
            }
        })
    });
    add("vector[N] y", &mut || list(n, |_| 1.0 + 2.0 * noise(rng)));
    add("vector[N] wild", &mut || {
        let odd = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        list(n, |_| {
            if rng.random_ratio(1, 6) {
                odd[rng.random_range(0..2 + covariate as usize % 2)]
            } else {
                noise(rng)
            }
        })
    });
    add("vector[K] unit", &mut || format!("{unit:?}"));
    add("matrix[N, K] X", &mut || {
        list(n, |row| {
            (0..k).map(|col| entry(row, col, rng)).collect::<Vec<_>>()
        })
    });
    add("matrix[N, K] W", &mut || list(n, |_| ill_row(rng)));
    add("matrix[J, J] A", &mut || {
        let mut entry = || noise(rng) / 8.0 * f64::from(rng.random_ratio(1, 1 + 3 * design));
        list(j, |_| (0..j).map(|_| entry()).collect::<Vec<_>>())
    });
    (block, json + "}")
}

fn list<T: std::fmt::Debug>(len: usize, element: impl FnMut(usize) -> T) -> String {
    format!("{:?}", (0..len).map(element).collect::<Vec<_>>())
}

/// A number of few digits, which equals none of the patterns' thresholds.
fn noise(rng: &mut SmallRng) -> f64 {
    f64::from(2 * rng.random_range(-1000..1000) + 1) / 1024.0
}
