//! Parting the components of a mixture at the start of warm-up.
//!
//! Fitted to random labels, components differ only by chance, and so give
//! nearly random labels back. With many rows a chain can sit on that saddle for
//! longer than any warm-up. But the faint differences between the rows'
//! probabilities do follow the data, so labels drawn with those magnified start
//! the components apart.

/// The standard deviation that the differences in log probability are raised
/// to.
const CONTRAST: f64 = 2.0;

/// Magnifies what sets the rows of a table of probabilities apart, if that is
/// faint. What they share stays as it is.
pub(super) fn heighten(weights: &[f64], columns: usize) -> Option<Vec<f64>> {
    let (mut logs, rows): (Vec<f64>, _) = (
        weights.iter().map(|weight| weight.ln()).collect(),
        weights.len() / columns,
    );
    let mut shared = vec![0.0; columns];
    for row in logs.chunks_mut(columns) {
        let mean = row.iter().sum::<f64>() / columns as f64;
        for (log, shared) in row.iter_mut().zip(&mut shared) {
            *log -= mean;
            *shared += *log / rows as f64;
        }
    }
    let pairs = || logs.iter().zip(shared.iter().cycle());
    let spread = (pairs()
        .map(|(log, shared)| (log - shared).powi(2))
        .sum::<f64>()
        / logs.len() as f64)
        .sqrt();
    // Less than this is rounding error, and an impossible value makes it NaN.
    let magnify = |(log, shared): (&f64, &f64)| (shared + (log - shared) * CONTRAST / spread).exp();
    (1e-12..CONTRAST)
        .contains(&spread)
        .then(|| pairs().map(magnify).collect())
}
