//! A Stan program with its data.

use std::cell::RefCell;

use ergode::{Error, Evaluator, Program, Target, Terms};
use ergode_draws::{bracketed, element_names};
use savvy::{FunctionSexp, ListSexp, RealSexp, Result, Sexp, StringSexp, savvy, savvy_err};

use crate::data::data;
use crate::raise;
use crate::value::{R, field, optional, strings};
use crate::watch::supervised;

#[savvy]
pub struct Model {
    pub inner: ergode::Model,
    evaluator: RefCell<Evaluator>,
}

impl From<ergode::Model> for Model {
    fn from(inner: ergode::Model) -> Model {
        Model {
            evaluator: inner.evaluator().into(),
            inner,
        }
    }
}

/// Reads a program, given as its `file` or its `code`, and its `include_paths`.
pub fn program(source: &ListSexp) -> Result<Program> {
    let folders = strings(field(source, "include_paths")?);
    match optional::<&str>(source, "file")? {
        Some(path) => Program::from_file(path, &folders),
        None => Program::from_source(field(source, "code")?, &folders),
    }
    .map_err(raise)
}

/// The text of a program, with what it includes.
#[savvy]
fn read_program(source: ListSexp) -> Result<Sexp> {
    R::text(program(&source)?.code()).into_sexp()
}

#[savvy]
fn compile(source: ListSexp, parts: ListSexp, seed: f64, watch: FunctionSexp) -> Result<Model> {
    let program = program(&source)?;
    let data = data(&parts)?;
    let compile = || program.compile(data, seed as u64, Terms::default());
    Ok(supervised(&watch, compile)?.into())
}

#[savvy]
fn without_jacobian(model: &Model, watch: FunctionSexp) -> Result<Model> {
    let terms = Terms {
        jacobian: false,
        ..Terms::default()
    };
    let model = &model.inner;
    Ok(supervised(&watch, || model.with_terms(terms))?.into())
}

/// What R keeps of a model, so that it can answer without the compiled code.
#[savvy]
fn outline(model: &Model) -> Result<Sexp> {
    let model = &model.inner;
    let variables = model.variables();
    let messages = model.warnings();
    R::named([
        ("code", R::text(model.code())),
        (
            "messages",
            R::Strings(messages.iter().map(ToString::to_string).collect()),
        ),
        (
            "is_note",
            R::Logicals(messages.iter().map(|it| it.is_note).collect()),
        ),
        ("dimension", R::of(model.dimension())),
        (
            "names",
            R::Strings(variables.iter().map(|it| it.name.clone()).collect()),
        ),
        (
            "dims",
            R::List(variables.iter().map(|it| R::of(&it.dims)).collect()),
        ),
        (
            "derived",
            R::Logicals(variables.iter().map(|it| it.derived).collect()),
        ),
    ])
    .into_sexp()
}

#[savvy]
fn describe(model: &Model, watch: FunctionSexp) -> Result<Sexp> {
    let model = &model.inner;
    R::text(supervised(&watch, || Ok(model.describe()))?).into_sexp()
}

/// The log density, and after it the gradient if that is wanted.
#[savvy]
fn log_density(
    model: &Model,
    point: RealSexp,
    gradient: bool,
    watch: FunctionSexp,
) -> Result<Sexp> {
    let point = model.points(&point, 1)?[0];
    let evaluator = &mut *model.evaluator.borrow_mut();
    let mut slopes = gradient.then(|| vec![0.0; point.len()]);
    let value = match evaluator.natively(point, slopes.as_deref_mut()) {
        Some(value) => value,
        None => supervised(&watch, || {
            match &mut slopes {
                Some(slopes) => evaluator.log_density_gradient(point, slopes),
                None => evaluator.log_density(point),
            }
            .map_err(|fault| Error::Data(fault.into()))
        })?,
    };
    let mut slopes = slopes.unwrap_or_default();
    if !value.is_finite() {
        slopes.fill(f64::NAN);
    }
    R::Numbers([vec![value], slopes].concat()).into_sexp()
}

#[savvy]
fn explain(model: &Model, point: RealSexp, watch: FunctionSexp) -> Result<Sexp> {
    let point = model.points(&point, 1)?[0];
    let model = &model.inner;
    R::text_or_null(supervised(&watch, || Ok(model.explain(point)))?).into_sexp()
}

/// The variables at each column of `points`, and the first reason for which some
/// are missing.
#[savvy]
fn constrain(model: &Model, points: RealSexp, seed: f64, watch: FunctionSexp) -> Result<Sexp> {
    let points = model.points(&points, columns(&points))?;
    let variables = model.inner.variables();
    let columns = variables
        .iter()
        .flat_map(|it| element_names(&it.name, &it.dims));
    let names = Vec::from_iter(columns.map(|it| bracketed(&it)));
    let width = names.len();
    let evaluator = &mut *model.evaluator.borrow_mut();
    let mut rows = vec![0.0; width * points.len()];
    let mut failure = None;
    supervised(&watch, || {
        let draws = points.iter().zip(rows.chunks_exact_mut(width.max(1)));
        for (key, (point, row)) in (seed as u64..).zip(draws) {
            let written = evaluator.write_draw(point, key, row);
            let reason = written.map_err(|fault| Error::Data(fault.into()))?;
            failure = failure.take().or(reason);
        }
        Ok(())
    })?;
    R::named([
        ("names", R::Strings(names)),
        ("values", R::Matrix(width, rows)),
        ("failure", R::text_or_null(failure)),
    ])
    .into_sexp()
}

#[savvy]
fn unconstrain(model: &Model, parts: ListSexp, watch: FunctionSexp) -> Result<Sexp> {
    let values = data(&parts)?;
    let model = &model.inner;
    R::Numbers(supervised(&watch, || model.unconstrain(values))?).into_sexp()
}

/// The point of each column of `draws`, whose elements have these `names`.
#[savvy]
fn unconstrain_draws(
    model: &Model,
    names: StringSexp,
    draws: RealSexp,
    watch: FunctionSexp,
) -> Result<Sexp> {
    let names: Vec<String> = strings(names);
    let draws = draws.as_slice().chunks_exact(names.len().max(1));
    let model = &model.inner;
    let point = |draw| model.unconstrain(model.values_in(&names, draw)?);
    let points: Vec<_> = supervised(&watch, || draws.map(point).collect())?;
    R::Matrix(model.dimension(), points.concat()).into_sexp()
}

impl Model {
    /// So many unconstrained points, which lie one after another.
    fn points<'a>(&self, values: &'a RealSexp, count: usize) -> Result<Vec<&'a [f64]>> {
        let length = self.inner.dimension();
        if values.len() != length * count {
            let given = values.len() / count.max(1);
            return Err(savvy_err!(
                "an unconstrained point of this model has {length} values, not {given}"
            ));
        }
        let point = |index| &values.as_slice()[index * length..][..length];
        Ok((0..count).map(point).collect())
    }
}

/// A vector is one column.
fn columns(matrix: &RealSexp) -> usize {
    match matrix.get_dim() {
        Some(&[_, columns]) => columns as usize,
        _ => 1,
    }
}
