//! The map that undoes a hierarchy: each *child* coordinate gets a location and
//! a scale from a few *hyperparameters*.
//!
//! Take θ ~ normal(μ, τ), with normal data. Given the hyperparameters, θ's
//! precision is the data's plus 1/τ², and its mean moves from μ to the data's
//! as their share of that precision grows. The raw (θ - μ)/τ has a like form.
//! So
//!
//! > x = outer + pull × inner + factor × w
//!
//! where outer and inner are linear in the hyperparameters, and pull and factor
//! follow one hyperparameter, the child's *parent*, along a [`Centring`]. That
//! makes w a standard normal whichever way the model was written: non-centred
//! in the neck of the funnel and centred in its mouth, where a fixed partial
//! centring (Gorinova, Moore and Hoffman 2020) has to compromise.
//! Hyperparameters stay as they are, so the map is triangular.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;
use serde::{Deserialize, Serialize};

use crate::math::lanes::{Arithmetic, LANES, Lanes, padded};

/// A precision of (1 - share) + share × exp(rate × h), where h is the parent
/// less its mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Centring {
    /// Which of the hyperparameters.
    pub parent: usize,
    pub rate: f64,
    pub share: f64,
}

/// A centring in each lane.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Centrings {
    half_rate: Lanes,
    share: Lanes,
    /// 1 or 0.
    is_raw: Lanes,
}

/// Centrings at one value of their parents, with the derivatives of the pull
/// and of the factor's log.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Recentred {
    pub factor: Lanes,
    pub pull: Lanes,
    power: Lanes,
    drift: Lanes,
}

impl Centring {
    /// Whether it is that of a raw effect, whose data hold it tighter as the
    /// log of its scale grows.
    pub fn is_raw(&self) -> bool {
        self.rate > 1.0
    }

    /// The square root of the exponential, which is all that the share needs of
    /// the parent.
    #[inline(always)]
    pub fn root(&self, parent: f64) -> f64 {
        (0.5 * self.rate * parent).exp()
    }
}

impl Centrings {
    pub fn new(centrings: impl Iterator<Item = Centring>) -> Centrings {
        let mut all = Centrings::default();
        for (lane, centring) in centrings.take(LANES).enumerate() {
            all.half_rate.0[lane] = 0.5 * centring.rate;
            all.share.0[lane] = centring.share;
            all.is_raw.0[lane] = centring.is_raw().into();
        }
        all
    }

    #[inline(always)]
    pub fn at(&self, simd: impl Simd, roots: Lanes) -> Recentred {
        let one = simd.splat(1.0);
        let weight = simd.mul(self.share, simd.mul(roots, roots));
        let variance = simd.div(one, simd.add(simd.sub(one, self.share), weight));
        let power = simd.sub(
            Lanes::ZERO,
            simd.mul(simd.mul(self.half_rate, weight), variance),
        );
        let pull = simd.mul(
            simd.mul_add(self.is_raw, roots, simd.sub(one, self.is_raw)),
            variance,
        );
        let rise = simd.mul_add(self.is_raw, self.half_rate, simd.add(power, power));
        Recentred {
            factor: simd.sqrt(variance),
            pull,
            power,
            drift: simd.mul(pull, rise),
        }
    }
}

/// How one coordinate depends on the hyperparameters. The default leaves it
/// alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Child {
    /// Each is empty, or a slope for each hyperparameter and then a constant.
    pub outer: Vec<f64>,
    pub inner: Vec<f64>,
    pub centring: Centring,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recentring {
    hyperparameters: Vec<Hyperparameter>,
    constants: Vec<[Lanes; 2]>,
    centrings: Vec<Centrings>,
    families: Vec<Children>,
    /// At the latest point: each coordinate's centring, and how fast x moves
    /// with its parent.
    recentred: Vec<Recentred>,
    motions: Vec<Lanes>,
}

/// The children that have one parent and one rate.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Children {
    /// Their distinct centrings, each with how many have it.
    centrings: Vec<(Centring, f64)>,
    /// 1 for each of them.
    members: Vec<Lanes>,
    /// At the latest point.
    root: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Hyperparameter {
    coordinate: usize,
    mean: f64,
    /// Outer and inner.
    slopes: Vec<[Lanes; 2]>,
    /// At the latest point, less its mean.
    value: f64,
}

impl Recentring {
    /// Takes the coordinate and mean of each hyperparameter, and a child for
    /// every coordinate.
    pub fn new(hyperparameters: &[(usize, f64)], children: &[Child]) -> Recentring {
        let column =
            |entry: &dyn Fn(&Child) -> f64| padded(&children.iter().map(entry).collect::<Vec<_>>());
        let terms = |j: usize| {
            let term = |terms: &[f64]| terms.get(j).copied().unwrap_or(0.0);
            let outer = column(&|child| term(&child.outer));
            let inner = column(&|child| term(&child.inner));
            outer
                .into_iter()
                .zip(inner)
                .map(<[Lanes; 2]>::from)
                .collect::<Vec<_>>()
        };
        let hyperparameter = |(j, &(coordinate, mean)): (usize, &(usize, f64))| Hyperparameter {
            coordinate,
            mean,
            slopes: terms(j),
            value: 0.0,
        };
        let mut families: Vec<Children> = Vec::new();
        for centring in children
            .iter()
            .map(|child| child.centring)
            .filter(|centring| centring.share > 0.0)
        {
            let is_kin = |other: Centring| {
                (other.parent, other.rate) == (centring.parent, centring.rate) && other.share > 0.0
            };
            match families
                .iter_mut()
                .find(|family| is_kin(family.centrings[0].0))
            {
                Some(family) => match family
                    .centrings
                    .iter_mut()
                    .find(|(same, _)| *same == centring)
                {
                    Some((_, count)) => *count += 1.0,
                    None => family.centrings.push((centring, 1.0)),
                },
                None => {
                    let members = column(&|child| is_kin(child.centring).into());
                    families.push(Children {
                        centrings: vec![(centring, 1.0)],
                        members,
                        root: 1.0,
                    });
                }
            }
        }
        let centrings: Vec<_> = children
            .chunks(LANES)
            .map(|block| Centrings::new(block.iter().map(|child| child.centring)))
            .collect();
        Recentring {
            hyperparameters: hyperparameters
                .iter()
                .enumerate()
                .map(hyperparameter)
                .collect(),
            constants: terms(hyperparameters.len()),
            families,
            recentred: vec![Recentred::default(); centrings.len()],
            motions: vec![Lanes::ZERO; centrings.len()],
            centrings,
        }
    }

    /// Their coordinates.
    pub fn hyperparameters(&self) -> Vec<usize> {
        self.hyperparameters
            .iter()
            .map(|hyperparameter| hyperparameter.coordinate)
            .collect()
    }

    /// How many hyperparameters there are, and how many children have a scale
    /// that varies.
    pub fn counts(&self) -> (usize, usize) {
        let centrings = self.families.iter().flat_map(|family| &family.centrings);
        (
            self.hyperparameters.len(),
            centrings.map(|&(_, count)| count as usize).sum(),
        )
    }

    /// Turns w into x.
    #[inline(always)]
    pub fn place(&mut self, simd: impl Simd, point: &mut [Lanes]) {
        self.read_hyperparameters(simd, point);
        for (i, point) in point.iter_mut().enumerate() {
            let (location, drift) = self.location(simd, i);
            let offset = simd.mul(self.recentred[i].factor, *point);
            self.motions[i] = simd.mul_add(self.recentred[i].power, offset, drift);
            *point = simd.add(location, offset);
        }
    }

    /// Turns x into w.
    #[inline(always)]
    pub fn unplace(&mut self, simd: impl Simd, point: &mut [Lanes]) {
        self.read_hyperparameters(simd, point);
        for (i, point) in point.iter_mut().enumerate() {
            let (location, drift) = self.location(simd, i);
            *point = simd.sub(*point, location);
            self.motions[i] = simd.mul_add(self.recentred[i].power, *point, drift);
        }
        self.unscale(simd, point);
    }

    /// Turns the gradient at the latest point into one with respect to w, and
    /// returns the log Jacobian.
    #[inline(always)]
    pub fn pull(&self, simd: impl Simd, gradient: &mut [Lanes]) -> f64 {
        self.pass_to_hyperparameters(simd, gradient, 1.0);
        for (gradient, recentred) in gradient.iter_mut().zip(&self.recentred) {
            *gradient = simd.mul(recentred.factor, *gradient);
        }
        let of = |Children {
                      centrings, root, ..
                  }: &Children| {
            centrings
                .iter()
                .map(|(centring, count)| {
                    count * (1.0 - centring.share + centring.share * root * root).ln()
                })
                .sum::<f64>()
        };
        -0.5 * self.families.iter().map(of).sum::<f64>()
    }

    /// Undoes [`Recentring::pull`].
    pub fn unpull(&self, gradient: &mut [Lanes]) {
        self.unscale(pulp::Scalar, gradient);
        self.pass_to_hyperparameters(pulp::Scalar, gradient, -1.0);
    }

    #[inline(always)]
    fn read_hyperparameters(&mut self, simd: impl Simd, point: &[Lanes]) {
        for hyperparameter in &mut self.hyperparameters {
            hyperparameter.value =
                cast_slice::<_, f64>(point)[hyperparameter.coordinate] - hyperparameter.mean;
        }
        for Children {
            centrings, root, ..
        } in &mut self.families
        {
            *root = centrings[0]
                .0
                .root(self.hyperparameters[centrings[0].0.parent].value);
        }
        for (i, (recentred, centrings)) in
            self.recentred.iter_mut().zip(&self.centrings).enumerate()
        {
            let mut roots = Lanes::ZERO;
            for family in &self.families {
                roots = simd.mul_add(family.members[i], simd.splat(family.root), roots);
            }
            *recentred = centrings.at(simd, roots);
        }
    }

    /// That of one block, and how fast the pull moves it with the parent.
    #[inline(always)]
    fn location(&self, simd: impl Simd, block: usize) -> (Lanes, Lanes) {
        let [mut outer, mut inner] = self.constants[block];
        for hyperparameter in &self.hyperparameters {
            let value = simd.splat(hyperparameter.value);
            let slopes = &hyperparameter.slopes[block];
            outer = simd.mul_add(value, slopes[0], outer);
            inner = simd.mul_add(value, slopes[1], inner);
        }
        (
            simd.mul_add(self.recentred[block].pull, inner, outer),
            simd.mul(self.recentred[block].drift, inner),
        )
    }

    /// No hyperparameter depends on another, so the order doesn't matter.
    #[inline(always)]
    fn pass_to_hyperparameters(&self, simd: impl Simd, gradient: &mut [Lanes], sign: f64) {
        for hyperparameter in &self.hyperparameters {
            let mut sum = Lanes::ZERO;
            for (i, (&gradient, &[outer, inner])) in
                gradient.iter().zip(&hyperparameter.slopes).enumerate()
            {
                sum = simd.mul_add(
                    gradient,
                    simd.mul_add(self.recentred[i].pull, inner, outer),
                    sum,
                );
            }
            cast_slice_mut::<_, f64>(gradient)[hyperparameter.coordinate] += sign * simd.sum(sum);
        }
        for family in &self.families {
            let mut sum = Lanes::ZERO;
            for (i, (&gradient, &members)) in gradient.iter().zip(&family.members).enumerate() {
                sum = simd.mul_add(
                    members,
                    simd.mul_add(gradient, self.motions[i], self.recentred[i].power),
                    sum,
                );
            }
            let parent = self.hyperparameters[family.centrings[0].0.parent].coordinate;
            cast_slice_mut::<_, f64>(gradient)[parent] += sign * simd.sum(sum);
        }
    }

    #[inline(always)]
    fn unscale(&self, simd: impl Simd, vector: &mut [Lanes]) {
        for (block, recentred) in vector.iter_mut().zip(&self.recentred) {
            *block = simd.div(*block, recentred.factor);
        }
    }
}
