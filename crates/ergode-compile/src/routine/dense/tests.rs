use rand::prelude::*;

use super::Dense;
use crate::routine::{Backward, Routine};

/// On both sides of every size at which the method changes.
const SIZES: [usize; 9] = [0, 1, 2, 3, 9, 20, 21, 33, 50];

fn random(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn matrix(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..rows * cols)
        .map(|index| entry(index / cols, index % cols))
        .collect()
}

fn product(a: &[f64], b: &[f64], [rows, inner, cols]: [usize; 3]) -> Vec<f64> {
    matrix(rows, cols, |i, j| {
        (0..inner).map(|k| a[i * inner + k] * b[k * cols + j]).sum()
    })
}

fn symmetric(n: usize, diagonal: f64, seed: u64) -> Vec<f64> {
    let entries = random(n * n, seed);
    matrix(n, n, |i, j| {
        entries[i.max(j) * n + i.min(j)] + if i == j { diagonal } else { 0.0 }
    })
}

fn with_upper(square: &[f64], n: usize, upper: f64) -> Vec<f64> {
    matrix(n, n, |i, j| if j > i { upper } else { square[i * n + j] })
}

/// The output and the scratch space, which both start as rubbish.
fn forward(dense: Dense, inputs: &[&[f64]]) -> Result<(Vec<f64>, Vec<f64>), String> {
    let mut output = vec![f64::NAN; dense.outputs()];
    let mut scratch = vec![f64::NAN; dense.scratch()];
    dense
        .forward(inputs, &mut output, &mut scratch)
        .map(|()| (output, scratch))
        .map_err(|fault| fault.message)
}

fn adjoint(dense: Dense, inputs: &[&[f64]], seed: &[f64], input: usize) -> Vec<f64> {
    let (output, mut scratch) = forward(dense, inputs).unwrap();
    let mut adjoint = vec![1.0; inputs[input].len()];
    dense.backward(
        Backward {
            inputs,
            output: &output,
            output_adjoint: seed,
            scratch: &mut scratch,
        },
        input,
        &mut adjoint,
    );
    adjoint.iter().map(|sum| sum - 1.0).collect()
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64, dense: Dense) {
    assert_eq!(got.len(), want.len());
    for (got, want) in got.iter().zip(want) {
        assert!(
            (got - want).abs() <= tolerance * want.abs().max(1.0),
            "{dense:?}: {got} is not {want}"
        );
    }
}

/// Compares each adjoint with a central difference along a random direction.
#[track_caller]
fn assert_adjoints(dense: Dense, inputs: &[&[f64]]) {
    const STEP: f64 = 1e-6;
    let seed = random(dense.outputs(), 7);
    for input in 0..inputs.len() {
        let direction = match dense {
            Dense::EigenSym { n } => symmetric(n, 0.0, 8),
            _ => random(inputs[input].len(), 8),
        };
        let [ahead, behind] = [STEP, -STEP].map(|step| {
            let moved: Vec<f64> = inputs[input]
                .iter()
                .zip(&direction)
                .map(|(x, d)| x + step * d)
                .collect();
            let mut inputs = inputs.to_vec();
            inputs[input] = &moved;
            super::dot(&forward(dense, &inputs).unwrap().0, &seed)
        });
        let slope = super::dot(&adjoint(dense, inputs, &seed, input), &direction);
        assert_close(&[slope], &[(ahead - behind) / (2.0 * STEP)], 1e-5, dense);
    }
}

#[test]
fn products() {
    let sizes = [0, 1, 3, 8, 37];
    let grid = sizes.iter().flat_map(|&rows| {
        sizes
            .iter()
            .flat_map(move |&inner| sizes.map(|cols| [rows, inner, cols]))
    });
    for shape @ [rows, inner, cols] in grid.chain([[1169, 34, 1], [19, 601, 1], [1, 1169, 5]]) {
        let dense = Dense::Matmul { rows, inner, cols };
        let a = random(rows * inner, 1);
        let b = random(inner * cols, 2);
        assert_close(
            &forward(dense, &[&a, &b]).unwrap().0,
            &product(&a, &b, shape),
            1e-12,
            dense,
        );
        assert_adjoints(dense, &[&a, &b]);
    }
}

#[test]
fn cholesky_factors() {
    for n in SIZES {
        let dense = Dense::Cholesky { n };
        let a = symmetric(n, n as f64 + 1.0, 1);
        let lower = forward(dense, &[&with_upper(&a, n, f64::NAN)]).unwrap().0;
        assert_eq!(lower, with_upper(&lower, n, 0.0));
        assert_close(
            &product(&lower, &matrix(n, n, |i, j| lower[j * n + i]), [n; 3]),
            &a,
            1e-13,
            dense,
        );
        assert_adjoints(dense, &[&a]);
    }
}

#[test]
fn cholesky_rejects_what_is_not_positive_definite() {
    for n in [2, 50] {
        for (index, bad) in [
            (0, 0.0),
            (n * n - 1, -1.0),
            (n, 1e3),
            (n, f64::NAN),
            (0, f64::INFINITY),
        ] {
            let mut a = symmetric(n, n as f64 + 1.0, 1);
            a[index] = bad;
            assert_eq!(
                forward(Dense::Cholesky { n }, &[&a]).unwrap_err(),
                "the matrix is not positive definite"
            );
        }
    }
}

#[test]
fn solves() {
    for (n, cols) in SIZES
        .into_iter()
        .flat_map(|n| [0, 1, 5].map(|cols| (n, cols)))
    {
        let dominant = symmetric(n, n as f64 + 1.0, 1);
        let b = random(n * cols, 2);
        let dense = Dense::SolveLower { n, cols };
        let x = forward(dense, &[&with_upper(&dominant, n, f64::NAN), &b])
            .unwrap()
            .0;
        assert_close(
            &product(&with_upper(&dominant, n, 0.0), &x, [n, n, cols]),
            &b,
            1e-13,
            dense,
        );
        assert_adjoints(dense, &[&dominant, &b]);

        // With its rows rotated, the matrix needs pivoting.
        let dense = Dense::Solve { n, cols };
        let a = matrix(n, n, |i, j| dominant[(i + 1) % n * n + j]);
        assert_close(
            &product(&a, &forward(dense, &[&a, &b]).unwrap().0, [n, n, cols]),
            &b,
            1e-13,
            dense,
        );
        assert_adjoints(dense, &[&a, &b]);
    }
}

#[test]
fn eigenvectors() {
    for n in SIZES {
        let dense = Dense::EigenSym { n };
        let kernel =
            |scale: f64| matrix(n, n, |i, j| (-scale * (i.abs_diff(j) as f64).powi(2)).exp());
        let cases = [
            symmetric(n, 0.0, 1),
            kernel(1e-3),
            kernel(30.0),
            kernel(0.0),
            vec![0.0; n * n],
        ];
        for (a, scale) in cases
            .iter()
            .flat_map(|a| [1.0, 1e200, 1e-200].map(|scale| (a, scale)))
        {
            let scaled = matrix(n, n, |i, j| {
                if j > i {
                    f64::NAN
                } else {
                    scale * a[i * n + j]
                }
            });
            let output = forward(dense, &[&scaled]).unwrap().0;
            let (values, vectors) = output.split_at(n);
            assert!(values.is_sorted());
            let stretched = matrix(n, n, |i, j| vectors[i * n + j] * (values[j] / scale));
            assert_close(&product(a, vectors, [n; 3]), &stretched, 1e-12, dense);
            let gram = product(&matrix(n, n, |i, j| vectors[j * n + i]), vectors, [n; 3]);
            assert_close(&gram, &matrix(n, n, |i, j| f64::from(i == j)), 1e-13, dense);
        }
        assert_adjoints(dense, &[&cases[0]]);
    }
    assert!(forward(Dense::EigenSym { n: 1 }, &[&[f64::NAN]]).is_err());
}

#[test]
fn repeated_eigenvalues_have_a_finite_adjoint() {
    let identity = [1.0, 0.0, 0.0, 1.0];
    assert_eq!(
        adjoint(
            Dense::EigenSym { n: 2 },
            &[&identity],
            &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0],
            0
        ),
        identity
    );
}
