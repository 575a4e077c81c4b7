//! `ergode library` and `ergode bridgestan`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use ergode_draws::write_whole;

use super::installation::{Installation, quoted, write_executable};
use super::terminal::print;
use crate::{Error, TargetError, library};

const MAKEFILE: &str = include_str!("bridgestan.mk");

#[derive(clap::Args)]
pub struct Arguments {
    /// A Stan program
    model: PathBuf,
    /// Where the library goes [default: NAME_model.so beside NAME.stan]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Folders in which to look for included files, separated by commas; the
    /// program's own comes last
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    include_paths: Vec<PathBuf>,
}

pub fn run(arguments: Arguments, launcher: &[String]) -> Result<(), TargetError> {
    let model = &arguments.model;
    let program = ergode_lang::check_file_including(model, &arguments.include_paths)?;
    if program.has_int_parameters() {
        return Err("a library gives gradients, so its program can't have int parameters".into());
    }
    let name = format!("{}_model", model.file_stem().unwrap_or_default().display());
    // BridgeStan gives its libraries this ending on every system.
    let beside = || model.with_file_name(format!("{name}.so"));
    let output = arguments.output.unwrap_or_else(beside);
    let is_library = |ending| ["so", "dylib", "dll"].iter().any(|known| ending == *known);
    if !output.extension().is_some_and(is_library) {
        let problem = "the name of a library must end in .so, .dylib or .dll";
        return Err(Error::Usage(problem.into()).into());
    }
    let mut file = blank_library(launcher)?;
    library::fill(&mut file, &name, &program.sources.whole_text())
        .map_err(|why| format!("can't make {}: {why}", output.display()))?;
    write_whole(&output, &file)?;
    if cfg!(target_os = "macos") {
        sign(&output)?;
    }
    print(|out| writeln!(out, "{}", output.display()))
}

/// Makes a folder that BridgeStan's clients take for its source.
pub fn install(folder: &Path, launcher: &[String]) -> Result<(), TargetError> {
    // The launcher's package keeps its own.
    let library = launcher
        .is_empty()
        .then(|| blank_library(launcher))
        .transpose()?;
    let installation = Installation {
        of: "BridgeStan",
        makefile: ("Makefile", MAKEFILE),
        launcher,
    };
    let place = installation.write(folder, |place| match library {
        Some(library) => write_executable(&place.join("bin").join(library_name()), &library),
        None => Ok(()),
    })?;
    print(|out| {
        let name = folder.display();
        writeln!(
            out,
            "{name} now stands in for BridgeStan. For its clients and nutpie:"
        )?;
        writeln!(
            out,
            "  export BRIDGESTAN={}",
            quoted(&place.to_string_lossy())
        )
    })
}

fn library_name() -> String {
    format!("{DLL_PREFIX}ergode_c{DLL_SUFFIX}")
}

/// The C library that is beside this program. Python's command has a launcher, and
/// beside that a compiled module with the same functions.
fn blank_library(launcher: &[String]) -> Result<Vec<u8>, TargetError> {
    let module = if cfg!(windows) {
        "_ergode.pyd"
    } else {
        "_ergode.abi3.so"
    };
    let path = match launcher.last() {
        Some(script) => Path::new(script).with_file_name(module),
        None => std::env::current_exe()?.with_file_name(library_name()),
    };
    let advice = "In ergode's source, `cargo build --release` makes it in target/release";
    let unreadable = |why| format!("can't read {}: {why}. {advice}.", path.display());
    Ok(fs::read(&path).map_err(unreadable)?)
}

/// macOS won't load a library that has changed since it was signed.
fn sign(library: &Path) -> Result<(), TargetError> {
    let mut codesign = std::process::Command::new("codesign");
    codesign
        .args(["--force", "--sign", "-"])
        .arg(std::path::absolute(library)?);
    match codesign.output() {
        Ok(output) if output.status.success() => Ok(()),
        _ => Err(format!(
            "codesign failed on {}, so it can't be loaded",
            library.display()
        )
        .into()),
    }
}
