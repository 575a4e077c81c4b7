//! What a fit's folder must have beside its draws, for cmdstanr, brms,
//! cmdstanpy and ArviZ to load it.
//!
//! None of it holds a time or a path, so that equal draws give equal files.

use serde_json::{Value, json};

use crate::{Header, Record};

/// The version of Stan whose language and formats these are.
pub const STAN_VERSION: [&str; 3] = ["2", "39", "0"];

const MODEL: &str = "ergode_model";

/// The settings that head the file of chain number `index`, from 0.
pub fn chain_settings(
    index: usize,
    record: &Record,
    header: &Header,
) -> Vec<(&'static str, String)> {
    let [major, minor, patch] = STAN_VERSION;
    let mut settings = vec![
        ("ergode_version", record.version.clone()),
        ("stan_version_major", major.into()),
        ("stan_version_minor", minor.into()),
        ("stan_version_patch", patch.into()),
        ("model", MODEL.into()),
        ("method", method(header).into()),
        ("id", (index + 1).to_string()),
        ("seed", record.seed.to_string()),
        // RStan reads only the number.
        ("save_warmup", "0".into()),
        ("num_warmup", warmup(record).to_string()),
        // A row stands for one iteration, however many it took.
        ("thin", "1".into()),
        ("algorithm", algorithm(record, header).into()),
    ];
    if has_trees(header) {
        settings.extend([("engine", "nuts".into()), ("metric", "diag_e".into())]);
    }
    settings
}

/// The comment that follows the names of the columns. cmdstanpy counts the
/// draws from there.
pub(crate) fn opening(columns: &[String]) -> &'static str {
    if columns.iter().any(|name| name == "stepsize__") {
        "# Adaptation terminated\n"
    } else {
        ""
    }
}

/// The comments that follow the last of so many draws. cmdstanpy needs two
/// lines of them.
pub(crate) fn closing(draws: u64) -> String {
    format!("# Sampling finished\n# num_samples = {draws}\n")
}

/// The `_config.json` of chain number `index`, from which cmdstanpy takes the
/// settings.
///
/// It has none for the methods whose results cmdstanpy would misread, as it
/// expects a mean or a mode beside them.
pub(crate) fn config(
    index: usize,
    file: &str,
    draws: u64,
    record: &Record,
    header: &Header,
) -> Option<Value> {
    let method = method(header);
    let [major, minor, patch] = STAN_VERSION;
    let options = json!({
        "algorithm": algorithm(record, header),
        "num_samples": draws,
        "num_warmup": warmup(record),
        "max_depth": header.max_depth.unwrap_or(u32::MAX),
    });
    matches!(method, "sample" | "optimize" | "pathfinder").then(|| {
        json!({
            "model_name": MODEL,
            "stan_major_version": major,
            "stan_minor_version": minor,
            "stan_patch_version": patch,
            "id": index + 1,
            "output": {"file": file},
            "method": {"value": method, method: options},
        })
    })
}

fn method(header: &Header) -> &str {
    header
        .approximation
        .as_ref()
        .map_or("sample", |it| &it.method)
}

/// Stan's name for it, if the draws have the columns of Stan's sampler.
fn algorithm<'a>(record: &'a Record, header: &'a Header) -> &'a str {
    if has_trees(header) {
        "hmc"
    } else {
        record.settings["method"].as_str().unwrap_or(method(header))
    }
}

fn has_trees(header: &Header) -> bool {
    header.columns.iter().any(|name| name == "treedepth__")
}

/// A warm-up that runs until it is tuned has no length when the files are
/// begun, and counts as none.
fn warmup(record: &Record) -> u64 {
    record.settings["warmup"].as_u64().unwrap_or(0)
}
