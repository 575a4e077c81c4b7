//! The Ising model on a 8 × 8 torus, below its critical temperature.
//!
//! Single flips alone would keep one sign of the magnetisation for ever.
//! Tempering visits both, and gives the partition function too.
//! `cargo run --release --example ising`

use ergode::compose::{Composed, Context, Kernel, Proposal, Rng, System, local_metropolis};
use ergode::{Error, Fit, Method, Settings, Variable};

const SIDE: usize = 8;
const SITES: usize = SIDE * SIDE;
const COUPLING: f64 = 0.7;

type Spins = [i8; SITES];

struct Ising;

/// The sum of the four neighbours' spins, times the site's own.
fn agreement(spins: &Spins, site: usize) -> f64 {
    let row = site / SIDE;
    let column = site % SIDE;
    let at =
        |down: usize, right: usize| spins[(row + down) % SIDE * SIDE + (column + right) % SIDE];
    f64::from(spins[site] * (at(0, 1) + at(1, 0) + at(0, SIDE - 1) + at(SIDE - 1, 0)))
}

impl System for Ising {
    type State = Spins;

    fn start(&self, context: &mut Context) -> Spins {
        std::array::from_fn(|_| if context.random() { 1 } else { -1 })
    }

    fn log_density(&self, spins: &Spins) -> f64 {
        0.5 * COUPLING * (0..SITES).map(|site| agreement(spins, site)).sum::<f64>()
    }

    fn kernel(&self) -> impl Kernel<Spins> {
        let propose = |spins: &Spins, context: &mut Context| {
            let site = context.random_range(0..SITES);
            Proposal::new(site, -2.0 * COUPLING * agreement(spins, site))
        };
        local_metropolis(propose, |spins, site| spins[site] *= -1).sweep(SITES)
    }

    fn variables(&self) -> Vec<Variable> {
        vec![
            Variable::new("magnetisation", &[]),
            Variable::new("energy", &[]),
        ]
    }

    fn write_draw(&self, spins: &Spins, row: &mut [f64]) {
        row[0] = spins.iter().map(|&spin| f64::from(spin)).sum::<f64>() / SITES as f64;
        row[1] = -self.log_density(spins) / COUPLING / SITES as f64;
    }
}

/// The log of the mean weight of all states, by Kaufman's (1949) solution of
/// the finite torus.
fn exact_log_evidence(coupling: f64) -> f64 {
    let side = SIDE as f64;
    let sinh = (2.0 * coupling).sinh();
    let half_angle = |k: usize| match k {
        0 => 0.5 * side * (2.0 * coupling + coupling.tanh().ln()),
        _ => {
            0.5 * side
                * (sinh + sinh.recip() - (std::f64::consts::PI * k as f64 / side).cos()).acosh()
        }
    };
    let product = |first: usize, factor: fn(f64) -> f64| -> f64 {
        (first..2 * SIDE)
            .step_by(2)
            .map(|k| 2.0 * factor(half_angle(k)))
            .product()
    };
    let sum: f64 = [0, 1]
        .iter()
        .map(|&first| product(first, f64::cosh) + product(first, f64::sinh))
        .sum();
    (0.5 * sum).ln() + 0.5 * SITES as f64 * (0.5 * sinh).ln()
}

fn exact_energy() -> f64 {
    (exact_log_evidence(COUPLING - 1e-5) - exact_log_evidence(COUPLING + 1e-5))
        / 2e-5
        / SITES as f64
}

fn fit(draws: u64) -> Result<Fit, Error> {
    ergode::sample(
        &Composed(Ising),
        &Settings {
            method: Method::Tempering,
            draws,
            seed: 1,
            ..Settings::default()
        },
    )
}

fn main() -> Result<(), Error> {
    println!("{}", fit(20_000)?.summary());
    println!(
        "Exact: magnetisation 0, energy {:.4}, log evidence {:.2}",
        exact_energy(),
        exact_log_evidence(COUPLING)
    );
    Ok(())
}

#[test]
fn it_matches_the_exact_solution() {
    let fit = fit(3000).unwrap();
    let summary = fit.summary();
    for (name, exact) in [("energy", exact_energy()), ("magnetisation", 0.0)] {
        let found = summary.get(name).unwrap();
        assert!(
            (found.mean - exact).abs() < 4.0 * found.mcse_mean && found.r_hat < 1.05,
            "{summary}"
        );
    }
    let errors = fit
        .reports
        .iter()
        .map(|report| report.tempering.unwrap().log_evidence - exact_log_evidence(COUPLING));
    let errors: Vec<f64> = errors.collect();
    let mean = errors.iter().sum::<f64>() / 4.0;
    let standard_error = (errors
        .iter()
        .map(|error| (error - mean).powi(2))
        .sum::<f64>()
        / 12.0)
        .sqrt();
    // Student's t with 3 degrees of freedom passes 8 in one run of 250.
    assert!(
        mean.abs() < 8.0 * standard_error && standard_error < 0.2,
        "{errors:?}"
    );
}
