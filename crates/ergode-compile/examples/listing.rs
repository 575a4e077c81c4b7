//! Prints a program's term graph after each pass, and then its plan.
//!
//! ```text
//! cargo run --release --example listing -- PROGRAM.stan [DATA.json]
//! ```

use std::error::Error;
use std::path::PathBuf;

use ergode_compile::{Data, Model, Options};
use ergode_jit::Isa;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let path = paths.next().ok_or("give the path of a Stan program")?;
    let program = ergode_lang::check_file(&path).map_err(|error| error.to_string())?;
    let data = match paths.next() {
        Some(path) => Data::from_file(&path)?,
        None => Data::default(),
    };
    let options = Options {
        seed: 1,
        isa: Isa::from_env()?,
        verify: true,
    };
    print!("{}", Model::new(program, data, options)?.listing()?);
    Ok(())
}
