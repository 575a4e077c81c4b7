//! Every back end against the interpreter, and the interpreter against finite
//! differences.

mod compare;
mod complex;
mod conditionals;
mod curvature;
mod differences;
mod factors;
mod generate;
mod layers;
mod minibatch;
mod programs;
mod random;
mod tuples;
mod written;

use ergode_compile::{Data, Model, Options};
use ergode_jit::Isa;

fn compile(source: &str, isa: Isa) -> Model {
    compile_with(source, "{}", isa)
}

fn compile_with(source: &str, json: &str, isa: Isa) -> Model {
    let program = ergode_lang::check_source("test.stan", source, &[])
        .unwrap_or_else(|error| panic!("{error}"));
    let data = Data::from_json(json.as_bytes()).unwrap();
    Model::new(
        program,
        data,
        Options {
            seed: 1,
            isa,
            verify: true,
        },
    )
    .unwrap_or_else(|error| panic!("{error}"))
}

/// `ERGODE_PROGRAMS=FIRST..END` picks other programs than the usual quick few.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("ERGODE_PROGRAMS").unwrap_or("0..200".to_owned());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}
