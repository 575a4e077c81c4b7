//! Runs. Each takes a `job`: a list of the `settings`, the `starts`, the variables
//! to `keep`, and any `output`.

use ergode::{Approach, Approximated, Fit, Resume, Sampler, Settings, Source, Started, binding};
use savvy::{FunctionSexp, ListSexp, RealSexp, Result, Sexp, savvy};

use crate::data::data;
use crate::fit::{Lent, claim, contents};
use crate::model::Model;
use crate::raise;
use crate::value::{R, field, optional, options, strings};
use crate::watch::watched;

pub fn settings(given: &ListSexp) -> Result<Settings> {
    binding::settings(options(given)?).map_err(raise)
}

/// Checks the given settings, and fills in the rest.
#[savvy]
fn complete_settings(given: ListSexp) -> Result<Sexp> {
    R::of(settings(&given)?).into_sexp()
}

pub fn sampler<'a>(job: &ListSexp) -> Result<Sampler<'a>> {
    let sampler = Sampler::new(settings(&field(job, "settings")?)?);
    let keep = optional(job, "keep")?.map(strings::<String>);
    Ok(keep.into_iter().fold(sampler, Sampler::keep))
}

/// The model with starts for `count` chains: from an earlier `fit`, within a
/// `radius`, or at `each` of some values in turn.
fn started(model: &Model, job: &ListSexp, count: usize) -> Result<Started> {
    let model = model.inner.clone();
    let starts: ListSexp = field(job, "starts")?;
    if let Some(fit) = optional(&starts, "fit")? {
        let draws = Lent::new(&fit)?.into_draws();
        return model.starting_from_fit(&draws, count).map_err(raise);
    }
    if let Some(radius) = optional(&starts, "radius")? {
        return Ok(model.starting_within(radius).into());
    }
    let Some(each) = optional::<ListSexp>(&starts, "each")? else {
        return Ok(model.into());
    };
    let mut sources: Vec<Box<dyn Source + Send>> = Vec::new();
    for parts in each.values_iter() {
        let values = data(&parts.try_into()?)?;
        sources.push(Box::new(model.clone().starting_from(values)));
    }
    Started::new(sources, None).map_err(raise)
}

/// A fit, and how often its generated quantities failed.
pub fn made(fit: Fit) -> R {
    R::named([
        ("failure", R::text_or_null(binding::failure(&fit.reports))),
        ("contents", contents(fit.draws, &fit.record)),
    ])
}

/// The job also says whether the parameters are `fixed`.
#[savvy]
fn sample(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let chains = settings(&field(&job, "settings")?)?.chains;
    let source = started(model, &job, chains)?;
    let sampler = sampler(&job)?;
    let folder = optional(&job, "output")?.map(|it| claim(&it)).transpose()?;
    let is_fixed: bool = field(&job, "fixed")?;
    let fit = watched(&watch, |watch| {
        let sampler = sampler.watch(watch);
        match folder {
            _ if is_fixed => {
                let fit = sampler.fixed(&source)?;
                folder.map_or(Ok(()), |folder| fit.save(&folder))?;
                Ok(fit)
            }
            Some(folder) => sampler.to_folder(&source, folder)?.into_memory(),
            None => sampler.to_memory(&source),
        }
    })?;
    made(fit).into_sexp()
}

/// The chains and the draws of the fit in a folder.
#[savvy]
fn planned_run(path: &str) -> Result<Sexp> {
    let resume = Resume::open(path).map_err(raise)?;
    R::named([
        ("chains", R::of(&resume.record().settings["chains"])),
        ("draws", R::of(resume.planned_draws())),
    ])
    .into_sexp()
}

/// The job has the folder's `path` and its `chains`. Its settings may have `draws`
/// and `threads`.
#[savvy]
fn resume(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let mut resume = Resume::open(field::<&str>(&job, "path")?).map_err(raise)?;
    let given: ListSexp = field(&job, "settings")?;
    let checked = settings(&given)?;
    if given.get("draws").is_some() {
        resume = resume.draws(checked.draws).map_err(raise)?;
    }
    let resume = checked.threads.into_iter().fold(resume, Resume::threads);
    let chains: f64 = field(&job, "chains")?;
    let source = started(model, &job, chains as usize)?;
    let fit = watched(&watch, |watch| {
        resume.watch(watch).run(&source)?.into_memory()
    })?;
    made(fit).into_sexp()
}

/// The job also has the approach's `name` and `options`, and perhaps a `mode`.
/// Beside the fit it returns the mode or the mean, unconstrained, and any saved
/// iterations.
#[savvy]
fn approximate(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let given = options(&field(&job, "options")?)?;
    let mut approach = binding::approach(field(&job, "name")?, given).map_err(raise)?;
    if let Approach::Laplace(laplace) = &mut approach {
        laplace.mode = optional::<RealSexp>(&job, "mode")?.map(|it| it.to_vec());
    }
    let source = started(model, &job, approach.paths())?;
    let sampler = sampler(&job)?;
    let Approximated { fit, findings } = watched(&watch, |watch| {
        sampler.watch(watch).approximate(&source, &approach)
    })?;
    let width = fit.draws.header.columns.len();
    R::named([
        ("made", made(fit)),
        ("point", R::Numbers(findings.point)),
        ("iterations", R::Matrix(width, findings.iterations)),
    ])
    .into_sexp()
}

/// The job also has the `fit` whose draws are used.
#[savvy]
fn generate(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let draws = Lent::new(&field(&job, "fit")?)?.into_draws();
    let sampler = sampler(&job)?;
    let fit = watched(&watch, |watch| {
        sampler.watch(watch).generate(&model.inner, &draws)
    })?;
    made(fit).into_sexp()
}
