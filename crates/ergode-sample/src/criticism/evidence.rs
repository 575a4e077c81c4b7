//! The integral of a density, by a bridge from its draws to maps that are fitted
//! to them as warm-up would fit them.
//!
//! A map that has seen a draw flatters it (Overstall and Forster 2010). So each
//! half of the draws is bridged to the maps of the other half.

use rand::Rng;

use super::{Control, LogRatio, bridge};
use crate::adapt::fit::Fitter;
use crate::error::Error;
use crate::map::Transport;
use crate::math::logs::{log_total, pick};
use crate::math::moments::Moments;
use crate::math::random::Random;
use crate::settings::Metric;

/// The most draws that the maps are fitted to, and the fewest for one map.
const MOST_FITTED: usize = 1000;
const FEWEST_FITTED: usize = 25;

/// The nanoseconds that one candidate map may take to fit.
const BUDGET: f64 = 3e8;

/// Above this variance, a mixture of maps is tried, with so many parts.
const GOOD_VARIANCE: f64 = 0.03 * 0.03;
const PARTS: [usize; 4] = [1, 2, 4, 8];

/// The log of the integral of a density. Each call of `density` makes one thread's
/// function of a point, which also fills in the gradient if it is given room.
pub fn log_integral<F>(
    points: &[Vec<f64>],
    density: impl Fn() -> F + Sync,
    control: &Control,
) -> Result<LogRatio, Error>
where
    F: FnMut(&[f64], &mut [f64]) -> f64,
{
    let dimension = points[0].len();
    let draws = control.map(points.len(), &density, |density, index| {
        let mut values = [&points[index][..], &points[index]].concat();
        let log_density = density(&points[index], &mut values[dimension..]);
        Draw {
            values,
            log_density,
        }
    })?;
    let (first, second) = draws.split_at(draws.len() / 2);
    let halves = [[first, second], [second, first]];
    let mut best = LogRatio {
        estimate: f64::NAN,
        variance: f64::INFINITY,
    };
    for parts in PARTS {
        let both = control.map(2, &density, |density, half| {
            let [fitted, bridged] = halves[half];
            let mut random = Random::new(control.key(parts, half), 0);
            Proposal::fit(fitted, parts, &mut random).bridge(bridged, density, &mut random, control)
        })?;
        let mean = LogRatio {
            estimate: 0.5 * (both[0].estimate + both[1].estimate),
            variance: 0.25 * (both[0].variance + both[1].variance),
        };
        // A gain that chance could give would make the error too small.
        if mean.variance < 0.5 * best.variance || parts == 1 {
            best = mean;
        }
        if best.variance < GOOD_VARIANCE || !is_clustered(&draws) {
            break;
        }
    }
    Ok(best)
}

struct Draw {
    /// The point, and then the gradient.
    values: Vec<f64>,
    log_density: f64,
}

impl Draw {
    fn point(&self) -> &[f64] {
        &self.values[..self.values.len() / 2]
    }
}

/// Whether there are enough draws for each of several maps to be any good.
fn is_clustered(draws: &[Draw]) -> bool {
    draws[0].point().len() * 20 < draws.len()
}

/// Each map with the log of its weight.
struct Proposal(Vec<(Transport, f64)>);

impl Proposal {
    fn fit(draws: &[Draw], parts: usize, random: &mut Random) -> Proposal {
        let usable = draws
            .iter()
            .filter(|draw| draw.values.iter().all(|it| it.is_finite()));
        let fitted = Vec::from_iter(usable.step_by(draws.len().div_ceil(MOST_FITTED)));
        let mut clusters = clusters(&fitted, parts, random);
        clusters.retain(|cluster| cluster.len() >= FEWEST_FITTED);
        let total: usize = clusters.iter().map(Vec::len).sum();
        let part = |cluster: Vec<&Draw>| {
            (
                transport(&cluster),
                (cluster.len() as f64 / total as f64).ln(),
            )
        };
        Proposal(clusters.into_iter().map(part).collect())
    }

    fn log_density(&mut self, point: &[f64]) -> f64 {
        let part = |(transport, log_weight): &mut (Transport, f64)| match transport
            .unplace(point)
            .log_weight(0.0)
        {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            negated => *log_weight - negated,
        };
        log_total(self.0.iter_mut().map(part))
    }

    fn bridge(
        mut self,
        draws: &[Draw],
        density: &mut impl FnMut(&[f64], &mut [f64]) -> f64,
        random: &mut Random,
        control: &Control,
    ) -> LogRatio {
        if self.0.is_empty() {
            return LogRatio {
                estimate: f64::NAN,
                variance: f64::INFINITY,
            };
        }
        let at_draws = Vec::from_iter(
            draws
                .iter()
                .map(|it| it.log_density - self.log_density(it.point())),
        );
        let mut propose = || {
            let part = pick(self.0.iter().map(|it| it.1), random);
            let image = self.0[part].0.draw(random);
            let log_density = density(&image.point, &mut []);
            match self.0.len() {
                1 => image.log_weight(log_density),
                _ => (log_density - self.log_density(&image.point)).max(f64::NEG_INFINITY),
            }
        };
        let turns = draws.iter().take_while(|_| control.go_on().is_ok());
        let mut at_proposals = Vec::from_iter(turns.map(|_| propose()));
        at_proposals.resize(draws.len(), f64::NEG_INFINITY);
        bridge(&at_draws, &at_proposals)
    }
}

fn transport(draws: &[&Draw]) -> Transport {
    let fitter = Fitter {
        metric: Metric::Auto,
        // Only the quality of a map matters here, and not what it adds to a step.
        gradient_cost: BUDGET,
        has_gradient: true,
        automatic: true,
        hyperparameters: Vec::new(),
    };
    let values = Vec::from_iter(draws.iter().map(|draw| &draw.values[..]));
    let mut scales = vec![1.0; draws[0].point().len()];
    let mut map = fitter
        .choose(&values, values.len() * 3 / 4, BUDGET, &mut scales)
        .map;
    map.centre = None;
    Transport::new(map, draws.iter().map(|draw| draw.point()))
}

/// By k-means, from centres that are far apart. Each coordinate is measured in its
/// width within a mode, which its gradients show, so that modes stand apart.
fn clusters<'a>(draws: &[&'a Draw], count: usize, random: &mut Random) -> Vec<Vec<&'a Draw>> {
    const ROUNDS: usize = 10;
    if count == 1 || draws.is_empty() {
        return vec![draws.to_vec()];
    }
    let dimension = draws[0].point().len();
    let moments = |draws: &[&Draw]| {
        let mut moments = Moments::new(2 * dimension);
        draws.iter().for_each(|draw| moments.push(&draw.values));
        moments
    };
    let slopes = moments(draws).deviations().split_off(dimension);
    let nearest = |draw: &Draw, centres: &[Vec<f64>]| {
        let distance = |centre: &Vec<f64>| {
            let gaps = draw.point().iter().zip(centre).zip(&slopes);
            gaps.map(|((x, centre), slope)| ((x - centre) * slope).powi(2))
                .sum::<f64>()
        };
        let distances = centres.iter().map(distance).enumerate();
        distances
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there is a centre")
    };
    let mut centres = vec![draws[random.random_range(0..draws.len())].point().to_vec()];
    while centres.len() < count {
        let logs = Vec::from_iter(draws.iter().map(|draw| nearest(draw, &centres).1.ln()));
        let total = log_total(logs.iter().copied());
        centres.push(
            draws[pick(logs.iter().map(|log| log - total), random)]
                .point()
                .to_vec(),
        );
    }
    let mut clusters = Vec::new();
    for _ in 0..ROUNDS {
        clusters = vec![Vec::new(); centres.len()];
        for &draw in draws {
            clusters[nearest(draw, &centres).0].push(draw);
        }
        clusters.retain(|cluster| !cluster.is_empty());
        centres = clusters
            .iter()
            .map(|cluster| moments(cluster).means)
            .collect();
    }
    clusters
}
