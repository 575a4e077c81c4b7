//! Gibbs sampling on targets that are written in Rust, and so have no
//! conditionals of their own.

use std::ops::ControlFlow;
use std::sync::Mutex;

use ergode_sample::gibbs::Integer;
use ergode_sample::{Density, Method, Settings, Target, TargetError, run};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::invariance::Skewed;
use crate::{Function, seeded};

/// A coin, and then the skewed pair, whose first coordinate times `slope` is
/// the coin's log odds.
struct Tossed {
    pair: Skewed,
    slope: f64,
    random: Mutex<SmallRng>,
}

/// The slope of the starting points, which are exact draws only if the target
/// has it too.
const SLOPE: f64 = 2.0;

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

impl Target for Tossed {
    fn dimension(&self) -> usize {
        3
    }

    fn integers(&self) -> Vec<Integer> {
        vec![Integer {
            coordinate: 0,
            bounds: [0, 1],
        }]
    }

    fn density(&self) -> impl Density {
        |x: &[f64], gradient: &mut [f64]| {
            let pair = Skewed::log_density_gradient(&x[1..], &mut gradient[1..]);
            gradient[1] += self.slope * (x[0] - logistic(self.slope * x[1]));
            pair + logistic((2.0 * x[0] - 1.0) * self.slope * x[1]).ln()
        }
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        let [first, second] = self.pair.start();
        let coin = self
            .random
            .lock()
            .unwrap()
            .random_bool(logistic(SLOPE * first));
        point.copy_from_slice(&[coin.into(), first, second]);
        Ok(())
    }
}

#[test]
fn the_methods_that_move_integers_are_invariant() {
    let is_invariant = |method, slope| {
        let target = Tossed {
            pair: Skewed::new(),
            slope,
            random: Mutex::new(SmallRng::seed_from_u64(2)),
        };
        target.pair.is_left_invariant(
            &target,
            Settings {
                method,
                step_size: Some(0.8),
                ..seeded(3)
            },
        )
    };
    assert!(is_invariant(Method::Auto, SLOPE) && is_invariant(Method::Gibbs, SLOPE));
    assert!(
        !is_invariant(Method::Auto, -3.0 * SLOPE),
        "a coin that is out of step with the reals must show"
    );
}

#[test]
fn a_sweep_that_would_take_minutes_is_refused() {
    let target = Function(100_000, |_: &[f64], _: &mut [f64]| 0.0);
    let settings = Settings {
        method: Method::Gibbs,
        ..seeded(1)
    };
    let error = run(&target, &settings, &mut [Vec::new()], |_| {
        ControlFlow::Continue(())
    })
    .error
    .unwrap()
    .to_string();
    assert!(
        error.contains("100000 updates each need the whole density") && error.contains("`auto`"),
        "{error}"
    );
}
