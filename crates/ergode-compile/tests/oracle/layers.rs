//! The crate's imports point one way. The samplers' tests include this file
//! too.

use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};

/// The modules that `lib.rs` declares, in groups that blank lines set apart.
fn layers(lib: &str) -> Vec<Vec<&str>> {
    fn module(line: &str) -> Option<&str> {
        let line = line.strip_prefix("pub ").unwrap_or(line);
        line.strip_prefix("mod ")?.strip_suffix(';')
    }
    let mut layers = vec![Vec::new()];
    for line in lib.lines() {
        if line.is_empty() {
            layers.push(Vec::new());
        }
        layers.last_mut().unwrap().extend(module(line));
    }
    layers
}

fn files(path: &Path) -> Vec<PathBuf> {
    match read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The word after each `crate::`, outside comments.
fn imports(code: &str) -> Vec<&str> {
    let lines = code
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    let is_end = |letter: char| !letter.is_alphanumeric() && letter != '_';
    paths.filter_map(|path| path.split(is_end).next()).collect()
}

#[test]
fn each_module_imports_only_from_the_layers_below() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = read_to_string(source.join("lib.rs")).unwrap();
    let mut below = Vec::new();
    let mut wrong = Vec::new();
    for layer in layers(&lib) {
        for &module in &layer {
            for file in files(&source.join(module)) {
                for import in imports(&read_to_string(&file).unwrap()) {
                    if import != module && !below.contains(&import) {
                        wrong.push(format!("{} imports `{import}`", file.display()));
                    }
                }
            }
        }
        below.extend(layer);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // Every entry of the folder but `lib.rs` has been looked at.
    assert_eq!(below.len() + 1, read_dir(source).unwrap().count());
}
