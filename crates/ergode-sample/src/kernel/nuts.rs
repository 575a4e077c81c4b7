//! The No-U-Turn sampler (Hoffman and Gelman 2014), with multinomial selection
//! (Betancourt 2017).
//!
//! The trajectory doubles in a random direction until it turns back. The usual
//! recursion is unrolled here so that the sampler can stop at every gradient:
//! finished subtrees wait on a stack, and after leaf n of a doubling as many of
//! them merge as n has trailing zero bits.
//!
//! Within a doubling the candidate is a running weighted choice among the
//! leaves, which has the same distribution as a choice at every merge.

use std::hint::select_unpredictable;

use pulp::Simd;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::kernel::leapfrog::{Leapfrog, diverges};
use crate::kernel::refinement::{Refined, Refinement, TOLERANCE};
use crate::math::random::Random;
use crate::report::Transition;

/// Weights are capped so that they can be summed without logarithms. A chain
/// that has reached its target loses this much energy with a probability under
/// e^-600.
const MAX_LOG_WEIGHT: f64 = 600.0;

/// The slots at the ends of a finished subtree, in the direction of travel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Span {
    first: usize,
    last: usize,
    /// The set of slots that this span and those under it on the stack keep.
    kept: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Nuts {
    max_depth: u32,
    /// Negative when going back in time.
    step: f64,
    initial_energy: f64,
    /// The trajectory so far, then the unmerged subtrees of the doubling in
    /// progress.
    stack: Vec<Span>,
    /// The slot whose gradient is awaited.
    leaf: usize,
    /// The choice from the trajectory so far, and that trajectory's weight.
    draw: usize,
    weight: f64,
    /// The choice from the doubling in progress, and its weight so far.
    candidate: usize,
    new_weight: f64,
    depth: u32,
    /// The states of the trajectory besides the first, and the gradients that
    /// it took to reach them.
    leaves: u32,
    steps: u32,
    acceptance: f64,
    refines: bool,
    refinement: Option<Refinement>,
}

impl Nuts {
    /// Starts a transition from the state in `draw`, and asks for its first
    /// gradient.
    #[inline(always)]
    pub fn begin(
        &mut self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        draw: usize,
        step: f64,
        max_depth: u32,
        refines: bool,
    ) {
        self.draw = draw;
        self.step = step;
        self.max_depth = max_depth;
        self.initial_energy = leapfrog.state(self.draw).energy;
        self.refines = refines;
        self.refinement = None;
        self.depth = 0;
        self.leaves = 0;
        self.steps = 0;
        self.acceptance = 0.0;
        self.weight = 1.0;
        self.new_weight = 0.0;
        self.stack.clear();
        // The velocity's sign is random already, so the first doubling may
        // always go forward.
        self.extend(simd, leapfrog, self.draw, self.draw, 0);
    }

    /// Takes the awaited gradient. Either asks for another, or ends the
    /// transition with the slot of its draw.
    #[inline(always)]
    pub fn tell(
        &mut self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        random: &mut Random,
        log_density: f64,
    ) -> Option<(usize, Transition)> {
        // Taken before the choices change, so that the next step's slot doesn't
        // wait for this one's energy.
        let chosen = 1 << self.draw | 1 << self.candidate;
        let was_refined = self.refinement.is_some();
        self.steps = self.steps.saturating_add(1);
        if let Some(refinement) = &mut self.refinement {
            match refinement.tell(simd, leapfrog, log_density) {
                Refined::Pending => return None,
                Refined::Done => self.refinement = None,
                failure => {
                    self.leaves += 1;
                    return Some(self.end(leapfrog, failure == Refined::Exhausted));
                }
            }
        } else {
            let energy = leapfrog.finish_step(simd, self.leaf, self.step, log_density);
            let Span { last, kept, .. } = self.stack[self.stack.len() - 1];
            if self.refines
                && !(-TOLERANCE..=TOLERANCE).contains(&(energy - leapfrog.state(last).energy))
            {
                let used = kept | chosen | 1 << self.leaf;
                let spare = [used, used | (used + 1)].map(|used| used.trailing_ones() as usize);
                self.refinement = Some(Refinement::begin(
                    simd,
                    leapfrog,
                    [last, self.leaf],
                    spare,
                    self.step,
                ));
                return None;
            }
        }
        let error = leapfrog.state(self.leaf).energy - self.initial_energy;
        self.leaves += 1;
        if diverges(error) {
            return Some(self.end(leapfrog, true));
        }
        let weight = (-error).min(MAX_LOG_WEIGHT).exp();
        // The step size is tuned by this, so a step that had to be cut counts
        // against it.
        self.acceptance += if was_refined { 0.0 } else { weight.min(1.0) };
        self.new_weight += weight;
        let replace = random.random::<f64>() * self.new_weight <= weight;
        self.candidate = select_unpredictable(replace, self.leaf, self.candidate);

        let mut first = self.leaf;
        let mut last = self.leaf;
        for level in 0..(self.leaves + 1).trailing_zeros() {
            let earlier = self.stack.pop().expect("each merge has a subtree waiting");
            let whole = [earlier.first, last];
            let turned = if level == 0 {
                leapfrog.turned(simd, [whole], self.step)
            } else {
                // A path of a whole period looks straight from its ends, but
                // not from across the join.
                leapfrog.turned(
                    simd,
                    [whole, [earlier.first, first], [earlier.last, last]],
                    self.step,
                )
            };
            if self.stack.is_empty() {
                self.absorb_doubling(random);
            }
            if turned || self.depth == self.max_depth {
                return Some(self.end(leapfrog, false));
            }
            first = earlier.first;
        }
        if self.stack.is_empty() {
            (first, last, self.step) = select_unpredictable(
                random.random(),
                (last, first, -self.step),
                (first, last, self.step),
            );
        }
        self.extend(simd, leapfrog, first, last, chosen);
        None
    }

    /// Favours the new half over the old, which moves further and is still
    /// reversible.
    #[inline(always)]
    fn absorb_doubling(&mut self, random: &mut Random) {
        let replace = random.random::<f64>() * self.weight < self.new_weight;
        self.draw = select_unpredictable(replace, self.candidate, self.draw);
        self.weight += std::mem::take(&mut self.new_weight);
        self.depth += 1;
    }

    /// Stacks a finished subtree, and steps on from its end into a slot that
    /// nothing needs.
    #[inline(always)]
    fn extend(
        &mut self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        first: usize,
        last: usize,
        chosen: u64,
    ) {
        let kept = self.stack.last().map_or(0, |span| span.kept) | 1 << first | 1 << last;
        self.stack.push(Span { first, last, kept });
        self.leaf = (kept | chosen).trailing_ones() as usize;
        leapfrog.begin_step(simd, last, self.leaf, self.step);
    }

    #[inline(always)]
    fn end(&self, leapfrog: &Leapfrog, divergent: bool) -> (usize, Transition) {
        let state = leapfrog.state(self.draw);
        let transition = Transition {
            log_density: state.log_density,
            acceptance: self.acceptance / f64::from(self.leaves),
            step_size: self.step.abs(),
            depth: self.depth,
            steps: self.steps,
            divergent,
            energy: state.energy,
        };
        (self.draw, transition)
    }
}
