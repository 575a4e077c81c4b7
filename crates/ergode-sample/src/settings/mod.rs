//! The choices that a user can make about a run.

mod method;
pub(crate) mod policy;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, require};
pub use method::Method;

/// The most doublings of NUTS. A level of its stack keeps two slots, five more
/// are in use, and a set of slots has 64 bits.
pub const MAX_DEPTH: u32 = 28;

/// Chains pool their warm-up in groups of this many. More would hold more of
/// them in memory, and gain little.
pub const POOL: usize = 8;

/// Beyond this a dense metric takes gigabytes and minutes to fit.
pub(crate) const MAX_DENSE_DIMENSION: usize = 5000;

/// How to sample. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub method: Method,
    pub chains: usize,
    /// Kept draws of each chain.
    pub draws: u64,
    /// Goes on drawing until every parameter has this bulk and tail ESS, and an
    /// R-hat under 1.01.
    pub until_ess: Option<u32>,
    /// Iterations for each kept draw.
    pub thin: u64,
    /// Warm-up iterations of each chain. `None` goes on until tuned; 0 adapts
    /// nothing.
    pub warmup: Option<u64>,
    /// Random by default.
    pub seed: u64,
    /// `None` uses every core. The draws don't depend on it.
    pub threads: Option<usize>,
    pub metric: Metric,
    /// A fixed step. `None` adapts it.
    ///
    /// It is the leapfrog step, the standard deviation of a random walk's
    /// proposal, or e in the Langevin step x + (e/2) score + √e z. Those last
    /// two are in the target's own units, unless a metric is named.
    pub step_size: Option<f64>,
    /// The mean acceptance probability that the step size is adapted to. `None`
    /// takes the method's own.
    pub target_accept: Option<f64>,
    /// The number of leapfrog steps in a trajectory of HMC, or of steps in an
    /// iteration of SGLD or pCN. `None` adapts it.
    pub steps: Option<u32>,
    /// The share by which that number varies at random. `None` is 0 if it is
    /// given, and otherwise 0.5.
    pub jitter: Option<f64>,
    /// What moves each replica of tempering: `Auto`, `Nuts`, `Hmc`, `Mala` or
    /// `RandomWalk`.
    pub kernel: Method,
    /// How many replicas each chain of tempering has. `None` adapts it.
    pub replicas: Option<usize>,
    /// The rows that each step of SGLD reads. `None` chooses by the dimension.
    pub batch_size: Option<usize>,
    /// SGLD's step size after k iterations past warm-up is its first times (1 +
    /// k/100) to minus this power.
    pub step_decay: f64,
    /// Whether SGLD corrects each batch by its error at a point where the whole
    /// gradient is known.
    pub control_variates: bool,
    /// The most times that a trajectory is doubled.
    pub max_depth: u32,
    /// Caps the vector instructions of the sampler: 8 allows AVX-512, 4 AVX2,
    /// and less neither.
    pub max_lanes: usize,
}

/// The kind of linear map by which warm-up whitens the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Whichever promises more effective draws for the work.
    Auto,
    /// No whitening.
    Unit,
    /// A scale for each coordinate.
    Diagonal,
    /// Those, and a stretch along each of a few directions.
    LowRank,
    /// Scales and correlations.
    Dense,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            method: Method::Auto,
            chains: 4,
            draws: 1000,
            until_ess: None,
            thin: 1,
            warmup: None,
            seed: crate::math::random::fresh_seed(),
            threads: None,
            metric: Metric::Auto,
            step_size: None,
            target_accept: None,
            steps: None,
            jitter: None,
            kernel: Method::Auto,
            replicas: None,
            batch_size: None,
            step_decay: 0.0,
            control_variates: true,
            max_depth: 10,
            max_lanes: 8,
        }
    }
}

impl Settings {
    /// Whether `auto` may choose its kernels and look for modes, or is to be
    /// plain NUTS.
    pub(crate) fn is_automatic(&self) -> bool {
        self.method == Method::Auto && self.step_size.is_none() && self.warmup != Some(0)
    }

    /// How many threads a run may use.
    pub fn thread_count(&self) -> usize {
        // Asking takes several system calls.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        self.threads.unwrap_or_else(|| *CORES)
    }

    /// How many threads each chain may use, its own included.
    pub fn threads_per_chain(&self) -> usize {
        (self.thread_count() / self.chains.max(1)).max(1)
    }

    /// Refuses a setting that only other methods read, since whoever gave it
    /// probably meant one of those.
    pub fn require_relevant(&self) -> Result<(), Error> {
        use Method::{Auto, Hmc, Pcn, Riemannian, Sgld, Tempering};
        let kernel = if self.method == Tempering {
            self.kernel
        } else {
            self.method
        };
        let settings: [(&str, bool, &[Method]); 7] = [
            (
                "the number of steps",
                self.steps.is_some(),
                &[Hmc, Riemannian, Sgld, Pcn],
            ),
            ("the jitter", self.jitter.is_some(), &[Hmc, Riemannian]),
            ("the kernel", self.kernel != Auto, &[Tempering]),
            (
                "the number of replicas",
                self.replicas.is_some(),
                &[Tempering],
            ),
            ("the batch size", self.batch_size.is_some(), &[Sgld]),
            ("the step decay", self.step_decay != 0.0, &[Sgld]),
            (
                "turning off control variates",
                !self.control_variates,
                &[Sgld],
            ),
        ];
        settings
            .into_iter()
            .filter(|(_, is_given, _)| *is_given)
            .try_for_each(|(what, _, readers)| {
                let names: Vec<_> = readers
                    .iter()
                    .map(|method| format!("`{}`", method.name()))
                    .collect();
                require(
                    readers.contains(&self.method) || readers.contains(&kernel),
                    &format!(
                        "{what} has no effect on the method `{}`; it is for {}",
                        self.method.name(),
                        names.join(", ")
                    ),
                )
            })
    }

    /// Checks that the settings can serve a target of this dimension.
    pub fn validate(&self, dimension: usize) -> Result<(), Error> {
        require(
            (1..=1_000_000).contains(&self.chains),
            "the number of chains must be from 1 to 1000000",
        )?;
        require(self.draws > 0, "the number of draws must be at least 1")?;
        require(
            self.until_ess != Some(0),
            "the effective sample size to reach must be at least 1",
        )?;
        require(self.thin > 0, "the thinning interval must be at least 1")?;
        require(
            self.steps != Some(0),
            "the number of steps must be at least 1",
        )?;
        require(
            self.jitter
                .is_none_or(|jitter| (0.0..=1.0).contains(&jitter)),
            "the jitter must be from 0 to 1",
        )?;
        require(
            self.kernel.is_kernel(),
            "the kernel of tempering must be auto, nuts, hmc, mala or random-walk",
        )?;
        require(
            self.replicas
                .is_none_or(|replicas| (2..=10_000).contains(&replicas)),
            "the number of replicas must be from 2 to 10000",
        )?;
        require(
            self.batch_size != Some(0),
            "the batch size must be at least 1",
        )?;
        require(
            (0.0..=1.0).contains(&self.step_decay),
            "the step decay must be from 0 to 1",
        )?;
        require(
            self.threads != Some(0),
            "the number of threads must be at least 1",
        )?;
        require(
            self.step_size
                .is_none_or(|step| step > 0.0 && step.is_finite()),
            "the step size must be positive and finite",
        )?;
        require(
            self.target_accept
                .is_none_or(|target| target > 0.0 && target < 1.0),
            "the target acceptance must be between 0 and 1",
        )?;
        require(
            (1..=MAX_DEPTH).contains(&self.max_depth),
            &format!("the maximum depth must be from 1 to {MAX_DEPTH}"),
        )?;
        require(
            self.metric != Metric::Dense || dimension <= MAX_DENSE_DIMENSION,
            &format!(
                "a dense metric serves at most {MAX_DENSE_DIMENSION} parameters, not {dimension}"
            ),
        )
    }
}
