//! A triangular matrix, laid out for products with blocks.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use crate::math::lanes::{Arithmetic, LANES, Lanes};

/// The columns of a square piece of a matrix.
type Tile = [Lanes; LANES];

/// A lower triangular matrix and its transpose, each as its nonzero tiles in
/// the order that a product reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Triangular {
    blocks: usize,
    lower: Vec<Tile>,
    upper: Vec<Tile>,
}

impl Triangular {
    /// `entry(row, column)` is asked only for the lower triangle.
    pub fn new(dimension: usize, entry: impl Fn(usize, usize) -> f64) -> Triangular {
        use std::array::from_fn;
        let entry = |row, column| {
            if column <= row && row < dimension {
                entry(row, column)
            } else {
                0.0
            }
        };
        let blocks = dimension.div_ceil(LANES);
        let mut lower = Vec::new();
        let mut upper = Vec::new();
        for i in 0..blocks {
            let rows = i * LANES;
            let starts = (0..dimension).step_by(LANES);
            for columns in starts {
                if columns <= rows {
                    lower.push(from_fn(|c| {
                        Lanes(from_fn(|r| entry(rows + r, columns + c)))
                    }));
                }
                if columns >= rows {
                    upper.push(from_fn(|c| {
                        Lanes(from_fn(|r| entry(columns + c, rows + r)))
                    }));
                }
            }
        }
        Triangular {
            blocks,
            lower,
            upper,
        }
    }

    /// Lanes `i` of A z, given the blocks of z.
    #[inline(always)]
    pub fn times<'a>(
        &self,
        simd: impl Simd,
        i: usize,
        z: impl Iterator<Item = &'a Lanes>,
    ) -> Lanes {
        product(simd, &self.lower[i * (i + 1) / 2..][..=i], z)
    }

    /// Lanes `i` of Aᵀ g.
    #[inline(always)]
    pub fn transpose_times(&self, simd: impl Simd, i: usize, g: &[Lanes]) -> Lanes {
        product(simd, self.upper_row(i), g[i..].iter())
    }

    #[inline(always)]
    fn upper_row(&self, i: usize) -> &[Tile] {
        &self.upper[i * (2 * self.blocks + 1 - i) / 2..][..self.blocks - i]
    }

    pub fn diagonal(&self, index: usize) -> f64 {
        self.upper_row(index / LANES)[0][index % LANES].0[index % LANES]
    }

    pub fn solve(&self, vector: &mut [f64]) {
        for row in 0..vector.len() {
            // A row of the matrix is a column of its transpose.
            let j = row / LANES;
            let lane = row % LANES;
            let entries = (0..=j).flat_map(|i| self.upper_row(i)[j - i][lane].0);
            let known: f64 = vector[..row]
                .iter()
                .zip(entries)
                .map(|(value, entry)| value * entry)
                .sum();
            vector[row] = (vector[row] - known) / self.diagonal(row);
        }
    }

    pub fn solve_transposed(&self, vector: &mut [f64]) {
        for column in (0..vector.len()).rev() {
            let j = column / LANES;
            let lane = column % LANES;
            let solved = vector[column] / self.diagonal(column);
            vector[column] = solved;
            for (i, above) in vector[..column].chunks_mut(LANES).enumerate() {
                let entries = self.upper_row(i)[j - i][lane].0;
                for (value, entry) in above.iter_mut().zip(entries) {
                    *value -= entry * solved;
                }
            }
        }
    }
}

#[inline(always)]
fn product<'a>(simd: impl Simd, tiles: &[Tile], vector: impl Iterator<Item = &'a Lanes>) -> Lanes {
    // Four sums, so that each multiply-add need not wait for the last.
    let mut sums = [Lanes::ZERO; 4];
    for (tile, block) in tiles.iter().zip(vector) {
        for lane in 0..LANES {
            sums[lane % 4] = simd.mul_add(tile[lane], simd.splat(block.0[lane]), sums[lane % 4]);
        }
    }
    simd.add(simd.add(sums[0], sums[1]), simd.add(sums[2], sums[3]))
}

#[test]
fn tiled_products_match_their_definition() {
    let entry = |row: usize, column: usize| {
        if column <= row {
            (2 + row + 2 * column) as f64
        } else {
            0.0
        }
    };
    for dimension in [1, 7, 8, 9, 20] {
        let matrix = Triangular::new(dimension, entry);
        let vector: Vec<f64> = (0..dimension).map(|i| i as f64 - 3.0).collect();
        let blocks = crate::math::lanes::padded(&vector);
        let mut product = Vec::new();
        let mut transposed = Vec::new();
        for i in 0..dimension {
            let expected: f64 = (0..dimension).map(|j| entry(i, j) * vector[j]).sum();
            assert_eq!(
                matrix.times(pulp::Scalar, i / LANES, blocks.iter()).0[i % LANES],
                expected
            );
            product.push(expected);
            transposed.push((0..dimension).map(|j| entry(j, i) * vector[j]).sum());
            assert_eq!(
                matrix.transpose_times(pulp::Scalar, i / LANES, &blocks).0[i % LANES],
                transposed[i]
            );
        }
        matrix.solve_transposed(&mut transposed);
        matrix.solve(&mut product);
        assert_eq!([transposed, product], [vector.clone(), vector]);
    }
}
