//! A model executable: a shell script whose last line, a comment, holds the
//! whole program.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Outcome;
use crate::command_line::installation::{quoted, write_executable};

pub(super) struct Executable {
    /// The model's name, and that of its file in messages.
    pub name: String,
    pub file: String,
    /// With its includes in place.
    pub code: String,
    pub flags: String,
    /// Clients decide by this how to run chains. The threads are there either
    /// way.
    pub threads: bool,
}

impl Executable {
    /// It will run `ergode`, or if that has gone, the one on the path.
    pub fn write(&self, path: &Path, ergode: &str) -> Outcome {
        let Executable {
            name,
            file,
            code,
            flags,
            threads,
        } = self;
        let contents =
            json!({"name": name, "file": file, "code": code, "flags": flags, "threads": threads});
        let script = format!(
            "#!/bin/sh\nergode={}\n[ -x \"$ergode\" ] || ergode=ergode\n\
             exec \"$ergode\" stand-in model -- \"$0\" \"$@\"\n#{contents}\n",
            quoted(ergode)
        );
        let written = write_executable(path, script.as_bytes());
        Ok(written.map_err(|why| format!("can't write {}: {why}", path.display()))?)
    }

    pub fn read(path: &str) -> Outcome<Executable> {
        let script = fs::read_to_string(path).map_err(|why| format!("can't read {path}: {why}"))?;
        let parse = || {
            let contents: Value =
                serde_json::from_str(script.trim_end().rsplit_once("\n#")?.1).ok()?;
            let [name, file, code, flags] = ["name", "file", "code", "flags"]
                .map(|key| contents[key].as_str().map(String::from));
            let threads = contents["threads"].as_bool()?;
            Some(Executable {
                name: name?,
                file: file?,
                code: code?,
                flags: flags?,
                threads,
            })
        };
        Ok(parse().ok_or_else(|| format!("{path} is damaged; compile the model again"))?)
    }
}
