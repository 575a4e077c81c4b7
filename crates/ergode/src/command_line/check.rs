//! `ergode check`.

use super::input::Input;
use super::terminal::{print, tell_each};
use crate::TargetError;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Also warn of every parameter that has a flat prior
    #[arg(long)]
    pedantic: bool,
}

pub fn run(Arguments { input, pedantic }: Arguments) -> Result<(), TargetError> {
    let program = input.program()?;
    let described = (!input.data.is_empty()).then(|| input.compile(0).map(|it| it.describe()));
    let description = described.transpose()?;
    tell_each(if pedantic {
        program.pedantic_warnings()
    } else {
        program.warnings()
    });
    let name = input.model.display();
    print(|out| match description {
        Some(it) => writeln!(
            out,
            "{name} is valid, and so is its data.\n{}",
            it.trim_end()
        ),
        None => writeln!(out, "{name} is valid."),
    })
}
