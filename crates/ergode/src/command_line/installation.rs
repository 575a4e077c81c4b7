//! A folder that stands in for another program's, with a makefile and a way to run
//! ergode.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::TargetError;

pub(crate) struct Installation<'a> {
    /// The program that it stands in for.
    pub of: &'a str,
    /// The name of its makefile and the text, whose first line marks a folder as ours.
    pub makefile: (&'a str, &'a str),
    /// The command that runs ergode. If it is empty, that is this program, which is
    /// copied.
    pub launcher: &'a [String],
}

impl Installation<'_> {
    /// Writes the makefile and `bin/ergode`, and lets `complete` add to them. Returns
    /// the folder's full path.
    pub fn write(
        &self,
        folder: &Path,
        complete: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<PathBuf, TargetError> {
        if !cfg!(unix) {
            let needs = "needs make and a POSIX shell; on Windows, use WSL";
            return Err(format!("standing in for {} {needs}", self.of).into());
        }
        let (makefile, text) = self.makefile;
        let is_ours = fs::read_to_string(folder.join(makefile))
            .is_ok_and(|found| found.lines().next() == text.lines().next());
        let name = folder.display();
        let unwritable = |why| format!("can't make an installation in {name}: {why}");
        fs::create_dir_all(folder).map_err(unwritable)?;
        let folder = folder.canonicalize().map_err(unwritable)?;
        if !is_ours && fs::read_dir(&folder).map_err(unwritable)?.next().is_some() {
            let advice = "name a new or empty folder";
            return Err(
                format!("{name} holds files that ergode didn't put there; {advice}").into(),
            );
        }
        self.write_files(&folder).map_err(unwritable)?;
        complete(&folder).map_err(unwritable)?;
        Ok(folder)
    }

    fn write_files(&self, folder: &Path) -> io::Result<()> {
        // The makefile comes first, so that a failed attempt can be repeated.
        let (makefile, text) = self.makefile;
        ergode_draws::write_whole(&folder.join(makefile), text.as_bytes())
            .map_err(io::Error::other)?;
        fs::create_dir_all(folder.join("bin"))?;
        let ergode = if self.launcher.is_empty() {
            fs::read(std::env::current_exe()?)?
        } else {
            let words: Vec<_> = self.launcher.iter().map(|word| quoted(word)).collect();
            format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" ")).into()
        };
        write_executable(&folder.join("bin/ergode"), &ergode)
    }
}

/// Replaces the file in one step, as the old one may be running.
pub(crate) fn write_executable(path: &Path, contents: &[u8]) -> io::Result<()> {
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
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
