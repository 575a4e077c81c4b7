//! The makefile's one recipe: checks a program, and writes its executable.

use std::env;
use std::path::Path;

use clap::Parser;

use super::executable::Executable;
use super::stanc::StancOptions;
use super::{Outcome, say};

pub(super) fn run() -> Outcome {
    let variable = |name: &str| match env::var(name) {
        Err(env::VarError::NotUnicode(text)) => Err(format!("{} is not UTF-8", text.display())),
        text => Ok(text.unwrap_or_default()),
    };
    let is_on = |name: &str| {
        variable(name).is_ok_and(|text| !["", "false", "0"].contains(&&*text.trim().to_lowercase()))
    };
    let cpp = [
        ("ERGODE_USER_HEADER", "C++"),
        ("STAN_MPI", "MPI"),
        ("STAN_OPENCL", "OpenCL"),
    ];
    if let Some((name, what)) = cpp.into_iter().find(|(name, _)| is_on(name)) {
        let name = name.trim_start_matches("ERGODE_");
        return Err(format!(
            "ergode doesn't support {name}, as it uses no {what}; that needs the real CmdStan"
        )
        .into());
    }
    let target = variable("ERGODE_TARGET")?;
    let flags = variable("ERGODE_STANCFLAGS")?;
    let source = format!("{target}.stan");
    let words = ["STANCFLAGS".into()]
        .into_iter()
        .chain(split(&flags))
        .chain(["--".into(), source.clone()]);
    let options = StancOptions::try_parse_from(words)?;
    let program = options.check(&options.read()?)?;
    options.warn(&program);
    let code = program.sources.whole_text();
    let name = options.model_name();
    let file = options.file_in_messages().into();
    let ergode = env::current_dir()?.join("bin/ergode");
    let ergode = ergode
        .to_str()
        .ok_or("the installation's path is not UTF-8")?;
    let executable = Executable {
        name,
        file,
        code,
        flags: flags.trim().into(),
        threads: is_on("STAN_THREADS"),
    };
    executable.write(Path::new(&target), ergode)?;
    say(&format!(
        "--- Checked {source}, which will run on ergode ---"
    ));
    Ok(())
}

/// Cuts STANCFLAGS into words, and leaves their quotes.
///
/// Clients write them for a shell, but escape nothing except spaces. So an
/// apostrophe in a name is only text.
fn split(flags: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quote = None;
    for (index, character) in flags.char_indices() {
        let word = words.last_mut().expect("there is one");
        let rest = &flags[index + character.len_utf8()..];
        let ends_value = || {
            rest.starts_with(',')
                || rest.trim().is_empty()
                || rest.starts_with(' ') && rest.trim_start().starts_with('-')
        };
        match character {
            '\\' if rest.starts_with(' ') && quote.is_none() => continue,
            ' ' | '\t' if quote.is_none() && !flags[..index].ends_with('\\') => {
                words.push(String::new());
                continue;
            }
            '\'' | '"' if quote.is_none() && (word.is_empty() || word.ends_with(['=', ','])) => {
                quote = Some(character);
            }
            _ if quote == Some(character) && ends_value() => quote = None,
            _ => {}
        }
        word.push(character);
    }
    words.retain(|word| !word.is_empty());
    words
}

#[test]
fn flags_are_split_as_each_client_means_them() {
    assert_eq!(
        split(r" --name=o'brien\ $x.stan  --O1"),
        ["--name=o'brien $x.stan", "--O1"]
    );
    assert_eq!(
        split("--I='/James' é',/b,'/c -d' --name='m'"),
        ["--I='/James' é',/b,'/c -d'", "--name='m'"]
    );
}
