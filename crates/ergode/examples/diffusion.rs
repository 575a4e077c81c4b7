//! Reverse diffusion from the exact score of four normal clusters in the plane.
//!
//! `cargo run --release --example diffusion`

use ergode::TargetError;
use ergode::score::{Generator, Level};

const WEIGHTS: [f64; 4] = [0.1, 0.2, 0.3, 0.4];
const CENTRES: [[f64; 2]; 4] = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
const SD: f64 = 0.1;
const ROWS: usize = 2000;

/// A trained network would go here. Noise only shrinks the centres and widens
/// the clusters.
fn score(batch: &[f64], level: Level, scores: &mut [f64]) -> Result<(), TargetError> {
    let variance = (SD * level.signal).powi(2) + level.noise.powi(2);
    for (x, score) in batch.chunks(2).zip(scores.chunks_mut(2)) {
        let pulls = CENTRES.map(|centre| [0, 1].map(|axis| level.signal * centre[axis] - x[axis]));
        let logs = pulls.map(|[dx, dy]| -0.5 * (dx * dx + dy * dy) / variance);
        let highest = logs.into_iter().fold(f64::MIN, f64::max);
        let shares = [0, 1, 2, 3].map(|k| WEIGHTS[k] * (logs[k] - highest).exp());
        for (axis, score) in score.iter_mut().enumerate() {
            let pull: f64 = shares
                .iter()
                .zip(pulls)
                .map(|(share, pull)| share * pull[axis])
                .sum();
            *score = pull / (variance * shares.iter().sum::<f64>());
        }
    }
    Ok(())
}

/// The share of the samples in each quadrant.
fn weights() -> Result<[f64; 4], TargetError> {
    let mut counts = [0; 4];
    for row in Generator::ddpm().generate(ROWS, 2, 1, score)?.rows() {
        counts[usize::from(row[0] > 0.0) + 2 * usize::from(row[1] > 0.0)] += 1;
    }
    Ok(counts.map(|count| f64::from(count) / ROWS as f64))
}

fn main() -> Result<(), TargetError> {
    println!("Weights {:.3?}; exact {WEIGHTS:?}", weights()?);
    Ok(())
}

#[test]
fn it_recovers_the_weights() {
    for (found, exact) in weights().unwrap().into_iter().zip(WEIGHTS) {
        assert!(
            (found - exact).abs() < 4.0 * (exact * (1.0 - exact) / ROWS as f64).sqrt(),
            "{found}"
        );
    }
}
