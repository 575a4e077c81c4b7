//! The programs in `examples/`, against answers that are worked out here
//! without sampling.

use std::fs;

use serde_json::{Value, from_value};

use crate::{Project, assert_mean, variable};

/// A project for an example with more text after its program, and the example's
/// data.
pub fn example(name: &str, more: &str) -> (Project, Value) {
    let read = |ending| {
        fs::read_to_string(format!(
            "{}/../../examples/{name}.{ending}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    let project = Project::new(&(read("stan") + more));
    project.write("data.json", &read("json"));
    (project, serde_json::from_str(&read("json")).unwrap())
}

fn sampled(name: &str) -> (Project, Value) {
    let (project, data) = example(name, "");
    project.sample("--data data.json");
    (project, data)
}

fn numbers(list: &Value) -> Vec<f64> {
    from_value(list.clone()).unwrap()
}

/// Holds means and sds against the midpoint rule on a rectangle. `at` gives the
/// log density and the quantities.
#[track_caller]
fn assert_quadrature(
    summary: &Value,
    names: [&str; 2],
    [xs, ys]: [[f64; 2]; 2],
    at: impl Fn(f64, f64) -> (f64, [f64; 2]),
) {
    let nodes = |[low, high]: [f64; 2]| {
        (0..120).map(move |i| low + (high - low) * (f64::from(i) + 0.5) / 120.0)
    };
    let grid: Vec<_> = nodes(xs)
        .flat_map(|x| nodes(ys).map(move |y| (x, y)))
        .map(|(x, y)| at(x, y))
        .collect();
    let highest = grid.iter().map(|node| node.0).fold(f64::MIN, f64::max);
    for (index, name) in names.into_iter().enumerate() {
        let moment = |power| {
            grid.iter()
                .map(|(log, x)| (log - highest).exp() * x[index].powi(power))
                .sum::<f64>()
        };
        let mean = moment(1) / moment(0);
        assert_mean(summary, name, mean);
        assert_sd(summary, name, (moment(2) / moment(0) - mean * mean).sqrt());
    }
}

#[track_caller]
fn assert_sd(summary: &Value, name: &str, exact: f64) {
    let [sd, error, ess] =
        ["sd", "mcse_sd", "ess_bulk"].map(|key| variable(summary, name)[key].as_f64().unwrap());
    assert!(
        (sd - exact).abs() < 4.0 * error && ess > 400.0,
        "{name}: {sd} ± {error} is not {exact}"
    );
}

/// With the schools' own effects integrated out.
#[test]
fn eight_schools() {
    let (project, data) = sampled("eight_schools");
    let y = numbers(&data["y"]);
    let sigma = numbers(&data["sigma"]);
    assert_quadrature(
        &project.summary(),
        ["mu", "tau"],
        [[-15.0, 25.0], [0.0, 60.0]],
        |mu, tau| {
            let school = |(y, sigma): (&f64, &f64)| {
                -0.5 * ((y - mu) / tau.hypot(*sigma)).powi(2) - tau.hypot(*sigma).ln()
            };
            (
                y.iter().zip(&sigma).map(school).sum::<f64>()
                    - mu * mu / 50.0
                    - (25.0 + tau * tau).ln(),
                [mu, tau],
            )
        },
    );
}

/// On the logs of the rates, with the midpoint method for the equations.
#[test]
fn epidemic() {
    let (project, data) = sampled("epidemic");
    let in_bed = numbers(&data["in_bed"]);
    let [pupils, dispersion] = ["pupils", "dispersion"].map(|key| data[key].as_f64().unwrap());
    assert_quadrature(
        &project.summary(),
        ["infection", "recovery"],
        [[0.3, 0.8], [-1.2, -0.1]],
        |a, b| {
            let infection = a.exp();
            let recovery = b.exp();
            let step = |[s, i]: [f64; 2], at: [f64; 2], time: f64| {
                let infections = infection * at[0] * at[1] / pupils;
                [
                    s - time * infections,
                    i + time * (infections - recovery * at[1]),
                ]
            };
            let mut state = [pupils - 1.0, 1.0];
            let mut total = -0.5 * (a * a + (b + 1.0).powi(2));
            for count in &in_bed {
                (0..100).for_each(|_| state = step(state, step(state, state, 0.005), 0.01));
                total +=
                    count * state[1].ln() - (count + dispersion) * (state[1] + dispersion).ln();
            }
            (total, [infection, recovery])
        },
    );
}

#[test]
fn decoder() {
    let (project, data) = sampled("decoder");
    let [first, second]: [Vec<Vec<f64>>; 2] =
        ["first_weights", "second_weights"].map(|key| from_value(data[key].clone()).unwrap());
    let biases = numbers(&data["first_biases"]);
    let image = numbers(&data["image"]);
    let noise = data["noise"].as_f64().unwrap();
    assert_quadrature(
        &project.summary(),
        ["code[1]", "code[2]"],
        [[-5.0, 5.0]; 2],
        |x, y| {
            let hidden: Vec<f64> = first
                .iter()
                .zip(&biases)
                .map(|(w, b)| (w[0] * x + w[1] * y + b).tanh())
                .collect();
            let output =
                |weights: &Vec<f64>| weights.iter().zip(&hidden).map(|(w, h)| w * h).sum::<f64>();
            let misfit: f64 = second
                .iter()
                .zip(&image)
                .map(|(w, pixel)| ((pixel - output(w)) / noise).powi(2))
                .sum();
            (-0.5 * (x * x + y * y + misfit), [x, y])
        },
    );
}

/// The program whitens its draws by the exact posterior.
#[test]
fn tomography() {
    let summary = sampled("tomography").0.summary();
    for name in (1..=36).map(|cell| format!("whitened[{cell}]")) {
        assert_mean(&summary, &name, 0.0);
        assert_sd(&summary, &name, 1.0);
    }
    // The data was simulated with a slowness of 1.4 in the four middle cells,
    // and 1 elsewhere.
    let mean = |cell| {
        variable(&summary, &format!("slowness[{cell}]"))["mean"]
            .as_f64()
            .unwrap()
    };
    assert!(
        [15, 16, 21, 22]
            .map(mean)
            .iter()
            .all(|&middle| middle > mean(1) + 0.1)
    );
}

#[test]
fn position() {
    let project = Project::new(include_str!("../../../../examples/position.stan"));
    project.sample("");
    assert_quadrature(
        &project.summary(),
        ["east", "north"],
        [[0.0, 2.5], [-5.0, 5.0]],
        |east, north| {
            let miss =
                |(beacon, distance): (f64, f64)| ((east - beacon).hypot(north) - distance) / 0.1;
            let misses = [(-3.0, 6.03), (0.0, 4.64), (3.0, 4.83)].map(miss);
            let squares = misses.iter().map(|miss| miss * miss).sum::<f64>()
                + (east / 10.0).powi(2)
                + ((north - 2.0) / 4.0).powi(2);
            (-0.5 * squares, [east, north])
        },
    );
}
