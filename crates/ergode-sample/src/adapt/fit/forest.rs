//! Finds the strongest links between coordinates, and fits a [`Forest`] to
//! them.

use super::sample::{Columns, Sample};
use crate::map::{Forest, Link};
use crate::math::vector::{add_scaled, centre, products, squares};

/// Correlations are found for this many coordinates at a time, which bounds the
/// memory.
const BAND: usize = 256;

/// How many links each coordinate proposes.
const PROPOSALS: usize = 2;

pub(super) fn fit(sample: &Sample) -> Option<Forest> {
    let mut points = sample.points.clone();
    let mut gradients = sample.gradients.clone();
    for column in points.columns_mut().chain(gradients.columns_mut()) {
        _ = centre(column);
    }
    let mut links = span(sample.dimension(), strongest(&gradients));
    // A parent's gradient has the pull of its children taken out before its own
    // slope is fitted.
    for link in links.iter_mut().rev() {
        let x = points.column(link.child);
        let g = gradients.column(link.child).to_vec();
        let parent = points.column(link.parent);
        let norm = squares(parent);
        let a = products([x, parent], [0.0; 2]) / norm;
        let b = products([&g, parent], [0.0; 2]) / norm;
        let slope = a + b * ((squares(x) - a * a * norm) / (squares(&g) - b * b * norm)).sqrt();
        link.slope = if slope.is_finite() { slope } else { 0.0 };
        add_scaled(gradients.column_mut(link.parent), &g, link.slope);
    }
    (!links.is_empty()).then_some(Forest(links))
}

/// Pairs whose gradients are correlated beyond chance, the strongest first.
/// That is a partial correlation of the coordinates, so a chain's distant
/// members don't show.
fn strongest(gradients: &Columns) -> Vec<(f64, usize, usize)> {
    let norms: Vec<f64> = gradients
        .columns()
        .map(|column| squares(column).sqrt().recip())
        .collect();
    let (n, d) = gradients.shape();
    let gradients = gradients.matrix();
    let chance = (2.0 * (d as f64).ln() + 4.0) / n as f64;
    let mut pairs = Vec::new();
    for start in (0..d).step_by(BAND) {
        let products = gradients.transpose() * gradients.subcols(start, BAND.min(d - start));
        for (column, i) in (start..d).take(BAND).enumerate() {
            let pair =
                |(j, product): (usize, &f64)| ((product * norms[i] * norms[j]).powi(2), i, j);
            let all = products.col_as_slice(column).iter().enumerate().map(pair);
            let mut own: Vec<_> = all
                .filter(|&(strength, _, j)| strength > chance && j != i)
                .collect();
            own.sort_by(|a, b| b.0.total_cmp(&a.0));
            pairs.extend(own.into_iter().take(PROPOSALS));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

/// Keeps the pairs that close no cycle (Kruskal 1956), and points each away
/// from a root.
fn span(dimension: usize, pairs: Vec<(f64, usize, usize)>) -> Vec<Link> {
    let mut leaders = (0..dimension).collect::<Vec<_>>();
    let mut neighbours = vec![Vec::new(); dimension];
    for (_, i, j) in pairs {
        let [a, b] = [i, j].map(|mut member| {
            while leaders[member] != member {
                let parent = leaders[member];
                leaders[member] = leaders[parent];
                member = parent;
            }
            member
        });
        if a != b {
            leaders[a] = b;
            neighbours[i].push(j);
            neighbours[j].push(i);
        }
    }
    let mut links = Vec::new();
    let mut pending: Vec<_> = (0..dimension)
        .filter(|&i| leaders[i] == i)
        .map(|root| (root, root))
        .collect();
    while let Some((parent, above)) = pending.pop() {
        for &child in neighbours[parent].iter().filter(|&&child| child != above) {
            links.push(Link {
                child,
                parent,
                slope: 0.0,
            });
            pending.push((child, parent));
        }
    }
    links
}
