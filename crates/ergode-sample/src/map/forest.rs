//! A sparse triangular map, in which each coordinate leans on at most one
//! other.
//!
//! That is exact for pairs, such as a group's intercept and slope, and for
//! chains, such as a random walk.

use serde::{Deserialize, Serialize};

/// Each link follows those of its parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Forest(pub Vec<Link>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub child: usize,
    pub parent: usize,
    pub slope: f64,
}

impl Forest {
    /// Multiplies by the matrix, or by its transpose.
    #[inline(always)]
    pub fn apply(&self, vector: &mut [f64], transposed: bool) {
        if transposed {
            for link in self.0.iter().rev() {
                vector[link.parent] += link.slope * vector[link.child];
            }
        } else {
            for link in self.0.iter() {
                vector[link.child] += link.slope * vector[link.parent];
            }
        }
    }

    /// Undoes [`Forest::apply`].
    pub fn solve(&self, vector: &mut [f64], transposed: bool) {
        if transposed {
            for link in self.0.iter() {
                vector[link.parent] -= link.slope * vector[link.child];
            }
        } else {
            for link in self.0.iter().rev() {
                vector[link.child] -= link.slope * vector[link.parent];
            }
        }
    }
}
