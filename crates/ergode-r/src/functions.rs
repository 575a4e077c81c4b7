//! A program's own functions.

use ergode::{Returned, Signature};
use savvy::{FunctionSexp, ListSexp, Result, Sexp, savvy};

use crate::data::data;
use crate::model::program;
use crate::raise;
use crate::value::R;
use crate::watch::supervised;

#[savvy]
struct Functions(ergode::Functions);

#[savvy]
fn compile_functions(source: ListSexp) -> Result<Functions> {
    let functions = ergode::Functions::new(program(&source)?);
    functions.map(Functions).map_err(raise)
}

/// The name and the arguments of each overload, and whether it takes and returns
/// only single numbers.
#[savvy]
fn signatures(functions: &Functions) -> Result<Sexp> {
    let entry = |signature: &Signature| {
        let (names, types): (Vec<_>, Vec<_>) = signature.parameters.iter().cloned().unzip();
        let mut types = types.into_iter().chain(signature.result);
        let is_scalar = types.all(|ty| ty.is_plain() && ty.rank() == 0);
        R::named([
            ("name", R::text(&signature.name)),
            ("arguments", R::Strings(names)),
            ("is_scalar", R::of(is_scalar)),
        ])
    };
    R::List(functions.0.signatures().iter().map(entry).collect()).into_sexp()
}

#[savvy]
fn argument_names(functions: &Functions, name: &str, count: i32) -> Result<Sexp> {
    let names = functions.0.argument_names(name, count as usize);
    R::of(names.map_err(raise)?).into_sexp()
}

#[savvy]
fn call_function(
    functions: &Functions,
    name: &str,
    arguments: ListSexp,
    seed: f64,
    watch: FunctionSexp,
) -> Result<Sexp> {
    let arguments = data(&arguments)?;
    let result = supervised(&watch, || functions.0.call(name, arguments, seed as u64))?;
    returned(result).into_sexp()
}

fn returned(result: Returned) -> R {
    match result {
        Returned::Nothing => R::Null,
        Returned::Tuple(members) => R::List(members.into_iter().map(returned).collect()),
        Returned::Array {
            dims,
            values,
            integer,
            complex,
        } => R::named([
            ("dims", R::of(dims)),
            ("values", R::Numbers(values)),
            ("integer", R::of(integer)),
            ("complex", R::of(complex)),
        ]),
    }
}
