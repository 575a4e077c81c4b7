//! `ergode cmdstan DIR`: writes a folder that clients take for CmdStan.

use std::fs;
use std::io;
use std::path::Path;

use super::{Outcome, VERSION, say};

const MAKEFILE: &str = include_str!("makefile");

/// `launcher` is the command that runs ergode. If it is empty, that is this
/// program, which is copied.
pub(crate) fn install(folder: &Path, launcher: &[String]) -> Outcome {
    if !cfg!(unix) {
        return Err(
            "standing in for CmdStan needs make and a POSIX shell; on Windows, use WSL".into(),
        );
    }
    let is_ours = fs::read_to_string(folder.join("makefile"))
        .is_ok_and(|makefile| makefile.lines().next() == MAKEFILE.lines().next());
    let name = folder.display();
    let unwritable = |why| format!("can't make an installation in {name}: {why}");
    fs::create_dir_all(folder).map_err(unwritable)?;
    let folder = folder.canonicalize().map_err(unwritable)?;
    if !is_ours && fs::read_dir(&folder).map_err(unwritable)?.next().is_some() {
        return Err(format!(
            "{name} holds files that ergode didn't put there; name a new or empty folder"
        )
        .into());
    }
    write(&folder, launcher).map_err(unwritable)?;
    let path = quoted(&folder.to_string_lossy());
    say(&format!(
        "{name} now stands in for CmdStan {}. For cmdstanpy, cmdstanr and brms:",
        VERSION.join(".")
    ));
    say(&format!("  export CMDSTAN={path}"));
    Ok(())
}

fn write(folder: &Path, launcher: &[String]) -> io::Result<()> {
    // The makefile marks the folder as ours, so it comes first, and a failed
    // attempt can be repeated.
    let makefile = MAKEFILE.replace("@VERSION@", &VERSION.join("."));
    ergode_draws::write_whole(&folder.join("makefile"), makefile.as_bytes())
        .map_err(io::Error::other)?;
    let bin = folder.join("bin");
    fs::create_dir_all(&bin)?;
    // Clients write their lasting options to make/local.
    fs::create_dir_all(folder.join("make"))?;
    let ergode = if launcher.is_empty() {
        fs::read(std::env::current_exe()?)?
    } else {
        let words: Vec<_> = launcher.iter().map(|word| quoted(word)).collect();
        format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" ")).into()
    };
    write_executable(&bin.join("ergode"), &ergode)?;
    ["stanc", "stansummary", "diagnose"]
        .into_iter()
        .try_for_each(|tool| {
            let script =
                format!("#!/bin/sh\nexec \"${{0%/*}}/ergode\" stand-in {tool} -- \"$@\"\n");
            write_executable(&bin.join(tool), script.as_bytes())
        })
}

/// Replaces the file in one step, as the old one may be running.
pub(super) fn write_executable(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_file_name(format!(".ergode-{}", std::process::id()));
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    let written = io::Write::write_all(
        &mut options.write(true).create_new(true).open(&draft)?,
        contents,
    );
    written
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// As one word of the shell's.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
