//! U(1) lattice gauge theory in two dimensions, by Hamiltonian Monte Carlo.
//!
//! `cargo run --release --example gauge`

use std::f64::consts::TAU;

use ergode::{Density, Error, Method, Metric, Settings, Summary, Target, TargetError, Variable};

const SIDE: usize = 8;
const SITES: usize = SIDE * SIDE;
const COUPLING: f64 = 2.0;

/// An angle on each link, with Wilson's action. The angles are not wrapped, as
/// the action is periodic.
struct Gauge;

/// The links around each unit square, the two that are followed forwards first.
fn squares() -> impl Iterator<Item = [usize; 4]> {
    let link = |x: usize, y: usize, direction: usize| 2 * (y % SIDE * SIDE + x % SIDE) + direction;
    let around = move |x, y| {
        [
            link(x, y, 0),
            link(x + 1, y, 1),
            link(x, y + 1, 0),
            link(x, y, 1),
        ]
    };
    (0..SITES).map(move |site| around(site % SIDE, site / SIDE))
}

fn flux(angles: &[f64], [a, b, c, d]: [usize; 4]) -> f64 {
    angles[a] + angles[b] - angles[c] - angles[d]
}

impl Target for Gauge {
    fn dimension(&self) -> usize {
        2 * SITES
    }

    fn density(&self) -> impl Density {
        Gauge
    }

    fn variables(&self) -> Vec<Variable> {
        vec![Variable::new("plaquette", &[])]
    }
}

impl Density for Gauge {
    fn log_density_gradient(
        &mut self,
        angles: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        gradient.fill(0.0);
        let mut total = 0.0;
        for square in squares() {
            let (sin, cos) = flux(angles, square).sin_cos();
            total += COUPLING * cos;
            for (link, sign) in square.into_iter().zip([1.0, 1.0, -1.0, -1.0]) {
                gradient[link] -= sign * COUPLING * sin;
            }
        }
        Ok(total)
    }

    fn write_draw(
        &mut self,
        angles: &[f64],
        _: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        row[0] = squares()
            .map(|square| flux(angles, square).cos())
            .sum::<f64>()
            / SITES as f64;
        Ok(None)
    }
}

/// I₁/I₀ of the coupling, by the trapezoid rule. The torus changes it by about
/// its 64th power.
fn exact_plaquette() -> f64 {
    let cosines = || (0..64).map(|node| (TAU * f64::from(node) / 64.0).cos());
    cosines()
        .map(|cos| cos * (COUPLING * cos).exp())
        .sum::<f64>()
        / cosines().map(|cos| (COUPLING * cos).exp()).sum::<f64>()
}

fn summary() -> Result<Summary, Error> {
    // Gauge transformations are flat directions, along which no trajectory
    // turns back and no scale can be fitted. So the length and the metric are
    // given, and only the step size is tuned.
    let steps = Some(6);
    let jitter = Some(0.5);
    let settings = Settings {
        method: Method::Hmc,
        metric: Metric::Unit,
        steps,
        jitter,
        seed: 1,
        ..Settings::default()
    };
    Ok(ergode::sample(&Gauge, &settings)?.summary())
}

fn main() -> Result<(), Error> {
    println!("{}\nExact plaquette: {:.4}", summary()?, exact_plaquette());
    Ok(())
}

#[test]
fn the_plaquette_is_the_ratio_of_bessel_functions() {
    let summary = summary().unwrap();
    let found = summary.get("plaquette").unwrap();
    assert!((exact_plaquette() - 0.697_774_658).abs() < 1e-9);
    assert!(
        (found.mean - exact_plaquette()).abs() < 4.0 * found.mcse_mean && summary.verdict.ok,
        "{summary}"
    );
}
