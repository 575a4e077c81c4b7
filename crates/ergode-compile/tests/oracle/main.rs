//! Every back end against the interpreter, and the interpreter against finite
//! differences.

mod compare;
mod complex;
mod conditionals;
mod control;
mod curvature;
mod differences;
mod factors;
mod generate;
mod inner_loops;
mod laplace;
mod layers;
mod marginal;
mod minibatch;
mod programs;
mod random;
mod sharing;
mod tuples;
mod written;

use ergode_compile::{Data, Model, Options};
use ergode_jit::Isa;

fn compile(source: &str, isa: Isa) -> Model {
    compile_with(source, "{}", isa)
}

fn compile_with(source: &str, json: &str, isa: Isa) -> Model {
    try_compile(source, json, isa).unwrap_or_else(|error| panic!("{error}"))
}

fn try_compile(source: &str, json: &str, isa: Isa) -> Result<Model, String> {
    let program =
        ergode_lang::check_source("test.stan", source, &[]).map_err(|error| error.to_string())?;
    let data = Data::from_json(json.as_bytes()).map_err(|error| error.to_string())?;
    let options = Options {
        seed: 1,
        isa,
        verify: true,
    };
    Model::new(program, data, options).map_err(|error| error.to_string())
}

/// `ERGODE_PROGRAMS=FIRST..END` picks other programs than the usual quick few.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("ERGODE_PROGRAMS").unwrap_or("0..200".to_owned());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}
