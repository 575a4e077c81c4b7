//! Checks folders of programs, and lists those that are not accepted or refused
//! as they should be.
//!
//! `cargo run --release --example corpus -- --good FOLDER... --bad FOLDER...`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io, panic};

fn main() -> io::Result<ExitCode> {
    let mut are_good = true;
    let mut total = 0;
    let mut exceptions = 0;
    for argument in env::args().skip(1) {
        if matches!(argument.as_str(), "--good" | "--bad") {
            are_good = argument == "--good";
            continue;
        }
        for path in programs(Path::new(&argument))? {
            total += 1;
            if let Some(exception) = exception(&path, are_good) {
                exceptions += 1;
                println!("{}: {exception}", path.display());
            }
        }
    }
    println!("{exceptions} exceptions in {total} programs");
    Ok(if exceptions == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn exception(path: &Path, is_good: bool) -> Option<String> {
    let outcome =
        panic::catch_unwind(|| ergode_lang::check_file(path).map_err(|error| error.to_string()));
    match outcome {
        Err(_) => Some("panicked".into()),
        Ok(Ok(_)) if !is_good => Some("accepted".into()),
        Ok(Err(message)) if is_good => Some(message.lines().take(2).collect::<Vec<_>>().join(" ")),
        _ => None,
    }
}

/// The Stan files at or under a path, in order.
fn programs(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        let is_stan = path
            .extension()
            .is_some_and(|ending| ending == "stan" || ending == "stanfunctions");
        return Ok(Vec::from_iter(is_stan.then(|| path.into())));
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(programs(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}
