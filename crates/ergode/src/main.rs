//! The `ergode` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ergode::command_line::main(std::env::args_os(), &[]).into()
}
