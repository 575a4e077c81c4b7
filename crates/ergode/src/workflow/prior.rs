//! Draws from a program's prior, and its integral.

use ergode_compile::{Joint, PriorPlan};
use ergode_draws::element_names;
use ergode_sample::criticism::{LogRatio, log_integral};

use super::refit::{Part, Sampled};
use super::{Control, Reporting};
use crate::{Draws, Error, Header, Labels, Model, Settings, Target, Verdict};

/// The program may rule out all but one of so many draws.
const MOST_WASTE: u64 = 256;

/// How many draws measure the share that it keeps.
const DRAWS_FOR_SHARE: usize = 4000;

const MAY_BE_IMPROPER: &str =
    "Give it a proper prior, such as one that anchors a random walk's first element.";

/// Draws of the parameters' columns.
pub fn prior_draws(model: &Model, settings: &Settings, control: &Control) -> Result<Draws, Error> {
    let mut joint = model.compiled().joint()?;
    let mut verdict = Verdict {
        notes: joint.notes().to_vec(),
        ..Verdict::default()
    };
    let plan = joint.prior()?;
    let parameters = model.parameters();
    let columns = Vec::from_iter(
        parameters
            .iter()
            .flat_map(|it| element_names(&it.name, &it.dims)),
    );
    let values = (settings.draws as usize)
        .saturating_mul(settings.chains)
        .saturating_mul(columns.len());
    ergode_compile::require_memory(values.saturating_mul(2 * size_of::<f64>()))
        .map_err(|why| Error::Usage(format!("drawing from the prior {why}; take fewer draws")))?;
    let mut surplus = 1;
    let chains = loop {
        let length = settings.draws * surplus;
        let core = sample_core(
            &plan,
            model,
            Settings {
                draws: length,
                ..settings.clone()
            },
            control,
        )?;
        let chain = |index: usize| {
            let draw = |number: usize| {
                let point = core.points.get(index * length as usize + number);
                plan.draw(point.map_or(&[], Vec::as_slice), control.key(index, number))
            };
            let numbers = (0..length as usize).take_while(|_| control.go_on().is_ok());
            Vec::from_iter(numbers.filter_map(draw).take(settings.draws as usize))
        };
        let chains = Vec::from_iter((0..settings.chains).map(chain));
        control.go_on()?;
        if chains
            .iter()
            .all(|rows| rows.len() as u64 == settings.draws)
        {
            if let Some(name) = core.unconverged {
                verdict.report(
                    format!("The prior of `{name}` needed MCMC, which did not converge."),
                    MAY_BE_IMPROPER,
                );
            }
            break chains;
        }
        surplus *= 4;
        if surplus > MOST_WASTE {
            return Err(mostly_ruled_out());
        }
    };
    let header = Header {
        parameters: Some(columns.len()),
        columns,
        draws: Some(settings.draws),
        labels: Labels(model.labels().into_iter().collect()),
        notes: verdict.notes,
        problems: verdict.problems,
        ..Header::default()
    };
    Ok(Draws {
        header,
        chains: chains.iter().map(|rows| rows.concat()).collect(),
    })
}

fn mostly_ruled_out() -> Error {
    let problem = "a `reject` or a constraint on a transformed parameter rules out nearly all of the prior; \
        declare that constraint on the parameters";
    Error::Data(problem.into())
}

fn sample_core(
    plan: &PriorPlan,
    model: &Model,
    settings: Settings,
    control: &Control,
) -> Result<Sampled, Error> {
    match &plan.core {
        Some(code) => Part::new(code, model).sample(settings, &[], control),
        None => Ok(Sampled {
            points: Vec::new(),
            unconverged: None,
        }),
    }
}

/// The log of the integral of all the prior's terms, over the range that the
/// program allows.
pub fn log_prior_mass(
    joint: &mut Joint,
    model: &Model,
    control: &Control,
) -> Result<LogRatio, Error> {
    let plan = joint.prior()?;
    let mut mass = LogRatio {
        estimate: plan.log_mass,
        variance: 0.0,
    };
    if let Some(name) = plan
        .core
        .as_ref()
        .and_then(|code| Part::new(code, model).integer())
    {
        let problem = format!(
            "the prior of the integer `{name}` can't be normalised; give each element one density"
        );
        return Err(Error::Data(problem.into()));
    }
    let core = sample_core(&plan, model, control.settings(0), control)?;
    if let Some(name) = core.unconverged {
        let problem = format!(
            "draws from the prior of `{name}` don't converge, so it seems to be improper. {MAY_BE_IMPROPER}"
        );
        return Err(Error::Data(problem.trim_end_matches('.').into()));
    }
    if let Some(code) = &plan.core {
        let density = || {
            let mut runner = code.runner();
            let mut unused = vec![0.0; code.coordinates().len()];
            move |point: &[f64], gradient: &mut [f64]| {
                runner.log_density_gradient(
                    point,
                    if gradient.is_empty() {
                        &mut unused
                    } else {
                        gradient
                    },
                )
            }
        };
        let integral = log_integral(&core.points, density, control)?;
        mass.estimate += integral.estimate;
        mass.variance += integral.variance;
    }
    if plan.has_cuts() {
        let is_kept = |&number: &usize| {
            let point = core.points.get(number).map_or(&[][..], Vec::as_slice);
            plan.draw(point, control.key(0, number)).is_some()
        };
        // Most constraints hold whatever the parameters are, which a few draws show.
        let first_cut = (0..DRAWS_FOR_SHARE)
            .step_by(8)
            .find(|number| !is_kept(number));
        let kept = first_cut.map_or(DRAWS_FOR_SHARE, |_| {
            (0..DRAWS_FOR_SHARE).filter(is_kept).count()
        });
        let share = kept as f64 / DRAWS_FOR_SHARE as f64;
        if share * (MOST_WASTE as f64) < 1.0 {
            return Err(mostly_ruled_out());
        }
        mass.estimate += share.ln();
        mass.variance += (1.0 - share) / kept as f64;
    }
    Ok(mass)
}
