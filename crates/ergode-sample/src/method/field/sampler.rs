//! A chain that moves in a field's coordinates, and its warm-up.

use serde::{Deserialize, Serialize};

use super::block::{BlockMoves, Position};
use super::frame::Frame;
use super::mixing::{Mixing, correlation};
use super::scouts::find_other_peak;
use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::policy::field::*;
use crate::settings::{POOL, Settings};
use crate::target::Field;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FieldSampler {
    pub position: Position,
    blocks: Vec<BlockMoves>,
    /// `None` once it is over.
    warmup: Option<Rounds>,
    /// How many sweeps of the blocks make an iteration, and how many of this one
    /// have been made.
    repeats: u32,
    swept: u32,
    /// The nanoseconds of a gradient.
    gradient_cost: f64,
    /// What the latest iteration has come to.
    pub latest: Transition,
    description: String,
    random: Random,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rounds {
    /// How many there have been, and how many iterations are left in this one.
    count: usize,
    left: u64,
    /// Fewer chains need longer ones.
    stretch: f64,
    mixing: Mixing,
    /// The sweeps in an iteration that the round before asked for.
    needed_before: u32,
}

impl FieldSampler {
    /// Chain number `index`, at a draw from the field's approximation. `None` if
    /// the field won't serve, which `visited`, a point that the chain reached
    /// without it, helps to show.
    pub fn new(
        settings: &Settings,
        index: usize,
        visited: &[f64],
        probe: &mut Probe,
        field: &mut dyn Field,
        mut random: Random,
    ) -> Result<Option<FieldSampler>, Error> {
        let plan = field.plan();
        let chains = (settings.chains - index / POOL * POOL).clamp(1, POOL);
        let scouts = SCOUTS.div_ceil(chains);
        let scout = |probe: &mut Probe| {
            let mut frame = Frame::new(probe, field, plan.blocks.len());
            find_other_peak(&plan, visited, scouts, &mut frame, &mut random)
        };
        // With no hyperparameters there is no funnel to be rid of, and the general
        // method's search for modes is the more thorough.
        let is_fixed = plan.blocks.iter().all(|it| it.hyperparameters.is_empty());
        // Only a normal field, which has one peak, is given walls.
        let has_walls = plan.blocks.iter().any(|it| it.has_walls);
        if (is_fixed && !plan.is_concave) || (!has_walls && probe.aside(scout)?) {
            return Ok(None);
        }

        let settings = Settings {
            warmup: None,
            ..settings.clone()
        };
        let gradient_cost = probe.cost();
        let mut position = Position {
            log_density: probe.height(&plan.centre)?,
            point: plan.centre,
        };
        let mut frame = Frame::new(probe, field, plan.blocks.len());
        let mut blocks = Vec::new();
        for (number, block) in plan.blocks.iter().enumerate() {
            let mut moves = BlockMoves::new(&settings, number, block, gradient_cost, &mut random)?;
            moves.start(index, visited, &mut position, &mut frame, &mut random)?;
            blocks.push(moves);
        }
        let stretch = (4.0 / chains as f64).max(1.0).sqrt();
        let sampler = FieldSampler {
            warmup: Some(Rounds::new(0, stretch, &position.point)),
            position,
            blocks,
            repeats: 1,
            swept: 0,
            gradient_cost,
            latest: Transition::default(),
            description: plan.description,
            random,
        };
        Ok(Some(sampler).filter(|it| it.position.log_density.is_finite()))
    }

    /// Makes one sweep.
    pub fn advance(&mut self, probe: &mut Probe, field: &mut dyn Field) -> Result<Event, Error> {
        let mut frame = Frame::new(probe, field, self.blocks.len());
        let is_tuning = self.warmup.is_some();
        if self.swept == 0 {
            self.latest = Transition::default();
        }
        for block in &mut self.blocks {
            let turn = block.turn(&mut self.position, &mut frame, is_tuning, &mut self.random)?;
            self.latest = turn.after(&self.latest);
        }
        self.latest.log_density = self.position.log_density;
        self.swept = (self.swept + 1) % self.repeats;
        if self.swept > 0 {
            return Ok(Event::Pending);
        }
        let Some(rounds) = &mut self.warmup else {
            return Ok(Event::Draw(self.latest));
        };
        rounds.left -= 1;
        rounds.mixing.push(&self.position.point);
        Ok(Event::Warmup)
    }

    pub fn is_waiting(&self) -> bool {
        let has_ended_round = self.warmup.as_ref().is_some_and(|it| it.left == 0);
        has_ended_round || self.blocks.iter().any(|block| block.chain.is_waiting())
    }

    pub fn is_tuned(&self) -> bool {
        self.warmup.is_none()
    }

    /// Lets a waiting group share what it has learnt. After a round that is long
    /// enough to tell, it returns the nanoseconds of an effective draw.
    pub fn meet(group: &mut [&mut FieldSampler]) -> Option<f64> {
        let blocks = group[0].blocks.len();
        for number in 0..blocks {
            let chains = group.iter_mut().map(|it| &mut it.blocks[number].chain);
            let mut chains: Vec<_> = chains.filter(|chain| chain.is_waiting()).collect();
            if !chains.is_empty() {
                Chain::meet(&mut chains);
            }
        }
        let first = &*group[0];
        let round = first.warmup.as_ref().filter(|it| it.left == 0)?;
        let Rounds {
            count,
            stretch,
            needed_before,
            ..
        } = *round;
        let rounds = group.iter().filter_map(|it| it.warmup.as_ref());
        let time = Mixing::time(&Vec::from_iter(rounds.map(|it| &it.mixing)));
        let decay = -correlation(time).ln() / f64::from(first.repeats);
        let gradient_cost = first.gradient_cost;
        let turns = first.blocks.iter().map(|it| it.cost(gradient_cost, blocks));
        let sweep: f64 = turns.sum();
        // One short round may well miss a slow tail, so the one before counts too.
        let needed = sweeps_needed(decay, sweep);
        let enough = needed.max(needed_before);
        let repeats = match count {
            ..FIRST_TELLING_ROUND => 1,
            _ => enough.min(2 * first.repeats),
        };
        let is_steady = repeats == enough || count >= 2 * ROUNDS.len();
        let is_tuned = first.blocks.iter().all(|it| it.chain.is_tuned());
        let is_last = count + 1 >= ROUNDS.len() && is_steady && is_tuned;

        // The last round only measures, so that it measures what will be used.
        for number in (0..blocks).filter(|_| !is_last) {
            let mut moves: Vec<_> = group.iter_mut().map(|it| &mut it.blocks[number]).collect();
            BlockMoves::pool(&mut moves, gradient_cost, blocks);
        }
        for sampler in group {
            sampler.repeats = repeats;
            if is_last {
                sampler.warmup = None;
                sampler
                    .blocks
                    .iter_mut()
                    .for_each(|it| it.proposal.forget());
            } else {
                sampler.warmup = Some(Rounds {
                    needed_before: needed,
                    ..Rounds::new(count + 1, stretch, &sampler.position.point)
                });
            }
        }
        (count >= FIRST_TELLING_ROUND).then_some(sweep / (0.5 * decay).tanh())
    }

    pub fn report(&self, report: &mut Report) {
        let chain = &self.blocks[0].chain;
        report.tuning = Some(chain.tuning());
        let repeats = match self.repeats {
            1 => String::new(),
            repeats => format!(", and {repeats} sweeps a draw"),
        };
        let choice =
            |kernel| format!("the coordinates of the latent field, with {kernel}{repeats}");
        report.choice = chain.choice().map(choice);
        report.notes.push(self.description.clone());
    }
}

/// For a draw, if correlations decay at this rate and a sweep takes so many
/// nanoseconds.
fn sweeps_needed(decay: f64, sweep: f64) -> u32 {
    let sweeps_for = |time: f64| (-correlation(time).ln() / decay).ceil() as u32;
    let cheap = sweeps_for(TIME_PER_CHEAP_DRAW).min((CHEAP_DRAW / sweep) as u32);
    sweeps_for(TIME_PER_DRAW).max(cheap).clamp(1, MOST_SWEEPS)
}

impl Rounds {
    fn new(count: usize, stretch: f64, point: &[f64]) -> Rounds {
        Rounds {
            count,
            left: (stretch * ROUNDS[count.min(ROUNDS.len() - 1)]) as u64,
            stretch,
            mixing: Mixing::from(point),
            needed_before: 1,
        }
    }
}
