//! Tests of the formats, the diagnostics and the verdict, through the public
//! interface.

mod diagnostics;
mod files;
mod parquet;
mod report;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

fn empty_folder(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("draws")
        .join(name);
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    path
}

/// A stationary series of standard normals with this correlation between
/// neighbours.
fn series(seed: u64, length: usize, correlation: f64) -> Vec<f64> {
    let mut noise = StandardNormal.sample_iter(SmallRng::seed_from_u64(seed));
    let innovation = (1.0 - correlation * correlation).sqrt();
    let first: Option<f64> = noise.next();
    std::iter::successors(first, |last| {
        Some(correlation * last + innovation * noise.next()?)
    })
    .take(length)
    .collect()
}
