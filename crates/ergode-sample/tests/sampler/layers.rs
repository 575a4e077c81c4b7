//! The crate's modules import in one direction only.

use std::fs;
use std::path::Path;

/// Each may use only those before it.
const LAYERS: &[&str] = &[
    "error",
    "math",
    "threads",
    "settings",
    "target",
    "report",
    "optimize",
    "map",
    "kernel",
    "adapt",
    "chain",
    "probe",
    "method",
    "run",
    "approximate",
    "compose",
    "score",
];

/// Each path from the crate's root that the code in or under `path` names, and
/// that is not in one of the `allowed` modules.
fn forbidden_imports(path: &Path, allowed: &[&str]) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        return entries
            .flat_map(|entry| forbidden_imports(&entry, allowed))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let is_allowed = |rest: &&str| allowed.iter().any(|module| rest.starts_with(module));
    code.flat_map(|line| line.split("crate::").skip(1))
        .filter(|rest| !is_allowed(rest))
        .map(|rest| format!("{}: crate::{rest}", path.display()))
        .collect()
}

#[test]
fn imports_point_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in fs::read_dir(source).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" {
            continue;
        }
        let height = LAYERS.iter().position(|layer| *layer == name);
        let height = height.unwrap_or_else(|| panic!("`{name}` is not among the layers"));
        let forbidden = forbidden_imports(&path, &LAYERS[..=height]);
        assert!(forbidden.is_empty(), "{forbidden:#?}");
    }
}
