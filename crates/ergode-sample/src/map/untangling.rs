//! What follows the linear map: sparse links, then warps, then a re-centring.
//! Together they take w to x.

use bytemuck::cast_slice_mut;
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::{Forest, Recentring, Warp};
use crate::math::lanes::Lanes;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Untangling {
    pub forest: Option<Forest>,
    pub warps: Vec<Warp>,
    pub recentring: Option<Recentring>,
}

impl Untangling {
    pub fn is_empty(&self) -> bool {
        self.forest.is_none() && self.warps.is_empty() && self.recentring.is_none()
    }

    #[inline(always)]
    pub fn place(&mut self, simd: impl Simd, point: &mut [Lanes]) {
        if let Some(forest) = &self.forest {
            forest.apply(cast_slice_mut(point), false);
        }
        for warp in &mut self.warps {
            let value = &mut cast_slice_mut::<_, f64>(point)[warp.coordinate];
            *value = warp.place(*value);
        }
        if let Some(recentring) = &mut self.recentring {
            recentring.place(simd, point);
        }
    }

    #[inline(always)]
    pub fn unplace(&mut self, simd: impl Simd, point: &mut [Lanes]) {
        if let Some(recentring) = &mut self.recentring {
            recentring.unplace(simd, point);
        }
        for warp in &mut self.warps {
            let value = &mut cast_slice_mut::<_, f64>(point)[warp.coordinate];
            *value = warp.unplace(*value);
        }
        for forest in self.forest.iter() {
            forest.solve(cast_slice_mut(point), false);
        }
    }

    /// Turns the gradient at the latest point into one with respect to w, and
    /// returns the log Jacobian.
    #[inline(always)]
    pub fn pull(&self, simd: impl Simd, gradient: &mut [Lanes]) -> f64 {
        let mut log_jacobian = match &self.recentring {
            Some(recentring) => recentring.pull(simd, gradient),
            None => 0.0,
        };
        for warp in &self.warps {
            let slope = &mut cast_slice_mut::<_, f64>(gradient)[warp.coordinate];
            *slope = warp.pull(*slope);
            log_jacobian += warp.log_jacobian();
        }
        if let Some(forest) = &self.forest {
            forest.apply(cast_slice_mut(gradient), true);
        }
        log_jacobian
    }

    pub fn unpull(&self, gradient: &mut [Lanes]) {
        for forest in self.forest.iter() {
            forest.solve(cast_slice_mut(gradient), true);
        }
        for warp in &self.warps {
            let slope = &mut cast_slice_mut::<_, f64>(gradient)[warp.coordinate];
            *slope = warp.unpull(*slope);
        }
        for recentring in self.recentring.iter() {
            recentring.unpull(gradient);
        }
    }

    /// Roughly how many nanoseconds it adds to a step.
    pub fn cost(&self, dimension: usize) -> f64 {
        let hyperparameters = |recentring: &Recentring| {
            200.0 + dimension as f64 * (2.0 + 0.5 * recentring.counts().0 as f64)
        };
        self.recentring.as_ref().map_or(0.0, hyperparameters)
            + 25.0 * self.warps.len() as f64
            + self
                .forest
                .as_ref()
                .map_or(0.0, |forest| 3.0 * forest.0.len() as f64)
    }
}

/// Each layer's gradient and Jacobian are checked by differences, and its
/// inverses by a round trip.
#[test]
fn the_layers_are_consistent() {
    use super::{Centring, Child, Link};
    use crate::math::lanes::padded;

    let child = |rate| Child {
        outer: vec![0.0, 0.4, 1.0],
        inner: vec![0.0, -0.7, 0.3],
        centring: Centring {
            parent: 0,
            rate,
            share: 0.6,
        },
    };
    let children = [
        Child::default(),
        Child::default(),
        child(-2.0),
        child(2.0),
        child(1.0),
    ];
    let mut layers = Untangling {
        forest: Some(Forest(vec![
            Link {
                child: 2,
                parent: 0,
                slope: 0.5,
            },
            Link {
                child: 3,
                parent: 2,
                slope: -0.8,
            },
        ])),
        warps: vec![Warp::new(0, 0.2, 0.7, 0.8), Warp::new(3, -1.0, -2.0, 0.4)],
        recentring: Some(Recentring::new(&[(0, 0.1), (1, -0.3)], &children)),
    };
    // A log density of weights · x, in w: its value, its gradient, and x.
    let weights = padded(&[0.3, -1.1, 0.8, 0.5, -0.2]);
    let w = [-0.9, 0.4, 1.3, -0.6, 0.7];
    let mut at = |moved: usize, by: f64| {
        let mut point = padded(&w);
        let mut gradient = weights.clone();
        point[0].0[moved] += by;
        layers.place(pulp::Scalar, &mut point);
        let log_jacobian = layers.pull(pulp::Scalar, &mut gradient);
        (
            crate::math::vector::dot(&point[0].0, &weights[0].0) + log_jacobian,
            log_jacobian,
            gradient,
            point,
        )
    };
    let mut jacobian = faer::Mat::<f64>::zeros(5, 5);
    for i in 0..5 {
        let ahead = at(i, 1e-6);
        let behind = at(i, -1e-6);
        assert!(((ahead.0 - behind.0) / 2e-6 - at(i, 0.0).2[0].0[i]).abs() < 1e-7);
        for row in 0..5 {
            jacobian[(row, i)] = (ahead.3[0].0[row] - behind.3[0].0[row]) / 2e-6;
        }
    }
    let (_, log_jacobian, mut gradient, mut point) = at(0, 0.0);
    assert!((jacobian.determinant().ln() - log_jacobian).abs() < 1e-7);
    layers.unplace(pulp::Scalar, &mut point);
    layers.unpull(&mut gradient);
    assert!((0..5).all(|i| (point[0].0[i] - w[i]).abs()
        + (gradient[0].0[i] - weights[0].0[i]).abs()
        < 1e-12));
}
