//! `ergode format`.

use std::path::{Path, PathBuf};

use ergode_lang::{Style, format_file, read_bytes};

use super::terminal::{print, tell};
use crate::{Error, TargetError};

#[derive(clap::Args)]
pub struct Arguments {
    /// A Stan program, or with --write several
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Replace each file, in place of printing it
    #[arg(long)]
    write: bool,
    /// Put included files in place of their #include lines
    #[arg(long)]
    inline: bool,
    /// The column at which to wrap code
    #[arg(long, value_name = "N", default_value_t = Style::default().width)]
    width: u16,
    /// Folders in which to look for included files, separated by commas; the
    /// program's own comes last
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    include_paths: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<(), TargetError> {
    let models = &arguments.models;
    if let [only] = &models[..] {
        return arguments.format(only);
    }
    if !arguments.write {
        return Err(
            Error::Usage("several programs can be formatted only with --write".into()).into(),
        );
    }
    let mut failures = 0;
    for error in models.iter().filter_map(|it| arguments.format(it).err()) {
        let message = error.to_string();
        tell(format_args!(
            "error: {}\n",
            message.trim_start_matches("error: ")
        ));
        failures += 1;
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!(
            "{failures} of the {} files could not be formatted",
            models.len()
        )
        .into()),
    }
}

impl Arguments {
    fn format(&self, path: &Path) -> Result<(), TargetError> {
        let style = Style {
            width: self.width,
            inline: self.inline,
        };
        let formatted = format_file(path, &self.include_paths, style)?;
        if !self.write {
            print(|out| out.write_all(&formatted.text))?;
        } else if read_bytes(path)? != formatted.text {
            ergode_draws::write_whole(path, &formatted.text)?;
        }
        if let Some(notice) = formatted.notice {
            tell(format_args!("note: {notice}"));
        }
        Ok(())
    }
}
