//! Finds where to freeze the quadratics.
//!
//! Each round makes them afresh, takes Newton's step in each block, and moves the
//! block's hyperparameters uphill with its `z` held. Once the steps are whole,
//! the quadratics are averaged over the normal that the round before gave, and
//! heights are means over a pair of draws from it. That leads to the normal
//! closest to the posterior (Opper and Archambeau 2009). The mode would be a poor
//! place: it overfits wherever each latent value has few data.

use std::sync::Arc;

use super::basis::CONSTANT;
use super::conditional::{Conditional, Shared, dot};
use super::net::Parameters;
use super::peaks::{Climber, LEAST_GAIN, Objective};
use super::precision::Precision;
use super::structure::{Expansion, Structure};
use super::walls::Walls;
use super::{Approximation, Block, BlockCosts};
use crate::evaluate::{Compiled, Evaluator};
use crate::resources::interrupt;
use crate::scalar::Draw;

const MOST_ROUNDS: usize = 20;
const SWEEPS_IN_A_ROUND: usize = 3;

/// Newton's step has arrived once its square, in standard deviations, is under
/// 1 and this much for each coordinate. The hyperparameters have once none moves
/// by that many of its own.
const ARRIVED: f64 = 0.003;
const SETTLED: f64 = 1.0;
const MOST_HALVINGS: usize = 12;

/// The standard deviations of the forms are found from so many draws.
const AVERAGING_DRAWS: usize = 24;

pub struct Fitting {
    structure: Structure,
    density: LogDensity,
    point: Vec<f64>,
    parts: Vec<Part>,
    is_concave: bool,
    /// Standard normal numbers, the same in every run. They are 0 until the
    /// rounds average.
    noise: Vec<f64>,
}

/// A block while it is being fitted.
struct Part {
    parameters: Parameters,
    members: Vec<u32>,
    precision: Precision,
    /// The coordinates of the hyperparameters that it depends on.
    moved: Vec<usize>,
    climber: Climber,
    other_peaks: Vec<Climber>,
}

/// How far a round has moved a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Far,
    /// No further than a draw lies from the centre.
    Near,
    Arrived,
}

struct LogDensity {
    evaluator: Evaluator,
    gradient: Vec<f64>,
    gradients: u64,
}

/// A block given the others, as a function of its hyperparameters.
struct Marginal<'a> {
    shared: Shared<'a>,
    conditional: Conditional,
    moved: &'a [usize],
    density: &'a mut LogDensity,
    /// Whether it is one of several. Its quadratic then knows nothing of where
    /// the others are now, and a step of Newton's makes up for that.
    has_others: bool,
    noise: &'a [f64],
    /// The latest that it placed.
    point: Vec<f64>,
}

impl Fitting {
    /// Cuts the field into blocks, by its quadratics about `start`.
    pub fn new(
        mut structure: Structure,
        compiled: Arc<Compiled>,
        start: &[f64],
    ) -> Option<Fitting> {
        let expansion = structure.expand(start, &[])?;
        let atoms = &structure.atoms;
        let mut parts = Vec::new();
        let mut unmoved = structure.held;
        let blocks = structure.blocks(&expansion);
        for (number, &parameters) in blocks.iter().enumerate() {
            let members = structure.coordinates(parameters);
            let assembly = structure.assemble(&expansion, &members)?;
            let precision = Precision::new(assembly, &members, atoms, None)?;
            let mut read = precision
                .atoms()
                .fold(0, |all, it| all | atoms.parameters(it));
            unmoved &= !read;
            if number + 1 == blocks.len() {
                read |= unmoved;
            }
            let moved = Vec::from_iter(
                structure
                    .coordinates(read)
                    .into_iter()
                    .map(|it| it as usize),
            );
            parts.push(Part {
                parameters,
                members,
                precision,
                climber: Climber::new(moved.len()),
                moved,
                other_peaks: Vec::new(),
            });
        }
        Some(Fitting {
            structure,
            density: LogDensity {
                evaluator: Evaluator::new(compiled, true),
                gradient: vec![0.0; start.len()],
                gradients: 0,
            },
            point: start.to_vec(),
            parts,
            is_concave: false,
            noise: vec![0.0; start.len()],
        })
    }

    fn costs(&self) -> Vec<BlockCosts> {
        let atoms = &self.structure.atoms;
        let costs = |part: &Part| BlockCosts {
            hyperparameters: part.moved.len(),
            len: part.members.len(),
            factor: atoms.cost() + part.precision.factor_cost(),
            solve: atoms.pivot_cost() + part.precision.solve_cost(),
            is_quadratic: self.structure.is_quadratic(),
        };
        self.parts.iter().map(costs).collect()
    }

    /// `None` if its blocks are not `worth` it, or the density has no peak to be
    /// found.
    pub fn finish_if(mut self, worth: &dyn Fn(&[BlockCosts]) -> bool) -> Option<Approximation> {
        worth(&self.costs()).then_some(())?;
        self.climb()?;
        let mut has_moved = false;
        for number in 0..self.parts.len() {
            has_moved |= self.scout(number)?;
        }
        if has_moved {
            self.climb()?;
        }
        let mut peaks = Vec::new();
        for number in 0..self.parts.len() {
            let part = &self.parts[number];
            let climbers = [&[part.climber.clone()][..], &part.other_peaks].concat();
            let mut marginal = self.marginal(number)?;
            let peak = |mut climber: Climber| {
                let objective: Objective = &mut |at| marginal.height(at);
                climber.start_at(climber.point.clone(), objective);
                climber.peak(objective)
            };
            peaks.push(climbers.into_iter().map(peak).collect::<Option<Vec<_>>>()?);
        }

        let costs = self.costs();
        let block = |((part, peaks), costs): ((Part, _), _)| Block {
            parameters: part.parameters,
            hyperparameters: part.moved,
            peaks,
            costs,
            precision: part.precision,
        };
        let mut atoms = self.structure.atoms;
        atoms.forget_places();
        Some(Approximation {
            blocks: self
                .parts
                .into_iter()
                .zip(peaks)
                .zip(costs)
                .map(block)
                .collect(),
            atoms,
            walls: Walls::default(),
            centre: self.point,
            is_concave: self.is_concave,
            gradient_evaluations: self.density.gradients,
        })
    }

    /// `None` if it never comes near.
    fn climb(&mut self) -> Option<()> {
        let mut averages = false;
        for _ in 0..MOST_ROUNDS {
            interrupt::check();
            let deviations = if averages {
                self.deviations()?
            } else {
                Vec::new()
            };
            let expansion = self.structure.expand(&self.point, &deviations)?;
            self.is_concave = expansion.quadratic.is_concave;
            self.refresh(&expansion)?;
            drop(expansion);

            let mut progress = Progress::Arrived;
            for number in 0..self.parts.len() {
                progress = progress.min(self.improve(number)?);
            }
            match progress {
                Progress::Arrived if averages => break,
                Progress::Near | Progress::Arrived if !averages => {
                    averages = true;
                    self.noise = normals().take(self.point.len()).collect();
                }
                _ => {}
            }
        }
        averages.then_some(())
    }

    /// Moves a block, and then its hyperparameters.
    fn improve(&mut self, number: usize) -> Option<Progress> {
        let mut climber = self.parts[number].climber.clone();
        let before = climber.clone();
        let mut marginal = self.marginal(number)?;
        let len = marginal.shared.precision.len() as f64;
        let (square, is_whole) = marginal.newton_step();
        if is_whole {
            let own = marginal
                .moved
                .iter()
                .map(|&at| marginal.point[at])
                .collect();
            let objective: Objective = &mut |at| marginal.height(at);
            climber.start_at(own, objective);
            for _ in 0..SWEEPS_IN_A_ROUND {
                if climber.sweep(objective) < LEAST_GAIN {
                    break;
                }
            }
            marginal.settle(&climber.point);
        }
        let progress = if square < 1.0 + ARRIVED * len && climber.distance(&before) < SETTLED {
            Progress::Arrived
        } else if square < len {
            Progress::Near
        } else {
            Progress::Far
        };
        self.point = marginal.point;
        self.parts[number].climber = climber;
        Some(progress)
    }

    fn refresh(&mut self, expansion: &Expansion) -> Option<()> {
        let structure = &self.structure;
        let refresh = |part: Part| {
            let assembly = structure.assemble(expansion, &part.members)?;
            let earlier = Some(part.precision);
            let precision = Precision::new(assembly, &part.members, &structure.atoms, earlier)?;
            Some(Part { precision, ..part })
        };
        let parts = std::mem::take(&mut self.parts).into_iter();
        self.parts = parts.map(refresh).collect::<Option<_>>()?;
        Some(())
    }

    /// Looks for other peaks of a block's hyperparameters. Returns whether it
    /// has moved to a higher one.
    fn scout(&mut self, number: usize) -> Option<bool> {
        let mut own = self.parts[number].climber.clone();
        let mut marginal = self.marginal(number)?;
        let start = marginal
            .moved
            .iter()
            .map(|&at| marginal.point[at])
            .collect();
        let objective: Objective = &mut |at| marginal.height(at);
        own.start_at(start, objective);
        let mut others = own.scout(objective);
        let highest = others
            .iter_mut()
            .max_by(|a, b| a.height.total_cmp(&b.height));
        let higher = highest.filter(|other| other.height > own.height);
        let has_moved = higher.is_some();
        if let Some(higher) = higher {
            std::mem::swap(&mut own, higher);
            marginal.settle(&own.point);
            self.point = marginal.point;
        }
        self.parts[number].climber = own;
        self.parts[number].other_peaks = others;
        Some(has_moved)
    }

    /// The standard deviation of each form.
    fn deviations(&self) -> Option<Vec<f64>> {
        let Structure {
            predictors, atoms, ..
        } = &self.structure;
        let mut values = self.point.clone();
        self.structure.net.evaluate(&mut values);
        let mut variances = vec![0.0; predictors.forms.len()];
        let mut stream = normals();
        for Part { precision, .. } in &self.parts {
            let shared = Shared { atoms, precision };
            let mut conditional = Conditional::new(shared);
            conditional.enter(shared, &self.point).then_some(())?;
            let mut centre = self.point.clone();
            conditional.place_sparse(shared, &vec![0.0; precision.len()], &mut centre);
            let mut draw = centre.clone();
            for _ in 0..AVERAGING_DRAWS {
                let z = Vec::from_iter(stream.by_ref().take(precision.len()));
                conditional.place_sparse(shared, &z, &mut draw);
                let change = |row: &super::basis::Row| {
                    let entries = row.iter().filter(|entry| entry.0 != CONSTANT);
                    let change = |at: u32| draw[at as usize] - centre[at as usize];
                    entries
                        .map(|&(at, it)| it.value(&values) * change(at))
                        .sum()
                };
                let changes: Vec<f64> = predictors.effects.iter().map(change).collect();
                for (form, variance) in (0..).zip(&mut variances) {
                    let entries = predictors.forms.get(form).iter();
                    let change: f64 = entries.map(|&(it, c)| c * changes[it as usize]).sum();
                    *variance += change * change / AVERAGING_DRAWS as f64;
                }
            }
        }
        Some(variances.into_iter().map(f64::sqrt).collect())
    }

    fn marginal(&mut self, number: usize) -> Option<Marginal<'_>> {
        let Part {
            precision, moved, ..
        } = &self.parts[number];
        let shared = Shared {
            atoms: &self.structure.atoms,
            precision,
        };
        let mut conditional = Conditional::new(shared);
        conditional.enter(shared, &self.point).then_some(Marginal {
            shared,
            conditional,
            moved,
            density: &mut self.density,
            has_others: self.parts.len() > 1,
            noise: &self.noise,
            point: self.point.clone(),
        })
    }
}

/// Standard normal numbers, the same in every run.
pub fn normals() -> impl Iterator<Item = f64> {
    (0_u64..).map(|stream| Draw::Normal.sample(stream as f64, 0.0, 0.0))
}

impl LogDensity {
    /// A fault only rejects the point. If it matters, a chain will meet it.
    fn at(&mut self, point: &[f64]) -> f64 {
        self.gradients += 1;
        let value = self
            .evaluator
            .log_density_gradient(point, &mut self.gradient);
        value
            .ok()
            .filter(|it| it.is_finite())
            .unwrap_or(f64::NEG_INFINITY)
    }
}

impl Marginal<'_> {
    /// The joint log density of `z` and the hyperparameters.
    fn joint(&mut self, z: &[f64]) -> f64 {
        self.conditional.place(self.shared, z, &mut self.point);
        let log_jacobian = self.conditional.log_jacobian();
        (self.density.at(&self.point) + log_jacobian).max(f64::NEG_INFINITY)
    }

    /// The mean of that over a pair of draws about `z`.
    fn mean_about(&mut self, z: &[f64]) -> f64 {
        let ends = [1.0, -1.0].map(|sign| {
            let draw = z.iter().zip(self.noise).map(|(z, noise)| z + sign * noise);
            self.joint(&Vec::from_iter(draw))
        });
        0.5 * (ends[0] + ends[1])
    }

    /// Takes these values of the hyperparameters, and finds the block's centre.
    fn follow(&mut self, hyperparameters: &[f64]) -> Option<Vec<f64>> {
        for (&at, &value) in self.moved.iter().zip(hyperparameters) {
            self.conditional.given[at] = value;
        }
        self.conditional.update(self.shared).then_some(())?;
        let mut centre = vec![0.0; self.shared.precision.len()];
        if self.has_others && self.joint(&centre).is_finite() {
            let gradient = &mut self.density.gradient;
            self.conditional.pull(self.shared, gradient, &mut centre);
        }
        Some(centre)
    }

    /// About the log of the hyperparameters' marginal density.
    fn height(&mut self, hyperparameters: &[f64]) -> f64 {
        let centre = self.follow(hyperparameters);
        centre.map_or(f64::NEG_INFINITY, |centre| self.mean_about(&centre))
    }

    /// Moves the point to the block's centre for these hyperparameters.
    fn settle(&mut self, hyperparameters: &[f64]) {
        if let Some(centre) = self.follow(hyperparameters) {
            self.conditional
                .place(self.shared, &centre, &mut self.point);
        }
    }

    /// Moves the point towards the centre, as far as that is not clearly
    /// downhill. Returns the square of the distance, and whether it got there.
    fn newton_step(&mut self) -> (f64, bool) {
        let mut from = vec![0.0; self.shared.precision.len()];
        self.conditional.standardise(self.shared, &mut from);
        let centre = self.follow(&[]).unwrap_or_else(|| from.clone());
        let step = Vec::from_iter(centre.iter().zip(&from).map(|(to, from)| to - from));
        let square = dot(&step, &step);
        let level = self.mean_about(&from) - 1.0 - ARRIVED * from.len() as f64;
        let mut share = 1.0;
        for _ in 0..MOST_HALVINGS {
            let z = Vec::from_iter(
                from.iter()
                    .zip(&step)
                    .map(|(from, step)| from + share * step),
            );
            if self.mean_about(&z) > level {
                self.conditional.place(self.shared, &z, &mut self.point);
                return (square, share == 1.0);
            }
            share *= 0.5;
        }
        self.conditional.place(self.shared, &from, &mut self.point);
        (0.0, false)
    }
}
