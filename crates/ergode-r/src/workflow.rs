//! Checks and comparisons of fits. Each takes a `job` with its `settings`, and any
//! `fit`. A result crosses as its contents and its text.

use std::fmt::Display;

use ergode::workflow::{self, Control, LeaveOut, Loo, Posterior, Score};
use ergode::{Draws, Error, StoredFit, binding};
use savvy::{FunctionSexp, ListSexp, RawSexp, Result, Sexp, savvy};
use serde::Serialize;

use crate::data::data;
use crate::fit::Lent;
use crate::model::Model;
use crate::raise;
use crate::run::{made, sampler, settings};
use crate::value::{R, field, optional, options};
use crate::watch::{supervised, watched};

fn shown(result: &(impl Display + Serialize)) -> Result<Sexp> {
    R::named([("contents", R::of(result)), ("text", R::text(result))]).into_sexp()
}

/// It also crosses as the `bytes` that `compare` takes.
fn scored(score: Score) -> Result<Sexp> {
    let (contents, text) = match &score {
        Score::Loo(loo) => (R::of(loo), R::text(loo)),
        Score::Evidence(evidence) => (R::of(evidence), R::text(evidence)),
    };
    let bytes = R::Bytes(score.to_bytes());
    R::named([("contents", contents), ("text", text), ("bytes", bytes)]).into_sexp()
}

fn controlled<T: Send>(
    job: &ListSexp,
    watch: &FunctionSexp,
    check: impl FnOnce(Control) -> std::result::Result<T, Error> + Send,
) -> Result<T> {
    let settings = settings(&field(job, "settings")?)?;
    let control = Control {
        threads: settings.threads,
        ..Control::new(settings.seed)
    };
    let stop = control.stop.clone();
    watched(watch, |watch| {
        binding::supervised_with(&stop, || check(control), &mut || watch(&[]))?
    })
}

fn draws(job: &ListSexp) -> Result<Draws> {
    Ok(Lent::new(&field(job, "fit")?)?.into_draws())
}

fn with_posterior<T: Send>(
    model: &Model,
    job: &ListSexp,
    watch: &FunctionSexp,
    check: impl FnOnce(Posterior) -> std::result::Result<T, Error> + Send,
) -> Result<T> {
    let draws = draws(job)?;
    let model = &model.inner;
    controlled(job, watch, |control| {
        check(Posterior::new(model, &draws, control)?)
    })
}

/// The model of the fit in a folder.
#[savvy]
fn stored_model(path: &str, watch: FunctionSexp) -> Result<Model> {
    Ok(supervised(&watch, || StoredFit::open(path)?.model(None))?.into())
}

#[savvy]
fn data_json(model: &Model) -> Result<Sexp> {
    R::text(model.inner.data_json()).into_sexp()
}

/// The job's `options` say what is left out.
#[savvy]
fn loo(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let given = options(&field(&job, "options")?)?;
    let leave_out = binding::filled(LeaveOut::default(), given, "loo", |_| Ok(()));
    let leave_out = leave_out.map_err(raise)?;
    let loo = with_posterior(model, &job, &watch, |it| it.loo(&leave_out))?;
    scored(Score::Loo(loo))
}

/// For a fit that has no model.
#[savvy]
fn loo_from_log_lik(job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let draws = draws(&job)?;
    let loo = controlled(&job, &watch, |control| Loo::from_log_lik(&draws, &control))?;
    scored(Score::Loo(loo))
}

#[savvy]
fn evidence(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let evidence = with_posterior(model, &job, &watch, |it| it.evidence())?;
    scored(Score::Evidence(evidence))
}

/// Compares a named list of scores, which are all of one kind.
#[savvy]
fn compare(scores: ListSexp) -> Result<Sexp> {
    let mut loos = Vec::new();
    let mut evidences = Vec::new();
    for (name, score) in scores.iter() {
        let bytes = RawSexp::try_from(score)?;
        match Score::from_bytes(bytes.as_slice()).map_err(raise)? {
            Score::Loo(loo) => loos.push((name.into(), loo)),
            Score::Evidence(evidence) => evidences.push((name.into(), evidence)),
        }
    }
    if evidences.is_empty() {
        shown(&workflow::compare(loos).map_err(raise)?)
    } else {
        shown(&workflow::bayes_factors(evidences).map_err(raise)?)
    }
}

#[savvy]
fn sensitivity(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    shown(&with_posterior(model, &job, &watch, |it| it.sensitivity())?)
}

/// The job may have new `data`, and the `most` draws to use.
#[savvy]
fn predict(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let new = optional(&job, "data")?.map(|it| data(&it)).transpose()?;
    let most = optional::<f64>(&job, "most")?.map_or(usize::MAX, |it| it as usize);
    let predictions = with_posterior(model, &job, &watch, |it| it.thinned(most).predict(new))?;
    R::named([
        ("made", made(predictions.fit)),
        ("statistics", R::of(predictions.statistics)),
    ])
    .into_sexp()
}

/// The job has the number of `simulations`.
#[savvy]
fn calibrate(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let simulations = field::<f64>(&job, "simulations")? as usize;
    let model = &model.inner;
    let calibrate = |control| workflow::calibrate(model, simulations, &control);
    shown(&controlled(&job, &watch, calibrate)?)
}

#[savvy]
fn sample_prior(model: &Model, job: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let sampler = sampler(&job)?;
    let fit = watched(&watch, |watch| sampler.watch(watch).prior(&model.inner))?;
    made(fit).into_sexp()
}
