//! Every constant that decides what `auto` does. Costs are counted in rough
//! nanoseconds, and never timed.

/// The rounds of warm-up.
pub(crate) mod schedule {
    /// A round is all the iterations before it divided by this, and at least
    /// that many.
    pub const ROUND_DIVISOR: u64 = 4;
    pub const SHORTEST_ROUND: u64 = 5;

    /// Unless a length is given, the map is frozen between the first two of
    /// these iterations, or if the log density is still rising, by the third.
    pub const EARLIEST_FREEZE: u64 = 25;
    pub const USUAL_FREEZE: u64 = 270;
    pub const LATEST_FREEZE: u64 = 1000;

    /// How many iterations then tune the steps alone: in all the chains that
    /// meet, and at least in each.
    pub const LAST_ROUND: u64 = 50;
    pub const SHORTEST_LAST_ROUND: u64 = 20;

    /// If a length is given, the last round is that divided by this. It is at
    /// least that many, or half the length.
    pub const GIVEN_LAST_DIVISOR: u64 = 6;
    pub const SHORTEST_GIVEN_LAST: u64 = 30;
}

/// Which chains share their draws.
pub(crate) mod pooling {
    /// Two agree if their squared distance, in standard deviations, is under
    /// this and that for each dimension. Two draws from a normal are 2 apart in
    /// each.
    pub const AGREEMENT: f64 = 30.0;
    pub const AGREEMENT_PER_DIMENSION: f64 = 4.0;

    /// Warm-up doesn't wait for a chain whose log density is under the others'
    /// by this and the dimension.
    pub const FAR_BELOW: f64 = 20.0;
}

/// The draws that maps are fitted to, and the work that goes into them.
pub(crate) mod fitting {
    /// The share of warm-up that is kept, so that the way in from the starting
    /// point is soon forgotten.
    pub const KEPT_SHARE: f64 = 0.6;

    /// Draws are thinned to about this many coordinates (32 MB with their
    /// gradients), but to no fewer than that.
    pub const MOST_VALUES: f64 = 2e6;
    pub const FEWEST_KEPT: f64 = 40.0;

    /// A pool makes this many iterations in all before its map is frozen. It
    /// makes more for each unit of divergence up to the last, since a shape
    /// that is not normal takes draws to see.
    pub const FEWEST_DRAWS: f64 = 120.0;
    pub const DRAWS_FOR_LOSS: f64 = 700.0;
    pub const WORST_COUNTED: f64 = 1.4;

    /// Maps are compared on at least this many draws. More than that would add
    /// more to the cost than to the quality.
    pub const FEWEST_COMPARED: usize = 8;
    pub const MOST_DRAWS: usize = 1200;

    /// The share of the draws, the newest, on which maps are scored.
    pub const HELD_OUT: f64 = 0.3;

    /// Maps are compared only once the chains have worked as long as the last
    /// comparison did, give or take this.
    pub const ALLOWANCE: f64 = 1e6;

    /// A candidate may cost as much as this many iterations of its pool.
    pub const CANDIDATE_ITERATIONS: f64 = 300.0;

    /// The weight of the latest iteration in the mean of their costs.
    pub const COST_SMOOTHING: f64 = 0.1;
}

/// The choice among maps.
pub(crate) mod maps {
    /// `auto` tries no dense map beyond this, or beyond that without gradients:
    /// warm-up has too few draws.
    pub const MOST_DENSE: usize = 600;
    pub const MOST_DENSE_WITHOUT_GRADIENTS: usize = 50;

    /// Low-rank and sparse maps are tried from this dimension on, the first
    /// with up to that many directions.
    pub const LEAST_SPARSE: usize = 24;
    pub const MOST_RANK: usize = 32;

    /// Layers are looked for only in this many draws or more, and if a linear
    /// map leaves that divergence.
    pub const FEWEST_FOR_LAYERS: usize = 40;
    pub const LEAST_LOSS: f64 = 0.1;

    /// Each step is charged this many nanoseconds more than it takes. The
    /// number of draws is fixed, so a map that mixes badly is no bargain
    /// however cheap its steps.
    pub const STEP_SURCHARGE: f64 = 1000.0;

    /// No richer linear form is tried once the divergence is under this.
    pub const LEAST_FORM_LOSS: f64 = 0.05;

    /// A layer is kept for the next if it takes away this much divergence, or
    /// that share of it.
    pub const LAYER_GAIN: f64 = 0.25;
    pub const LAYER_GAIN_SHARE: f64 = 0.05;

    /// A dense map is fitted as if there were more draws with no correlations:
    /// next to none, or this many for each dimension.
    pub const SLIGHT_PRIOR: f64 = 1e-5;
    pub const PRIOR_PER_DIMENSION: f64 = 0.1;

    /// Beyond this divergence a map's centre is too far off to be used.
    pub const MOST_CENTRED_LOSS: f64 = 1e6;

    /// The steps in a transition, which grow slowly with the whole divergence,
    /// as they do with the dimension.
    pub fn steps_for(loss: f64) -> f64 {
        1.0 + 2.0 * loss.powf(0.3)
    }

    /// The transitions in an effective draw, which grow with the variance along
    /// the worst direction.
    pub fn transitions_for(worst: f64) -> f64 {
        1.0 + 2.0 * worst
    }

    /// A low-rank map drops the directions whose variance is within this factor
    /// of 1. Until its scales are right it heeds only those beyond that factor,
    /// since a wrong scale looks like many weak directions.
    pub const NEARLY_ONE: f64 = 1.3;
    pub const STRONG: f64 = 4.0;

    /// It looks for this many directions first, and for more only if it keeps
    /// most of those.
    pub const FIRST_RANK: usize = 8;

    /// How many coordinates are warped at most, and the strengths that are
    /// tried on each.
    pub const MOST_WARPS: usize = 16;
    pub const BOWS: [f64; 7] = [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2];

    /// A warp must take away this much of its coordinate's divergence, and that
    /// share of it.
    pub const LEAST_WARP_GAIN: f64 = 0.01;
    pub const LEAST_WARP_SHARE: f64 = 0.1;
}

/// The search for a hierarchy to re-centre.
pub(crate) mod hierarchy {
    /// Every other coordinate is regressed on the hyperparameters, so they must
    /// be few.
    pub const MOST_HYPERPARAMETERS: usize = 12;

    /// A coordinate is likely to be a scale, or a location, with evidence of so
    /// many standard errors and half the best.
    pub const SCALE_EVIDENCE: f64 = 3.5;
    pub const LOCATION_EVIDENCE: f64 = 3.0;

    /// One that has been taken for a child needs this much to be the location
    /// of its family.
    pub const FAMILY_EVIDENCE: f64 = 4.0;

    /// Hyperparameters are picked by this many draws at most, in that many
    /// rounds.
    pub const HYPERPARAMETER_DRAWS: usize = 160;
    pub const HYPERPARAMETER_ROUNDS: usize = 4;

    /// Centrings are tried on a family only if a member's width follows the
    /// parent by this many standard errors.
    pub const LEAST_EVIDENCE: f64 = 2.5;

    /// A hyperparameter must explain this much divergence, and that share of
    /// what is left, besides four times what chance would.
    pub const LEAST_USE: f64 = 0.01;
    pub const USEFUL_SHARE: f64 = 0.05;

    /// A centring belongs to a coordinate if it leaves less than this share of
    /// its divergence.
    pub const SIBLING_LOSS: f64 = 0.6;

    /// The shares that a centring may have. There are few, so that children can
    /// share their work.
    pub const SHARES: [f64; 11] = [
        0.05, 0.12, 0.22, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95, 0.985, 1.0,
    ];

    /// This many members decide whether the parent is the log of a scale, or of
    /// a variance or precision.
    pub const DECIDING_MEMBERS: usize = 8;

    /// A fitted pivot is never quite right, so it must beat a pinned one by
    /// this share, besides what chance gives it.
    pub const HANDICAP: f64 = 0.3;
}

/// What things cost, for n draws in d dimensions. A fit is charged at about
/// three times its time, since every chain waits for it.
pub(crate) mod cost {
    /// That of a leapfrog step, beside its gradient and its map.
    pub const STEP: f64 = 50.0;

    /// The factor by which fitting the chosen map to all the draws adds to
    /// choosing it.
    pub const REFIT: f64 = 1.3;

    /// Beside its steps.
    pub fn transition(d: usize) -> f64 {
        8.0 * d as f64
    }

    pub fn scales(n: usize, d: usize) -> f64 {
        4.0 * (n * d) as f64
    }

    pub fn score(n: usize, d: usize) -> f64 {
        1e4 + 15.0 * (n * d) as f64
    }

    pub fn low_rank(n: usize, d: usize, rank: usize) -> f64 {
        1e5 + 3.0 * (n * d * rank) as f64
    }

    pub fn dense(n: usize, d: usize) -> f64 {
        (d * d) as f64 * (50.0 + 0.5 * d as f64 + 0.3 * n as f64)
    }

    pub fn hyperparameters(n: usize, d: usize) -> f64 {
        1e6 + 250.0 * (n * d) as f64
    }

    pub fn warps(n: usize, d: usize) -> f64 {
        (n * (5 * d + 200 * d.min(super::maps::MOST_WARPS))) as f64
    }

    pub fn links(n: usize, d: usize) -> f64 {
        (d * d) as f64 * (5.0 + 0.1 * n as f64)
    }
}

/// The choice of kernel.
pub(crate) mod kernel {
    /// The rate that the step of a trajectory is adapted to, and the step that
    /// adaptation sets out from under a map.
    pub const ACCEPTANCE: f64 = 0.8;
    pub const FIRST_STEP: f64 = 0.5;

    /// A target that no map makes normal has narrow parts, where a step that
    /// suits the rest would stick. So it gets this rate, from that iteration
    /// on.
    pub const CAREFUL_ACCEPTANCE: f64 = 0.88;
    pub const CAREFUL_FROM: u64 = 40;

    /// While the map may change, trees have this depth, and one more for every
    /// so many iterations.
    pub const FIRST_DEPTH: u64 = 4;
    pub const ITERATIONS_PER_DEPTH: u64 = 25;

    /// Before this iteration, a step that diverges says more about the tuning
    /// than about the target.
    pub const ARRIVED: u64 = 60;

    /// This share of NUTS's steps are cut, by that power of a uniform
    /// variable's inverse, and by at most the next. The others can then be this
    /// much longer than adapted. No cut may keep a trajectory from being so
    /// many times the usual length.
    pub const SHORT_SHARE: f64 = 0.5;
    pub const CUT_POWER: f64 = 0.6;
    pub const SHORTEST: f64 = 8.0;
    pub const USUAL_STEP: f64 = 1.12;
    pub const LONG_TRAJECTORY: f64 = 3.0;

    /// The weight of the latest trajectory in the mean of their lengths.
    pub const DURATION_SMOOTHING: f64 = 0.05;

    /// A draw takes this many transitions for each root of the worst
    /// divergence, but no more than that, and several only if they cost no more
    /// than the last.
    pub const REPEATS_PER_ROOT: f64 = 2.0;
    pub const MOST_REPEATS: f64 = 16.0;
    pub const CHEAP_DRAW: f64 = 1e5;

    /// NUTS has every transition once the worst direction has this divergence.
    /// Its share grows to there by that power.
    pub const WORST_SPLIT: f64 = 2.0;
    pub const NUTS_POWER: f64 = 1.2;

    /// The least share of NUTS: at all, while it tunes its step, and with heavy
    /// tails or several modes.
    pub const LEAST_NUTS_SHARE: f64 = 0.03;
    pub const TUNING_NUTS_SHARE: f64 = 0.2;
    pub const WARY_NUTS_SHARE: f64 = 0.5;

    /// With more split steps than this, NUTS does as well.
    pub const MOST_SPLIT_STEPS: u32 = 12;

    /// The share by which the angle of a split transition varies, so that it
    /// matches no period.
    pub const JITTER: f64 = 0.1;

    /// Before any are seen, single split steps are taken to be rejected at this
    /// rate for each root of the divergence, but never over that. The guess
    /// counts as so many transitions.
    pub const STRAIN_PER_ROOT_LOSS: f64 = 0.4;
    pub const MOST_REJECTED: f64 = 0.9;
    pub const GUESS_WEIGHT: f64 = 5.0;

    /// Rejections come in runs, and most in the tails, so each costs this many
    /// draws beside its own.
    pub const REJECTION_COST: f64 = 5.0;

    /// ULA keeps this share of the leapfrog step that suits MALA. A normal's
    /// variance is then some 3% too large.
    pub const UNADJUSTED_SHARE: f64 = 0.2;
}

/// The adaptation of the step size.
pub(crate) mod step {
    /// The first gain, which falls as the root of the updates after this many.
    /// No update takes more than that from the log of the step.
    pub const GAIN: f64 = 0.3;
    pub const GAIN_DELAY: f64 = 4.0;
    pub const LARGEST_CUT: f64 = 2.0;

    /// Each divergence shortens the kept step by this factor, to no less than
    /// that. They are forgotten at the last rate.
    pub const DIVERGENCE_FACTOR: f64 = 0.8;
    pub const LEAST_DIVERGENCE_FACTOR: f64 = 0.4;
    pub const DIVERGENCE_MEMORY: f64 = 0.995;
}

/// Where scouts start.
pub(crate) mod starts {
    /// The way to a far start is taken in stages, each this many times as far
    /// out as the last. Under a normal the fall in log density grows by the
    /// square of that. A wall makes it grow by far more, and a plateau by far
    /// less.
    pub const STAGE: f64 = 4.0;
    pub const WALL: f64 = 500.0;
    pub const PLATEAU: f64 = 6.0;

    /// The first stage moves no coordinate further than this, and that many
    /// standard deviations.
    pub const NEAR: f64 = 4.0;
    pub const NEAR_DEVIATIONS: f64 = 8.0;

    /// A start that has no density is drawn back at most this many stages.
    pub const RETREATS: i32 = 6;
}

/// The search for modes.
pub(crate) mod search {
    /// A mode is left out only if it has less than this share of the mass.
    pub const NEGLIGIBLE_SHARE: f64 = 1e-6;

    /// How many draws from the end of warm-up describe a region: from all its
    /// chains, and at least from each.
    pub const REGION_DRAWS: usize = 48;
    pub const FEWEST_CHAIN_DRAWS: usize = 20;

    /// How many draws from an approximation weigh it.
    pub const IMPORTANCE_DRAWS: usize = 48;

    /// The first round has at least the fewest scouts, and up to the usual
    /// number while they cost little. With 24, a basin that holds a fifth of
    /// the starts is missed once in 200 times.
    pub const FEWEST_SCOUTS: usize = 24;
    pub const USUAL_SCOUTS: usize = 400;
    pub const MOST_SCOUTS: usize = 4000;

    /// Budgets are measured by a fit of this many draws in all, so that they
    /// don't change when a fit is extended.
    pub const USUAL_DRAWS: f64 = 4000.0;

    /// The first round may cost this share of those draws, and that many
    /// nanoseconds more.
    pub const FIRST_ROUND_SHARE: f64 = 0.08;
    pub const FIRST_ROUND_ALLOWANCE: f64 = 4.5e5;

    /// Once a second peak has been seen, scouting may cost as much as those
    /// draws and this more, and so may settling.
    pub const WHOLE_SEARCH_ALLOWANCE: f64 = 1e9;

    /// What L-BFGS and the map add to each evaluation.
    pub const SCOUT_OVERHEAD: f64 = 400.0;

    /// The search goes on while one scout in this many may yet find a new peak,
    /// or while a peak that matters has been reached fewer than that many
    /// times.
    pub const SCOUTS_PER_NOVELTY: usize = 100;
    pub const CONFIRMATIONS: usize = 3;

    /// It stops anyway once the highest peak has been reached this many times.
    /// A rival whose basin is a fifteenth as large has then been missed once in
    /// 200 times.
    pub const THOROUGH_HITS: usize = 80;

    /// A climb has ended when its next step promises less than this gain, or
    /// has made that many evaluations.
    pub const LEAST_PROMISE: f64 = 1e-4;
    pub const LONGEST_CLIMB: usize = 250;

    /// One that ends on a steeper slope than this, in standard deviations, has
    /// found no peak. In more than that many dimensions it is taken to have
    /// gone down a funnel, and is not followed up.
    pub const STEEPEST_END: f64 = 1e4;
    pub const FEWEST_FOR_FUNNEL: usize = 8;

    /// How many steps L-BFGS remembers. Under a good map it needs few.
    pub const CLIMB_HISTORY: usize = 6;

    /// Only a climb that has made this many looks out for a point to give a
    /// chain, in case it never ends.
    pub const SHORT_CLIMB: usize = 20;

    /// Two peaks are one if they differ by less than this in height, and in
    /// squared distance.
    pub const SAME_PEAK: f64 = 0.1;

    /// A climb is compared with the known peaks once its next step promises
    /// less than this.
    pub const NEARLY_THERE: f64 = 2.0;

    /// The Hessian is taken in at most this many dimensions.
    pub const MOST_CURVED: usize = 300;

    /// How many peaks within the chains' own regions are examined, to see
    /// whether a region is really several.
    pub const MOST_INNER_PEAKS: usize = 8;

    /// Laplace's approximation is used as it is if its weighted draws are worth
    /// this share of their number.
    pub const SOUND_SHARE: f64 = 0.4;

    /// The log mass of a peak may exceed a sound estimate by this much. It may
    /// exceed any other by that much, and by the last for each dimension.
    pub const SOUND_ERROR: f64 = 3.0;
    pub const LAPLACE_ERROR: f64 = 10.0;
    pub const LAPLACE_ERROR_PER_DIMENSION: f64 = 0.5;

    /// A point belongs to a region if each coordinate is within this many
    /// standard deviations, and if its log weight is at most that many spreads
    /// above the region's median, and that much more.
    pub const REGION_WIDTH: f64 = 6.0;
    pub const WEIGHT_SPREADS: f64 = 4.0;
    pub const WEIGHT_SLACK: f64 = 3.0;

    /// A map says little of where its region ends if its weights spread further
    /// than this, or if the mean square of its whitened draws is over that.
    pub const LOOSE_WEIGHTS: f64 = 15.0;
    pub const LOOSE_SQUARE: f64 = 3.0;

    /// In at most this many dimensions, a point must then also be joined to one
    /// of so many nearest draws, with no deeper valley than the last between.
    pub const MOST_ANCHORED: usize = 20;
    pub const NEAREST_DRAWS: usize = 3;
    pub const DEEP_VALLEY: f64 = 15.0;

    /// A region is a repeat if this share of its draws belong to others.
    pub const REPEATED_SHARE: f64 = 0.8;

    /// A chain from a peak has come back to a known region once this many draws
    /// in a row belong to it.
    pub const RETURNED: u32 = 3;

    /// How many draws a tuned chain is given to come back in.
    pub const TRIAL_DRAWS: u32 = 12;

    /// After this many chains have come back from peaks, the lesser peaks are
    /// taken to be like them.
    pub const MOST_RETURNS: usize = 4;

    /// A region with no peak is against a wall if this share of the points
    /// about it have no density.
    pub const WALLED_SHARE: f64 = 0.05;

    /// The iterations that tune the step for a given map.
    pub const STEP_TUNING: u64 = 40;

    /// More modes than this are not weighed. Four labels have 24 orders.
    pub const MOST_MODES: usize = 32;
}

/// The test of the tails, and the moves between and across modes.
pub(crate) mod moves {
    /// How many standard deviations out the tails are tested, and how many
    /// times at each.
    pub const TAIL_REACHES: [f64; 3] = [12.0, 50.0, 200.0];
    pub const TAIL_TESTS: usize = 4;

    /// A direction counts as wider than the map if its variance seems this many
    /// times as great.
    pub const WIDER: f64 = 2.0;

    /// A tail is heavy if it seems to add this share to the variance. A
    /// Student's does up to some 10 degrees of freedom.
    pub const HEAVY_SHARE: f64 = 3e-5;

    /// A point off the axes may be nearer, where many tails are still
    /// exponential, so it must add this share.
    pub const HEAVY_OUTLIER: f64 = 2e-3;

    /// A point is far out if its mean square, in standard deviations, is over
    /// this and that divided by the dimension.
    pub const OUTLYING_SPREAD: f64 = 4.0;
    pub const OUTLYING_SQUARE: f64 = 30.0;

    /// The log of a rescaling is uniform, within a bound between this over √d
    /// and that.
    pub const NARROWEST_RESCALING: f64 = 2.0;
    pub const WIDEST_RESCALING: f64 = 2.5;

    /// That log changes by at most this much in a stage, and no stage may be
    /// lower than an end by more than that.
    pub const RESCALING_STAGE: f64 = 0.85;
    pub const DEEPEST_CROSSING: f64 = 40.0;

    /// How many cycles of moves measure the rate at which jumps are accepted.
    pub const PILOT_CYCLES: u32 = 150;

    /// A draw has enough cycles for this many accepted jumps, but no more than
    /// that.
    pub const JUMPS_PER_DRAW: f64 = 1.5;
    pub const MOST_CYCLES: f64 = 32.0;

    /// It has more than this many only if it then costs no more than that.
    pub const FEWEST_AFFORDED: f64 = 4.0;
    pub const DEAR_DRAW: f64 = 2e6;

    /// A cheap draw has this many times as many, and enough to outlast the
    /// correlation of that many coordinates.
    pub const CHEAP_JUMP_FACTOR: f64 = 3.0;
    pub const WATCHED: usize = 1000;

    /// What the moves add to each evaluation.
    pub const CYCLE_OVERHEAD: f64 = 200.0;

    /// A mode that may have this share of the mass must be entered that many
    /// times.
    pub const VISIBLE_SHARE: f64 = 0.02;
    pub const FEWEST_ENTRIES: u64 = 5;
}

/// Integer parameters.
pub(crate) mod integers {
    /// They are summed out if they have this many sets of values, or up to that
    /// many if the sum is so cheap.
    pub const ALWAYS_SUMMED: usize = 8;
    pub const MOST_SUMMED: usize = 64;
    pub const CHEAP_SUM: f64 = 5e4;

    /// One that has not moved in this many draws is tested. At most that many
    /// are.
    pub const STILL_DRAWS: u64 = 50;
    pub const MOST_TESTED: usize = 64;

    /// Those of a variable with more elements than this are tested only for so
    /// long, and are trusted if they can't be.
    pub const FEW_INTEGERS: usize = 16;
    pub const TEST_ALLOWANCE: f64 = 5e6;
}

/// Sampling in the coordinates of a latent Gaussian field.
pub(crate) mod field {
    /// The general method keeps a target on which an effective draw takes fewer
    /// steps than this. No field would beat that by enough to pay for reading it.
    pub const EASY_STEPS: f64 = 20.0;

    /// Any map looks poor early in warm-up. So until that is over, an effective
    /// draw is taken to need no more than one step for so many that a chain has
    /// made. Trying the general method then adds about a sixth to a fit.
    pub const SPENT_PER_STEP: f64 = 40.0;

    /// The slowest of many coordinates, in a few dozen draws, seems about this
    /// many times as slow as it is.
    pub const OVERRATED: f64 = 2.0;

    /// It is judged each time that its work has grown by this factor.
    pub const TRIAL_GROWTH: f64 = 1.3;

    /// A given warm-up that is shorter than this leaves no time for two tries.
    pub const SHORTEST_WARMUP: u64 = 150;

    /// The nanoseconds of a leapfrog step for each coordinate.
    pub const STEP_PER_COORDINATE: f64 = 2.0;

    /// Until a field has been tried, `z` is taken to need this many steps in a
    /// turn, and an effective draw that many sweeps and as many again for each block.
    pub const USUAL_STEPS: f64 = 2.0;
    pub const USUAL_SWEEPS: f64 = 1.5;

    /// The iterations in each round of warm-up, for four chains or more. The last
    /// is repeated until `z` is tuned, and an iteration has enough sweeps.
    pub const ROUNDS: [f64; 5] = [10.0, 15.0, 25.0, 40.0, 50.0];

    /// From this round on the field is given up if it seems so many times as
    /// dear as the general method: while it is being tuned, and then.
    pub const FIRST_TELLING_ROUND: usize = 2;
    pub const PATIENCE: f64 = 5.0;
    pub const TUNED_PATIENCE: f64 = 2.0;

    /// Sweeps are repeated so that an effective draw takes about this many
    /// draws, but no more than that often.
    pub const TIME_PER_DRAW: f64 = 3.5;
    pub const MOST_SWEEPS: u32 = 16;

    /// Warm-up underrates slow tails. So it aims for this many instead, while a
    /// draw takes under that many nanoseconds and a whole fit about a second.
    pub const TIME_PER_CHEAP_DRAW: f64 = 1.8;
    pub const CHEAP_DRAW: f64 = 3e5;

    /// The worst direction of `z` counts this much. Among thousands one is always
    /// a little skewed, but its normal prior keeps it from having a heavy tail.
    pub const WARINESS: f64 = 0.1;

    /// `z` is taken for a standard normal if the mean square of what the
    /// quadratics miss is under this. A fresh `z` then costs a proposal a fifth of
    /// its acceptance at most. Its own chain still has that share of the turns, to
    /// reach any tail that is heavier than a normal's.
    pub const NEARLY_NORMAL: f64 = 0.3;
    pub const CHAIN_SHARE: f64 = 0.1;

    /// Stretches of `z` may add this share to the cost of a turn, which has up to
    /// that many.
    pub const STRETCH_SHARE: f64 = 0.12;
    pub const MOST_STRETCHES: f64 = 4.0;

    /// The most proposals for the hyperparameters in a turn.
    pub const MOST_PROPOSALS: u32 = 30;

    /// Their number may cost this many times the least for an effective draw. The
    /// fewest are taken that need no more than that many turns for one, which is
    /// safely under [`TIME_PER_DRAW`], so that a draw takes only one sweep.
    pub const NEARLY_BEST: f64 = 1.08;
    pub const ENOUGH_TURNS: f64 = 2.2;

    /// The turns in an effective draw that no number of those takes away.
    pub const LEAST_TURNS: f64 = 0.8;

    /// How many draws are tried for a start, before the centre is taken.
    pub const START_ATTEMPTS: usize = 10;

    /// A chain keeps the hyperparameters that it had reached, unless their log
    /// density is this far under a draw's.
    pub const NEGLIGIBLE_START: f64 = 8.0;

    /// A group sends this many scouts into a field, each for up to that many steps.
    pub const SCOUTS: usize = 8;
    pub const SCOUT_STEPS: usize = 100;

    /// A scout has found another peak if the log density dips this much on the
    /// way to it, and it is less than that much lower.
    pub const VALLEY: f64 = 2.0;
    pub const NEGLIGIBLE_PEAK: f64 = 30.0;

    /// A low peak may still have much mass. So it is allowed this much more for
    /// each coordinate, as if it were twenty times as wide in them all.
    pub const LOG_WIDENING: f64 = 3.0;

    /// The rate that the angle of a turn is adapted to.
    pub const TURN_ACCEPTANCE: f64 = 0.4;

    /// The least and the greatest share of the proposals that are draws, and not
    /// turns. They are compared by their squared jumps, counted up to that in a
    /// coordinate.
    pub const INDEPENDENT_SHARES: [f64; 2] = [0.1, 0.75];
    pub const LONGEST_JUMP: f64 = 9.0;

    /// Each peak of Laplace's approximation gets this much more weight.
    pub const LEAST_PEAK_SHARE: f64 = 0.1;

    /// The oldest steps, all of them divided by this, are dropped in each round.
    pub const FORGOTTEN_DIVISOR: usize = 6;

    /// Laplace's covariance counts as this many draws for each dimension.
    pub const PRIOR_DRAWS: f64 = 5.0;

    /// The powers that are tried on a coordinate whose standard deviation is
    /// over that, each with the log of its odds beforehand. Most are logs of
    /// scales.
    pub const POWERS: [(f64, f64); 5] =
        [(1.0, 2.0), (0.5, 1.0), (0.0, 0.0), (-0.5, 0.0), (-1.0, 0.0)];
    pub const LEAST_BENT: f64 = 0.08;

    /// This share of the draws reach that many times as far along a coordinate.
    pub const WIDE_SHARE: f64 = 0.2;
    pub const STRETCH: f64 = 2.5;

    /// This share of the other steps are a random walk's, of up to that over the
    /// root of the dimension (Roberts, Gelman and Gilks 1997).
    pub const WALK_SHARE: f64 = 0.5;
    pub const WALK_STEP: f64 = 2.38;

    /// This share of all proposals redraw one coordinate.
    pub const REDRAW_SHARE: f64 = 0.15;
}

/// Regressions with a shrinkage prior.
pub(crate) mod shrinkage {
    /// A gradient costs this for each coefficient, and that for each entry of
    /// the design. Redrawing a coefficient costs this, and that for each row.
    pub const COEFFICIENT_COST: f64 = 10.0;
    pub const ENTRY_COST: f64 = 0.15;
    pub const UPDATE_COST: f64 = 200.0;
    pub const ROW_COST: f64 = 2.0;

    /// The method is used if its gradient costs at most this many of the
    /// target's own, as it takes several times fewer.
    pub const COST_RATIO: f64 = 3.0;
    /// With more other parameters than this for each coefficient, the trouble
    /// is likelier to lie with them, and the methods for those are kept.
    pub const MOST_OBSERVED: usize = 8;

    /// The precision in the coordinates is this share of the mean that was
    /// measured. A curvature varies from draw to draw, and too much centring
    /// slows the global scale far more than too little shortens the step.
    pub const CENTRING: f64 = 0.15;

    /// The metric is diagonal unless the likelihood reads more parameters than
    /// this, beside the coefficients.
    pub const FEW_OBSERVED: usize = 4;

    /// Among thousands of quick directions, NUTS stops before it has crossed a
    /// slow one. So this share of the trajectories run to their end.
    pub const STATIC_SHARE: f64 = 0.7;

    /// The updates between two trajectories cost as much as this many
    /// gradients. That share of them go to any coefficient, and the rest to so
    /// many of the most active.
    pub const JUMP_GRADIENTS: f64 = 10.0;
    pub const SHARE_OF_ANY: f64 = 0.5;
    pub const CONTENDERS: usize = 32;

    /// A coefficient counts as half active at this square of its ratio to its
    /// standard error. Each round keeps that share of the earlier activity.
    pub const HALF_ACTIVE: f64 = 9.0;
    pub const ACTIVITY_KEPT: f64 = 0.7;

    /// A contender may be exchanged for this many predictors that have at least
    /// that correlation with it. No exchange is tried of two coefficients whose
    /// squared ratios to their standard errors are below the last.
    pub const NEIGHBOURS: usize = 16;
    pub const LEAST_CORRELATION: f64 = 0.4;
    pub const SMALLEST_EXCHANGED: f64 = 1.0;

    /// For each update there are this many exchanges, of which most are not
    /// tried, and for that many there is a step of the intercept or its like.
    /// Each one is proposed at most so often between two trajectories.
    pub const EXCHANGES_PER_UPDATE: usize = 4;
    pub const UPDATES_PER_WALK: usize = 8;
    pub const MOST_REPEATS: usize = 16;
    /// That step, in conditional standard deviations (Gelman and others 1996).
    pub const WALK_STEP: f64 = 2.4;

    /// The global scales share so many steps between two trajectories. Each
    /// costs a gradient, and several make nearly a conditional draw.
    pub const RESCALINGS: usize = 6;

    /// The spacing of a lattice, in standard deviations of the unconstrained
    /// local scales. Eight points must reach from the spike to the slab, and
    /// leave no gap between.
    pub const SPACING: std::ops::Range<f64> = 0.9..1.5;

    /// A draw takes enough iterations, up to the last, for the correlation time
    /// that is measured from the first on to be at most the second.
    pub const SETTLED: u64 = 60;
    pub const SLOWEST_TIME: f64 = 3.0;
    pub const MOST_ITERATIONS: f64 = 8.0;
}
