//! The integers of a target that has too many to sum out. Under the reference
//! each is uniform between its bounds.

use rand::Rng;

use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::target::Integer;

pub(super) fn draw(integers: &[Integer], random: &mut Random) -> Vec<f64> {
    integers
        .iter()
        .map(
            |&Integer {
                 bounds: [low, high],
                 ..
             }| random.random_range(low..=high).into(),
        )
        .collect()
}

/// The log of the number of their sets of values.
pub(super) fn log_count(integers: &[Integer]) -> f64 {
    integers
        .iter()
        .map(|integer| (integer.count() as f64).ln())
        .sum()
}

/// Gives each a random step, on the target's density at these reals to the
/// power `beta`.
pub(super) fn sweep(
    values: &mut [f64],
    reals: &[f64],
    mut log_density: f64,
    beta: f64,
    probe: &mut Probe,
    random: &mut Random,
) -> Result<(), Error> {
    for (number, integer) in probe.held_integers().to_vec().into_iter().enumerate() {
        // A step of any size is as likely as one of twice that size, and wraps
        // round at the bounds.
        let count = integer.count() as f64;
        let size = count.powf(random.random()).floor();
        let step = if random.random() { size } else { -size };
        let low = f64::from(integer.bounds[0]);
        let old = values[number];
        values[number] = low + (old - low + step).rem_euclid(count);
        probe.hold_integers(values);
        let proposed = probe.evaluate(reals, None)?;
        // Barker's test, since one that always accepted would only flip a
        // binary value to and fro.
        let odds = (beta * (log_density - proposed)).exp();
        if proposed.is_finite() && random.random::<f64>() * (1.0 + odds) < 1.0 {
            log_density = proposed;
        } else {
            values[number] = old;
        }
    }
    Ok(())
}
