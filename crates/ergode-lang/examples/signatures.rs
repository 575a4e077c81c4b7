//! Lists the signatures of Stan's that ergode lacks, or gives another result
//! type.
//!
//! `stanc --dump-stan-math-signatures | cargo run --release --example
//! signatures`

use std::collections::BTreeMap;
use std::io;
use std::process::ExitCode;

/// No function returns this, so returning a call as one is refused with the
/// call's own type.
const IMPOSSIBLE: &str = "array[,,,,,,,,,,,,,,,] int";

fn main() -> io::Result<ExitCode> {
    let lines = io::stdin().lines().collect::<io::Result<Vec<_>>>()?;
    let mut lacking: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for line in &lines {
        let signature = Signature::parse(line)
            .ok_or_else(|| io::Error::other(format!("not a signature: {line}")))?;
        if let Some(problem) = signature.problem() {
            lacking
                .entry(signature.name)
                .or_default()
                .push(format!("{line}: {problem}"));
        }
    }
    for problems in lacking.values() {
        println!("{} like {}", problems.len(), problems[0]);
    }
    let count: usize = lacking.values().map(Vec::len).sum();
    println!(
        "{count} of {} signatures are lacking, under {} names",
        lines.len(),
        lacking.len()
    );
    Ok(if count == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// `name(parameter, ...) => result`. A parameter that is a function has this
/// form too, with no name.
struct Signature<'a> {
    name: &'a str,
    parameters: Vec<&'a str>,
    result: &'a str,
}

impl<'a> Signature<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (call, result) = text.rsplit_once(") => ")?;
        let (name, list) = call.split_once('(')?;
        let mut depth = 0;
        let parameters = list.split(|letter| {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
            letter == ',' && depth == 0
        });
        let parameters = parameters
            .map(str::trim)
            .filter(|parameter| !parameter.is_empty())
            .collect();
        Some(Signature {
            name,
            parameters,
            result,
        })
    }

    fn problem(&self) -> Option<String> {
        let Err(error) = ergode_lang::check_source("call.stan", &self.program(), &[]) else {
            return Some(format!("returns {IMPOSSIBLE}"));
        };
        let message = error.to_string().lines().next()?.to_owned();
        match message.split_once(&format!("{IMPOSSIBLE}, but this is ")) {
            Some((_, found)) => (found != self.result).then(|| format!("returns {found}")),
            None => Some(message),
        }
    }

    /// A function that makes the call. Its name ends as the callee's does, to
    /// be allowed the same effects.
    fn program(&self) -> String {
        let mut functions = String::new();
        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        for (number, parameter) in self.parameters.iter().enumerate() {
            arguments.push(format!("x{number}"));
            match Signature::parse(parameter) {
                Some(Signature {
                    parameters, result, ..
                }) => {
                    let named: Vec<_> = (0..)
                        .zip(parameters)
                        .map(|(at, ty)| format!("{ty} y{at}"))
                        .collect();
                    functions += &format!(
                        "{result} x{number}({}) {{ reject(0); }}\n",
                        named.join(", ")
                    );
                }
                None => parameters.push(format!("data {parameter} x{number}")),
            }
        }
        let name = self.name;
        let parameters = parameters.join(", ");
        let mut arguments = arguments.join(", ");
        let suffix = name.rsplit_once('_').map_or("", |(_, suffix)| suffix);
        if matches!(suffix, "lpdf" | "lpmf" | "cdf" | "lcdf" | "lccdf") {
            arguments = arguments.replacen(',', " |", 1);
        }
        let caller = if matches!(suffix, "rng" | "jacobian") {
            suffix
        } else {
            "plain"
        };
        format!(
            "functions {{ {functions} {IMPOSSIBLE} caller_{caller}({parameters}) {{ return {name}({arguments}); }} }}"
        )
    }
}
