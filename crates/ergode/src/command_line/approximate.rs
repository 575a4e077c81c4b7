//! `ergode optimize`, `laplace`, `pathfinder`, `variational` and `generate`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::common::{Common, Drawing, Start, one_of};
use super::interrupt::Interrupt;
use super::outcome::conclude;
use super::terminal::{tell, tell_each};
use crate::{
    Algorithm, Approach, Approximated, Error, Family, Findings, Laplace, Model, Optimize,
    Pathfinder, Sampler, Settings, TargetError, Terms, Tolerances, Variational,
};

const ALGORITHMS: [(&str, Algorithm); 3] = [
    ("lbfgs", Algorithm::Lbfgs),
    ("bfgs", Algorithm::Bfgs),
    ("newton", Algorithm::Newton),
];
const FAMILIES: [(&str, Family); 2] = [
    ("mean-field", Family::MeanField),
    ("full-rank", Family::FullRank),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find a mode: by default that of the parameters as they are declared
    Optimize {
        #[command(flatten)]
        start: Start,
        /// Find the mode of the unconstrained parameters instead
        #[arg(long)]
        jacobian: bool,
        /// Also write every iteration, to iterations.csv
        #[arg(long)]
        save_iterations: bool,
        #[command(flatten)]
        search: ModeOptions,
    },
    /// Draw from the normal that has the posterior's mode and curvature
    Laplace {
        #[command(flatten)]
        drawing: Drawing,
        /// The mode, as Stan JSON or as the folder or CSV file of
        /// `optimize --jacobian` [default: search for it]
        #[arg(long, value_name = "FILE", conflicts_with = "init")]
        mode: Option<PathBuf>,
        /// Leave the Jacobian out, for standard errors around the mode of plain
        /// `optimize`
        #[arg(long)]
        no_jacobian: bool,
        #[command(flatten)]
        search: ModeOptions,
    },
    /// Draw from the best normals along several paths uphill, and resample by
    /// importance
    Pathfinder {
        #[command(flatten)]
        drawing: Drawing,
        /// Paths to follow
        #[arg(long, value_name = "N", default_value_t = Pathfinder::default().paths)]
        paths: usize,
        /// Draws of each path to choose among
        #[arg(long, value_name = "N", default_value_t = Pathfinder::default().draws_per_path)]
        draws_per_path: u64,
        /// Draws by which each normal on a path is judged
        #[arg(long, value_name = "N", default_value_t = Pathfinder::default().elbo_draws)]
        elbo_draws: usize,
        /// Keep all the draws of every path, unweighted
        #[arg(long, conflicts_with = "draws")]
        no_resample: bool,
        #[command(flatten)]
        search: SearchOptions,
    },
    /// Draw from the normal that has the greatest evidence lower bound (ELBO)
    Variational {
        #[command(flatten)]
        drawing: Drawing,
        /// Whether the normal has correlations
        #[arg(long, value_name = "NAME", default_value = "mean-field", value_parser = one_of(&FAMILIES))]
        family: Family,
        /// The most steps to take
        #[arg(long, value_name = "N", default_value_t = Variational::default().iterations)]
        iterations: u64,
        /// Draws behind each gradient [default: 32 to 512, or for full rank 4
        /// for each parameter and at least 64]
        #[arg(long, value_name = "N")]
        gradient_draws: Option<usize>,
        /// Go on at least until the ELBO's relative change is under this
        #[arg(long, value_name = "X")]
        tolerance: Option<f64>,
        /// Take stochastic gradient steps of this size, as Stan's eta does
        /// [default: L-BFGS on fixed draws]
        #[arg(long, value_name = "X")]
        step_size: Option<f64>,
    },
    /// Compute generated quantities for existing draws, perhaps with new data
    Generate {
        #[command(flatten)]
        common: Common,
        /// A fit's folder, or a Stan CSV file for each chain, with a column for
        /// each parameter
        #[arg(long, value_name = "FIT", required = true, num_args = 1..)]
        fit: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "The search")]
pub struct ModeOptions {
    /// Where the direction of a step comes from
    #[arg(long, value_name = "NAME", default_value = "lbfgs", value_parser = one_of(&ALGORITHMS))]
    algorithm: Algorithm,
    /// Search from this many starts, and keep the best mode
    #[arg(long, value_name = "N", default_value_t = Optimize::default().starts)]
    starts: usize,
    #[command(flatten)]
    search: SearchOptions,
}

impl ModeOptions {
    fn settings(&self) -> Optimize {
        Optimize {
            algorithm: self.algorithm,
            starts: self.starts,
            ..self.search.over(Optimize::default())
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The search")]
pub struct SearchOptions {
    /// The most steps to take [default: 10000, or 1000 for a path]
    #[arg(long, value_name = "N")]
    iterations: Option<u64>,
    /// The steps that L-BFGS remembers [default: 20, or 10 for a path]
    #[arg(long, value_name = "N")]
    history: Option<usize>,
    /// Stop when a step gains less than this [default: 1e-12]
    #[arg(long, value_name = "X")]
    tol_obj: Option<f64>,
    /// Likewise, relative to the log density and in machine epsilons [default:
    /// 1e4]
    #[arg(long, value_name = "X")]
    tol_rel_obj: Option<f64>,
    /// Stop when the gradient is shorter than this [default: 1e-8]
    #[arg(long, value_name = "X")]
    tol_grad: Option<f64>,
    /// Stop when the next step promises less than this, in those relative units
    /// [default: 1e3]
    #[arg(long, value_name = "X")]
    tol_rel_grad: Option<f64>,
    /// Stop when a step is shorter than this [default: 1e-8]
    #[arg(long, value_name = "X")]
    tol_param: Option<f64>,
}

impl SearchOptions {
    fn over(&self, defaults: Optimize) -> Optimize {
        let usual = defaults.tolerances;
        Optimize {
            iterations: self.iterations.unwrap_or(defaults.iterations),
            history: self.history.unwrap_or(defaults.history),
            tolerances: Tolerances {
                tol_obj: self.tol_obj.unwrap_or(usual.tol_obj),
                tol_rel_obj: self.tol_rel_obj.unwrap_or(usual.tol_rel_obj),
                tol_grad: self.tol_grad.unwrap_or(usual.tol_grad),
                tol_rel_grad: self.tol_rel_grad.unwrap_or(usual.tol_rel_grad),
                tol_param: self.tol_param.unwrap_or(usual.tol_param),
            },
            ..defaults
        }
    }
}

pub fn run(command: Command, interrupt: &Interrupt) -> Result<(), TargetError> {
    let mut has_jacobian = true;
    let mut mode_file = None;
    let (Drawing { start, draws }, mut approach) = match command {
        Command::Generate { common, fit } => {
            return make(
                &common,
                "generate",
                (1, true),
                interrupt,
                |sampler, model| {
                    let sampler = sampler.label("fit", fit[0].display());
                    let fit = sampler.generate(&model, &crate::load(&fit, common.threads)?)?;
                    Ok(Approximated {
                        fit,
                        findings: Findings::default(),
                    })
                },
            );
        }
        Command::Optimize {
            start,
            jacobian,
            save_iterations,
            search,
        } => {
            has_jacobian = jacobian;
            let search = Optimize {
                save_iterations,
                ..search.settings()
            };
            (Drawing { start, draws: 1 }, Approach::Optimize(search))
        }
        Command::Laplace {
            drawing,
            mode,
            no_jacobian,
            search,
        } => {
            has_jacobian = !no_jacobian;
            mode_file = mode;
            (
                drawing,
                Approach::Laplace(Laplace {
                    search: search.settings(),
                    ..Laplace::default()
                }),
            )
        }
        Command::Pathfinder {
            drawing,
            paths,
            draws_per_path,
            elbo_draws,
            no_resample,
            search,
        } => {
            let search = search.over(Pathfinder::default().search);
            let resample = !no_resample;
            let settings = Pathfinder {
                paths,
                draws_per_path,
                elbo_draws,
                resample,
                search,
                ..Pathfinder::default()
            };
            (drawing, Approach::Pathfinder(settings))
        }
        Command::Variational {
            drawing,
            family,
            iterations,
            gradient_draws,
            tolerance,
            step_size,
        } => {
            let usual = Variational::default();
            let settings = Variational {
                family,
                iterations,
                gradient_draws,
                tolerance,
                step_size,
                ..usual
            };
            (drawing, Approach::Variational(settings))
        }
    };
    approach.validate(0).map_err(Error::from)?;
    make(
        &start.common,
        approach.name(),
        (draws, has_jacobian),
        interrupt,
        |mut sampler, model| {
            if let (Approach::Laplace(laplace), Some(path)) = (&mut approach, mode_file) {
                laplace.mode = Some(model.read_point(&path)?);
                sampler = sampler.label("mode", path.display());
            }
            let (sampler, model) = start.apply(sampler, model, approach.paths())?;
            sampler
                .label("jacobian", has_jacobian)
                .approximate(&model, &approach)
        },
    )
}

/// Compiles the model, has `work` make a result in memory, and saves that.
fn make(
    common: &Common,
    name: &str,
    (draws, jacobian): (u64, bool),
    interrupt: &Interrupt,
    work: impl FnOnce(Sampler, Model) -> Result<Approximated, Error>,
) -> Result<(), TargetError> {
    let (sampler, seed) = common.sampler(Settings {
        draws,
        ..Settings::default()
    })?;
    let model = common.input.compile_with(
        seed,
        Terms {
            jacobian,
            ..Terms::default()
        },
    )?;
    tell_each(model.warnings());
    let outcome = interrupt.deferred(|interrupted| {
        let folder = common.folder(name)?;
        let watch = |_: &[_]| {
            if interrupted() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let made = work(sampler.watch(watch), model).inspect_err(|_| folder.discard())?;
        made.save(&folder).map(|()| (made.fit, folder))
    });
    match outcome {
        Ok((fit, folder)) => conclude(&fit, &folder),
        Err(error) if error.is_interruption() => {
            tell("Interrupted. Nothing was written.");
            Ok(())
        }
        Err(error) => Err(error.into()),
    }
}
