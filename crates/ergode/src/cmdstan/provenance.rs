//! What a model executable says of itself and of its run, in the forms that
//! clients read.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::arguments::Argument;
use super::executable::Executable;
use super::{VERSION, stanc};

pub(super) struct Provenance<'a> {
    executable: &'a Executable,
    started: String,
}

impl Provenance<'_> {
    pub fn now(executable: &Executable) -> Provenance<'_> {
        Provenance {
            executable,
            started: datetime(
                SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_secs(),
            ),
        }
    }

    /// What heads each CSV file, around the echo of the arguments.
    pub fn preamble(&self, echo: &str) -> String {
        let Executable { name, flags, .. } = self.executable;
        let started = &self.started;
        let stanc = stanc::version();
        format!(
            "{}\nmodel = {name}\nstart_datetime = {started}\n{echo}\nstanc_version = {stanc}\nstancflags = {flags}",
            versions()
        )
    }

    /// The same, for `save_cmdstan_config`.
    pub fn config(&self, arguments: &Argument) -> Value {
        let mut config = arguments.json();
        let [major, minor, patch] = VERSION;
        for (key, value) in [
            ("stan_major_version", major),
            ("stan_minor_version", minor),
            ("stan_patch_version", patch),
            ("model_name", &self.executable.name),
            ("start_datetime", &self.started),
            ("stanc_version", &stanc::version()),
            ("stancflags", &self.executable.flags),
        ] {
            config[key] = json!(value);
        }
        config["mpi_enabled"] = json!(false);
        config
    }
}

/// The answer to `info`.
pub(super) fn info(executable: &Executable) -> String {
    let off = ["MPI", "OPENCL", "NO_RANGE_CHECKS"]
        .map(|feature| format!("STAN_{feature}=false"))
        .join("\n");
    format!("{}\nSTAN_THREADS={}\n{off}", versions(), executable.threads)
}

fn versions() -> String {
    let [major, minor, patch] = VERSION;
    format!(
        "stan_version_major = {major}\nstan_version_minor = {minor}\nstan_version_patch = {patch}"
    )
}

fn datetime(seconds: u64) -> String {
    let mut year = 1970_u64;
    let mut month = 0;
    let mut day = seconds / 86400;
    loop {
        let is_leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let days = [
            31,
            28 + u64::from(is_leap),
            31,
            30,
            31,
            30,
            31,
            31,
            30,
            31,
            30,
            31,
        ][month];
        if day < days {
            let hour = seconds / 3600 % 24;
            let minute = seconds / 60 % 60;
            let second = seconds % 60;
            return format!(
                "{year}-{:02}-{:02} {hour:02}:{minute:02}:{second:02} UTC",
                month + 1,
                day + 1
            );
        }
        if month == 11 {
            year += 1;
        }
        month = (month + 1) % 12;
        day -= days;
    }
}

#[test]
fn a_leap_day_has_its_date() {
    assert_eq!(datetime(1_709_251_199), "2024-02-29 23:59:59 UTC");
}
