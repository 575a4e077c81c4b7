//! The weights under which several models' predictions together do best (Yao,
//! Vehtari, Simpson and Gelman 2018).

/// Each model has the log predictive density of every observation.
///
/// The log score is concave in the weights. Each step moves weight from the model
/// with the least slope to that with the greatest, as far as helps.
pub fn stacking_weights(models: &[&[f64]]) -> Vec<f64> {
    const MOST_STEPS: usize = 500;
    const HALVINGS: usize = 30;
    let count = models[0].len();
    let best = |index: usize| models.iter().map(|it| it[index]).fold(f64::MIN, f64::max);
    let shifts = Vec::from_iter((0..count).map(best));
    let scaled = |logs: &&[f64]| {
        Vec::from_iter(
            logs.iter()
                .zip(&shifts)
                .map(|(log, shift)| (log - shift).exp()),
        )
    };
    let densities = Vec::from_iter(models.iter().map(scaled));
    let mut weights = vec![(models.len() as f64).recip(); models.len()];
    for _ in 0..MOST_STEPS {
        let mixed = |index: usize| {
            densities
                .iter()
                .zip(&weights)
                .map(|(own, weight)| weight * own[index])
                .sum()
        };
        let mixture: Vec<f64> = (0..count).map(mixed).collect();
        let slope = |own: &Vec<f64>| own.iter().zip(&mixture).map(|(own, all)| own / all).sum();
        let slopes: Vec<f64> = densities.iter().map(slope).collect();
        let by_slope = |a: &usize, b: &usize| slopes[*a].total_cmp(&slopes[*b]);
        let to = (0..models.len())
            .max_by(by_slope)
            .expect("there is a model");
        let from = (0..models.len())
            .filter(|&it| weights[it] > 0.0)
            .min_by(by_slope)
            .expect("they sum to 1");
        let gain = slopes[to] - slopes[from];
        if gain.is_nan() || gain < 1e-6 * count as f64 {
            break;
        }
        let still_helps = |moved: f64| {
            let gaps = densities[to]
                .iter()
                .zip(&densities[from])
                .map(|(to, from)| to - from);
            gaps.zip(&mixture)
                .map(|(gap, all)| gap / (all + moved * gap).max(0.0))
                .sum::<f64>()
                > 0.0
        };
        let mut range = [0.0, weights[from]];
        for _ in 0..HALVINGS {
            let middle = 0.5 * (range[0] + range[1]);
            range[usize::from(!still_helps(middle))] = middle;
        }
        weights[from] -= range[1];
        weights[to] += range[1];
    }
    weights
}
