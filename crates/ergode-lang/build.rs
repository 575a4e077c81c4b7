//! Indexes the standard library, so that a program pays only for the entries
//! that it uses, and makes an enum of its families of distributions.
//!
//! An entry starts on a line whose first character is a letter, and runs to the
//! next one.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut paths = Vec::new();
    find_sources(Path::new("library"), &mut paths)?;
    paths.sort();

    let mut table = format!("static FILES: [(&str, &str); {}] = [\n", paths.len());
    let mut entries = Vec::new();
    for (file, path) in paths.iter().enumerate() {
        let name = path.to_string_lossy().replace('\\', "/");
        writeln!(
            table,
            r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{name}"))),"#
        )?;
        let text = fs::read_to_string(path)?;
        let starts = entry_starts(&text);
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(text.len());
            let name = entry_name(&text[start..end])
                .ok_or(format!("{name}: no function at byte {start}"))?;
            entries.push((
                name.to_owned(),
                takes_complex(&text[start..end], name),
                file,
                start,
                end,
            ));
        }
    }

    entries.sort();
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let names = entries.iter().map(|(name, ..)| name.as_str());
    fs::write(out.join("families.rs"), families(names))?;

    writeln!(table, "];\nconst ENTRY_COUNT: usize = {};", entries.len())?;
    writeln!(table, "static ENTRIES: [Entry; ENTRY_COUNT] = [")?;
    for (name, complex, file, start, end) in entries {
        writeln!(
            table,
            "Entry {{ name: {name:?}, takes_complex: {complex}, file: {file}, start: {start}, end: {end} }},"
        )?;
    }
    table.push_str("];\n");
    fs::write(out.join("library_index.rs"), table)?;
    Ok(())
}

/// A call of the macro in `src/family.rs`, with a case for each public density.
fn families<'a>(functions: impl Iterator<Item = &'a str>) -> String {
    let families: BTreeSet<&str> = functions
        .filter(|name| !name.starts_with('_'))
        .filter_map(|name| name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf")))
        .collect();
    let mut cases = String::new();
    for family in families {
        let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
        let case: String = family.split('_').map(capitalised).collect();
        cases += &format!("{case} = {family:?},\n");
    }
    format!("families! {{\n{cases}}}\n")
}

fn find_sources(folder: &Path, paths: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_sources(&path, paths)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "stan")
        {
            paths.push(path);
        }
    }
    Ok(())
}

fn entry_starts(text: &str) -> Vec<usize> {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    line_starts
        .filter(|&at| text[at..].starts_with(|first: char| first.is_ascii_alphabetic()))
        .collect()
}

/// The word before the parameter list.
fn entry_name(entry: &str) -> Option<&str> {
    entry
        .split('(')
        .filter_map(|part| part.split_whitespace().next_back())
        .find(|&word| !matches!(word, "typeof" | "tuple"))
}

fn takes_complex(entry: &str, name: &str) -> bool {
    let header = entry.split(['{', '=']).next().unwrap_or(entry);
    header
        .split_once(&format!(" {name}("))
        .is_some_and(|(_, parameters)| parameters.contains("complex"))
}
