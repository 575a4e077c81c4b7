//! `ergode sample`.

use super::common::{Drawing, one_of};
use super::interrupt::Interrupt;
use super::outcome::{attend, conclude};
use super::terminal::{tell, tell_each};
use crate::{Error, Method, Metric, Settings, TargetError};

const METRICS: [(&str, Metric); 5] = [
    ("auto", Metric::Auto),
    ("unit", Metric::Unit),
    ("diagonal", Metric::Diagonal),
    ("low-rank", Metric::LowRank),
    ("dense", Metric::Dense),
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    drawing: Drawing,
    /// Chains to run
    #[arg(long, value_name = "N", default_value_t = Settings::default().chains)]
    chains: usize,
    /// Keep drawing until every parameter has this bulk and tail ESS and R-hat
    /// under 1.01, up to 100000 draws a chain
    #[arg(long, value_name = "N")]
    until_ess: Option<u32>,
    /// Copy the data into the fit's folder, so that the fit can be sent on whole
    #[arg(long)]
    with_data: bool,
    /// Draw from the prior alone, with every observation left out
    #[arg(long, conflicts_with_all = ["init", "until_ess"])]
    prior: bool,
    /// Iterations for each kept draw
    #[arg(long, value_name = "N", default_value_t = Settings::default().thin)]
    thin: u64,
    /// Warm-up iterations of each chain; 0 adapts nothing [default: until
    /// tuned]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,
    /// The sampling algorithm
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(Method::NAMES))]
    method: Method,
    /// How warm-up whitens the posterior
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(&METRICS))]
    metric: Metric,
    /// A fixed leapfrog step, proposal sd (random-walk), angle (pcn), or e in
    /// x + (e/2) score + sqrt(e) z (Langevin) [default: adapted]
    #[arg(long, value_name = "X")]
    step_size: Option<f64>,
    /// The acceptance rate to adapt the step to; higher gives smaller steps and
    /// fewer divergences [default: the method's own]
    #[arg(long, value_name = "X")]
    target_accept: Option<f64>,
    /// Leapfrog steps in a trajectory of hmc or riemannian, or steps in an
    /// iteration of sgld or pcn [default: adapted]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// The share by which that number varies at random [default: 0 with
    /// --steps, otherwise 0.5]
    #[arg(long, value_name = "X")]
    jitter: Option<f64>,
    /// What moves each replica of tempering: auto, nuts, hmc, mala or
    /// random-walk
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(Method::NAMES))]
    #[arg(hide_possible_values = true)]
    kernel: Method,
    /// Replicas in each chain of tempering [default: adapted]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    /// Rows of data that each step of sgld reads [default: 32 to 256, by the
    /// number of parameters]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The step size of sgld falls as (1 + iteration/100) to minus this power,
    /// from 0 to 1
    #[arg(long, value_name = "X", default_value_t = Settings::default().step_decay)]
    step_decay: f64,
    /// Use each batch of sgld as it is, and never the whole gradient after the
    /// start
    #[arg(long)]
    no_control_variates: bool,
    /// The most times that a trajectory is doubled
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_depth)]
    max_depth: u32,
}

impl Arguments {
    fn settings(&self) -> Settings {
        Settings {
            method: self.method,
            chains: self.chains,
            draws: self.drawing.draws,
            until_ess: self.until_ess,
            thin: self.thin,
            warmup: self.warmup,
            metric: self.metric,
            step_size: self.step_size,
            target_accept: self.target_accept,
            steps: self.steps,
            jitter: self.jitter,
            kernel: self.kernel,
            replicas: self.replicas,
            batch_size: self.batch_size,
            step_decay: self.step_decay,
            control_variates: !self.no_control_variates,
            max_depth: self.max_depth,
            ..Settings::default()
        }
    }
}

pub fn run(arguments: Arguments, interrupt: &Interrupt) -> Result<(), TargetError> {
    let Drawing { start, draws } = &arguments.drawing;
    let (sampler, seed) = start.common.sampler(arguments.settings())?;
    let model = start.common.input.compile(seed)?;
    tell_each(model.warnings());
    for note in model.compiled().slow_code() {
        tell(format_args!("note: {note}\n"));
    }
    let copies = match arguments.with_data {
        true => Some((model.data_json(), start.init_json(&model)?)),
        false => None,
    };
    let folder = |kind: &str| {
        let folder = start.common.folder(kind)?;
        if let Some((data, init)) = &copies {
            let written = folder.write_data(data);
            let written = init.iter().fold(written, |earlier, init| {
                earlier.and(folder.write_init(init))
            });
            written.inspect_err(|_| folder.discard())?;
        }
        Ok::<_, Error>(folder)
    };
    if arguments.prior {
        let fit = sampler.prior(&model)?;
        let folder = folder("prior")?;
        fit.save(&folder)?;
        return conclude(&fit, &folder);
    }
    let (sampler, model) = start.apply(sampler, model, arguments.chains)?;
    let folder = folder("fit")?;
    let path = folder.path().to_owned();
    attend(&path, *draws, interrupt, |watch| {
        sampler.watch(watch).summarising().to_folder(&model, folder)
    })
}
