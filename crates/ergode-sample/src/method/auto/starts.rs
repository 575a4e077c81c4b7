//! Where scouts set out from.

use rand::Rng;
use rand::seq::SliceRandom;

use super::frame::Frame;
use super::region::Extent;
use crate::error::Error;
use crate::math::random::Random;
use crate::optimize::Place;

/// A way to choose a starting point.
#[derive(Clone, Copy)]
enum StartRule {
    /// Uniform in a box of this half width about the origin.
    Box(f64),
    /// The known mode with a few coordinates from such a box. In many
    /// dimensions, often only a few are in doubt.
    Few(f64),
    /// All coordinates near one value from such a box, as effects that are
    /// alike may shift together.
    Level(f64),
    /// A box that is wide enough to hold the known mode, and so its mirror
    /// image.
    Across,
    /// The known mode with a random share of its signs changed.
    Mirrored,
    /// The known mode with its coordinates in a random order.
    Shuffled,
    /// A draw from the prior, which knows the parameters' units. Without one, the
    /// usual box.
    Prior,
}

use crate::settings::policy::starts::{NEAR, NEAR_DEVIATIONS, PLATEAU, RETREATS, STAGE, WALL};
use StartRule::{Across, Few, Level, Mirrored, Prior, Shuffled};

/// Scouts take these in turn. Their number is odd, so that each chain of a
/// group comes to them all.
const RECIPES: [StartRule; 17] = [
    StartRule::Box(2.0),
    Mirrored,
    StartRule::Box(0.1),
    Across,
    StartRule::Box(4.0),
    Few(4.0),
    Level(10.0),
    StartRule::Box(30.0),
    Prior,
    Mirrored,
    Few(100.0),
    Prior,
    Shuffled,
    StartRule::Box(8.0),
    StartRule::Box(1000.0),
    Level(40.0),
    Across,
];

/// The start of scout number `number`, if one with a finite density is found.
/// `known` is the best mode so far.
pub(super) fn start(
    number: usize,
    known: &Extent,
    frame: &mut Frame,
    random: &mut Random,
) -> Result<Option<Place>, Error> {
    let rule = RECIPES[number % RECIPES.len()];
    let before = RECIPES.iter().cycle().take(number);
    let draw = || {
        frame
            .probe
            .target
            .prior_start(before.filter(|it| it.takes_prior(known)).count())
    };
    let from_prior = rule.takes_prior(known).then(draw).flatten();
    let from_prior = from_prior.filter(|point| point.len() == known.means.len());
    let goal = from_prior.unwrap_or_else(|| rule.point(known, random));
    let stretch = |i: usize| {
        (goal[i] - known.means[i]).abs() / (NEAR + NEAR_DEVIATIONS * known.deviations[i])
    };
    let is_usual = goal.iter().all(|x| x.abs() <= NEAR / 2.0);
    let stages = if is_usual {
        0
    } else {
        (0..goal.len())
            .map(stretch)
            .fold(1.0, f64::max)
            .log(STAGE)
            .ceil() as i32
    };
    let has_work_limit = frame.probe.has_work_limit();
    let mut reach = |stages_left: i32| {
        let part = |(x, mean): (&f64, &f64)| mean + (x - mean) / STAGE.powi(stages_left);
        let point: Vec<f64> = goal.iter().zip(&known.means).map(part).collect();
        let whitened = frame.transport.unplace(&point).whitened;
        frame.place(whitened)
    };
    let mut reached = reach(stages)?;
    if !reached.value.is_finite() {
        let retreats = (1..=RETREATS).map(|retreat| reach(stages + retreat));
        return retreats
            .into_iter()
            .find(|place| place.as_ref().map_or(true, |it| it.value.is_finite()))
            .transpose();
    }
    let top = if stages > 0 {
        reach(i32::MAX)?.value
    } else {
        0.0
    };
    for stages_left in (0..stages).rev() {
        let next = reach(stages_left)?;
        let [fall, next_fall] =
            [&reached, &next].map(|place| (top - place.value).abs() + goal.len() as f64);
        // A climb down an exponential wall gains a unit a step, and finds
        // nothing there.
        if next_fall > WALL * fall {
            break;
        }
        reached = next;
        // Far out on a plateau, such as where a rate is vast, a function may
        // never return.
        if next_fall < PLATEAU * fall && !has_work_limit {
            break;
        }
    }
    Ok(Some(reached))
}

impl StartRule {
    /// Whether a draw from the prior takes its place, if there is one. Where the
    /// known mode is far outside a box, the box is in the wrong units.
    fn takes_prior(self, known: &Extent) -> bool {
        match self {
            Prior => true,
            StartRule::Box(radius) | Level(radius) => {
                known.means.iter().any(|mean| mean.abs() > radius + NEAR)
            }
            _ => false,
        }
    }

    fn point(
        self,
        Extent {
            means, deviations, ..
        }: &Extent,
        random: &mut Random,
    ) -> Vec<f64> {
        let dimension = means.len();
        let mut within = |radius: f64| radius * random.random_range(-1.0..1.0);
        let mut point: Vec<f64> = match self {
            StartRule::Box(radius) => (0..dimension).map(|_| within(radius)).collect(),
            Prior => (0..dimension).map(|_| within(2.0)).collect(),
            Level(radius) => {
                let level = within(radius);
                (0..dimension).map(|_| level + within(0.5)).collect()
            }
            Across => (0..dimension)
                .map(|i| within(2.0 * means[i].abs() + 8.0 * deviations[i]))
                .collect(),
            Few(_) | Mirrored | Shuffled => (0..dimension)
                .map(|i| means[i] + within(2.0 * deviations[i]))
                .collect(),
        };
        match self {
            Few(radius) => {
                for _ in 0..dimension.isqrt() {
                    point[random.random_range(0..dimension)] =
                        radius * random.random_range(-1.0..1.0);
                }
            }
            Mirrored => {
                let share = random.random_range(0.5..1.2);
                for x in point.iter_mut().filter(|_| random.random::<f64>() < share) {
                    *x = -*x;
                }
            }
            Shuffled => point.shuffle(random),
            StartRule::Box(_) | Level(_) | Across | Prior => {}
        }
        point
    }
}
