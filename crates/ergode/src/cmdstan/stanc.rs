//! `bin/stanc`: checks a program, and says what it declares.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Parser;
use ergode_lang::{Base, Program, ProgramBlock, Style, Type};
use serde_json::{Value, json};

use super::{Outcome, VERSION, complain, say};

/// cmdstanr reads back what it takes for C++, and compiles it only to expose
/// functions or a model's methods.
const PLACEHOLDER: &str =
    "#error \"ergode makes no C++ from a Stan program. This needs the real CmdStan.\"\n";

/// Checks a Stan program for ergode, with the options of Stan's compiler.
#[derive(Parser)]
#[command(name = "stanc", args_override_self = true)]
pub(super) struct StancOptions {
    #[arg(required_unless_present = "version")]
    model_file: Option<String>,
    /// Print the program's variables as JSON
    #[arg(long)]
    info: bool,
    /// Folders to look for included files in, separated by commas
    #[arg(long, short = 'I', alias = "include_paths", value_delimiter = ',', value_parser = unquoted)]
    include_paths: Vec<String>,
    /// The model's name in its output
    #[arg(long, value_parser = unquoted)]
    name: Option<String>,
    /// The program's name in messages
    #[arg(long, value_parser = unquoted)]
    filename_in_msg: Option<String>,
    /// Where the program or a placeholder for its C++ goes
    #[arg(long, short, alias = "o")]
    output: Option<PathBuf>,
    /// Print the program tidily, in today's syntax
    #[arg(long)]
    auto_format: bool,
    /// With `includes`, put included files in place
    #[arg(long, value_delimiter = ',')]
    canonicalize: Vec<String>,
    /// Both of those
    #[arg(long)]
    print_canonical: bool,
    #[arg(long)]
    version: bool,
    /// Also warn of every parameter that has a flat prior
    #[arg(long, alias = "warn-uninitialized")]
    warn_pedantic: bool,
    /// The column at which to wrap code
    #[arg(long, default_value_t = Style::default().width)]
    max_line_length: u16,
    /// These change only the C++, or the look of messages.
    #[arg(long = "O", hide = true, aliases = ["O0", "O1", "Oexperimental", "allow-undefined", "standalone-functions"])]
    _switch: bool,
    #[arg(long = "color", hide = true)]
    _setting: Option<String>,
}

/// cmdstanr quotes values even where no shell will see them.
fn unquoted(value: &str) -> Outcome<String> {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    Ok(inside('\'').or(inside('"')).unwrap_or(value).into())
}

impl StancOptions {
    fn path(&self) -> &str {
        self.model_file.as_deref().unwrap_or_default()
    }

    pub fn file_in_messages(&self) -> &str {
        self.filename_in_msg.as_deref().unwrap_or(self.path())
    }

    pub fn model_name(&self) -> String {
        let stem = Path::new(self.file_in_messages())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let name = self.name.clone().unwrap_or(format!("{stem}_model"));
        name.replace(|character: char| !character.is_alphanumeric(), "_")
    }

    pub fn read(&self) -> Outcome<Vec<u8>> {
        Ok(ergode_lang::read_bytes(Path::new(self.path()))
            .map_err(|why| format!("can't read {}: {why}", self.path()))?)
    }

    fn folders(&self) -> Outcome<Vec<PathBuf>> {
        let path = std::path::absolute(self.path())?;
        let given = self.include_paths.iter().map(PathBuf::from);
        Ok(given.chain(path.parent().map(PathBuf::from)).collect())
    }

    pub fn check(&self, text: &[u8]) -> Outcome<Program> {
        let text = String::from_utf8_lossy(text);
        Ok(ergode_lang::check_source(
            self.file_in_messages(),
            &text,
            &self.folders()?,
        )?)
    }

    fn format(&self, text: &[u8]) -> Outcome<Vec<u8>> {
        let style = Style {
            width: self.max_line_length,
            inline: self.print_canonical || self.canonicalize.iter().any(|step| step == "includes"),
        };
        let formatted =
            ergode_lang::format_source(self.file_in_messages(), text, &self.folders()?, style)?;
        formatted.notice.iter().for_each(|notice| complain(notice));
        Ok(formatted.text)
    }

    pub fn warn(&self, program: &Program) {
        for message in program.messages(self.warn_pedantic) {
            let message = message.to_string();
            // cmdstanpy shows the output only if it has this word.
            let rest = message.strip_prefix("warning");
            complain(&rest.map_or(message.clone(), |rest| format!("Warning{rest}")));
        }
    }
}

pub(super) fn run(words: &[String]) -> Outcome {
    let options = StancOptions::parse_from(
        ["stanc"]
            .into_iter()
            .chain(words.iter().map(String::as_str)),
    );
    if options.version {
        say(&version());
        return Ok(());
    }
    let text = options.read()?;
    let program = options.check(&text)?;
    // Clients run this several times for each `make`, which gives the warnings.
    if options.warn_pedantic {
        options.warn(&program);
    }
    let result = match &options.output {
        _ if options.info => format!("{}\n", info(&program)).into(),
        _ if options.auto_format || options.print_canonical => options.format(&text)?,
        Some(path)
            if path
                .extension()
                .is_some_and(|extension| extension == "stan") =>
        {
            return Err(format!(
                "{} would lose its program; name a .hpp file",
                path.display()
            )
            .into());
        }
        Some(_) => PLACEHOLDER.into(),
        None => Vec::new(),
    };
    match options.output.filter(|_| !options.info) {
        Some(path) => ergode_draws::write_whole(&path, &result)?,
        // Unlike a message, this must arrive whole or be reported.
        None => io::stdout()
            .write_all(&result)
            .and_then(|()| io::stdout().flush())?,
    }
    Ok(())
}

pub(super) fn version() -> String {
    format!(
        "stanc3 v{} (ergode {})",
        VERSION.join("."),
        env!("CARGO_PKG_VERSION")
    )
}

/// Written by hand, because clients keep the order of variables and a JSON map
/// would sort them.
fn info(program: &Program) -> String {
    let variables = |block: &ProgramBlock| {
        let entries = block
            .variables
            .iter()
            .map(|one| format!("{}: {}", json!(one.name), described(one.ty)));
        format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
    };
    let is_built_in = |name: &str| {
        program
            .functions
            .iter()
            .any(|function| function.from_library && function.name == name)
    };
    let mut functions = BTreeSet::new();
    let mut distributions = BTreeSet::new();
    for (word, after_tilde) in program.sources.applied_words() {
        let tilde = || {
            ["_lupdf", "_lupmf"]
                .map(|suffix| format!("{word}{suffix}"))
                .to_vec()
        };
        let names = if after_tilde {
            tilde()
        } else {
            vec![word.into()]
        };
        for name in names
            .into_iter()
            .filter(|name| is_built_in(&name.replace("_lup", "_lp")))
        {
            let is_distribution = ["pdf", "pmf", "cdf"]
                .iter()
                .any(|suffix| name.ends_with(suffix));
            if is_distribution {
                &mut distributions
            } else {
                &mut functions
            }
            .insert(name);
        }
    }
    let entries = [
        ("inputs", variables(&program.data)),
        ("parameters", variables(&program.parameters)),
        (
            "transformed parameters",
            variables(&program.transformed_parameters),
        ),
        (
            "generated quantities",
            variables(&program.generated_quantities),
        ),
        ("functions", json!(functions).to_string()),
        ("distributions", json!(distributions).to_string()),
        (
            "included_files",
            program.sources.included().collect::<Value>().to_string(),
        ),
    ];
    format!(
        "{{\n{}\n}}",
        entries
            .map(|(key, value)| format!("  \"{key}\": {value}"))
            .join(",\n")
    )
}

fn described(ty: Type) -> String {
    let element = match ty.base {
        Base::Tuple(members) => {
            format!(
                "[{}]",
                members
                    .iter()
                    .copied()
                    .map(described)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Base::Int => r#""int""#.into(),
        _ if ty.is_complex() => r#""complex""#.into(),
        _ => r#""real""#.into(),
    };
    format!(r#"{{"type": {element}, "dimensions": {}}}"#, ty.rank())
}
