//! The multivariate Student distribution, as a proposal.

use faer::{ColMut, Mat, MatRef, Side};
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};
use serde::{Deserialize, Serialize};

/// That of `centre` + `factor` u, for a standard Student u.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Student {
    pub centre: Vec<f64>,
    /// A lower triangle, row by row.
    pub factor: Vec<f64>,
    pub freedom: f64,
}

impl Student {
    /// More freedom in more dimensions keeps its radius about as widely spread
    /// beside a normal's.
    pub fn standard(d: usize) -> Student {
        let identity = (0..d * d).map(|entry| f64::from(entry % (d + 1) == 0));
        Student {
            centre: vec![0.0; d],
            factor: identity.collect(),
            freedom: 4.0 + 0.5 * d as f64,
        }
    }

    /// Takes the mean and covariance of the leading coordinates of `points`, if
    /// they span the space.
    pub fn fit(&mut self, points: &[Vec<f64>]) {
        let n = points.len();
        let d = self.centre.len();
        if n <= 2 * d {
            return;
        }
        let centre: Vec<f64> = (0..d)
            .map(|i| points.iter().map(|point| point[i]).sum::<f64>() / n as f64)
            .collect();
        let centred = Mat::from_fn(n, d, |row, i| {
            (points[row][i] - centre[i]) / (n as f64).sqrt()
        });
        self.take(centre, (centred.transpose() * &centred).as_ref());
    }

    /// Takes a centre and the square of a factor. Returns whether it could.
    pub fn take(&mut self, centre: Vec<f64>, square: MatRef<f64>) -> bool {
        let d = centre.len();
        let Ok(root) = square.llt(Side::Lower) else {
            return false;
        };
        self.centre = centre;
        self.factor = (0..d * d).map(|at| root.L()[(at / d, at % d)]).collect();
        true
    }

    pub fn factor(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.factor, self.centre.len(), self.centre.len())
    }

    pub fn whiten(&self, point: &[f64]) -> Vec<f64> {
        let mut whitened: Vec<f64> = point.iter().zip(&self.centre).map(|(x, c)| x - c).collect();
        let column = ColMut::from_slice_mut(&mut whitened);
        self.factor()
            .solve_lower_triangular_in_place(column.as_mat_mut());
        whitened
    }

    pub fn locate(&self, whitened: &[f64]) -> Vec<f64> {
        let shift = |i| {
            (0..=i)
                .map(|j| self.factor[i * whitened.len() + j] * whitened[j])
                .sum::<f64>()
        };
        (0..whitened.len())
            .map(|i| self.centre[i] + shift(i))
            .collect()
    }

    /// A whitened draw.
    pub fn draw(&self, random: &mut impl Rng) -> Vec<f64> {
        let reach = (self.freedom / chi_squared(self.freedom, random)).sqrt();
        let draw = |_| reach * random.sample::<f64, _>(StandardNormal);
        self.centre.iter().map(draw).collect()
    }

    /// Turns a whitened point through an angle, towards a fresh draw. That is
    /// reversible with respect to the distribution.
    pub fn turn(&self, whitened: &[f64], angle: f64, random: &mut impl Rng) -> Vec<f64> {
        let (sine, cosine) = angle.sin_cos();
        // The Student is a normal of random scale, which is drawn given the
        // point.
        let shares = chi_squared(self.freedom + whitened.len() as f64, random);
        let reach = sine * (self.spread(whitened) / shares).sqrt();
        let turned = |u: &f64| cosine * u + reach * random.sample::<f64, _>(StandardNormal);
        whitened.iter().map(turned).collect()
    }

    /// Up to a constant that depends on the factor and the freedom.
    pub fn log_density(&self, whitened: &[f64]) -> f64 {
        -0.5 * (self.freedom + whitened.len() as f64) * self.spread(whitened).ln()
    }

    /// That of the factor.
    pub fn log_determinant(&self) -> f64 {
        let diagonal = self.factor.iter().step_by(self.centre.len() + 1);
        diagonal.map(|entry| entry.ln()).sum()
    }

    fn spread(&self, whitened: &[f64]) -> f64 {
        self.freedom + whitened.iter().map(|u| u * u).sum::<f64>()
    }
}

fn chi_squared(freedom: f64, random: &mut impl Rng) -> f64 {
    random.sample(ChiSquared::new(freedom).expect("freedom is positive"))
}
