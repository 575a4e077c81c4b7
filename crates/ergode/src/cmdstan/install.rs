//! `ergode cmdstan DIR`: writes a folder that clients take for CmdStan.

use std::fs;
use std::io;
use std::path::Path;

use super::{Outcome, VERSION, say};
use crate::command_line::installation::{Installation, quoted, write_executable};

const MAKEFILE: &str = include_str!("makefile");

/// `launcher` is as an [`Installation`] has it.
pub(crate) fn install(folder: &Path, launcher: &[String]) -> Outcome {
    let installation = Installation {
        of: "CmdStan",
        makefile: (
            "makefile",
            &MAKEFILE.replace("@VERSION@", &VERSION.join(".")),
        ),
        launcher,
    };
    let name = folder.display();
    let folder = installation.write(folder, add_tools)?;
    let path = quoted(&folder.to_string_lossy());
    say(&format!(
        "{name} now stands in for CmdStan {}. For cmdstanpy, cmdstanr and brms:",
        VERSION.join(".")
    ));
    say(&format!("  export CMDSTAN={path}"));
    Ok(())
}

fn add_tools(folder: &Path) -> io::Result<()> {
    // Clients write their lasting options to make/local.
    fs::create_dir_all(folder.join("make"))?;
    let bin = folder.join("bin");
    ["stanc", "stansummary", "diagnose"]
        .into_iter()
        .try_for_each(|tool| {
            let script =
                format!("#!/bin/sh\nexec \"${{0%/*}}/ergode\" stand-in {tool} -- \"$@\"\n");
            write_executable(&bin.join(tool), script.as_bytes())
        })
}
