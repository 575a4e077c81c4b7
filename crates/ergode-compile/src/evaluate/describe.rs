//! Saying how a model compiled.

use super::{Compiled, explain, slow_code};
use crate::fault::{Error, Outcome, Severity};
use crate::graph::Purpose;
use crate::instance::Instance;
use crate::interpret::Limits;
use crate::passes::{Passes, Variant};
use crate::plan::Goal;

/// A few lines, for a user.
pub fn describe(compiled: &Compiled) -> String {
    let dimension = compiled.dimension;
    let density = match fault_in_data(compiled) {
        Some(reason) => format!("it can't be computed from this data\n{reason}"),
        None => describe_function(compiled, Purpose::Density),
    };
    let draws = describe_function(compiled, Purpose::Draws);
    let mut text =
        format!("unconstrained parameters: {dimension}\nlog density: {density}\ndraws: {draws}");
    let mut notes = slow_code(compiled, Purpose::Density);
    for note in slow_code(compiled, Purpose::Draws) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
        .iter()
        .for_each(|note| text += &format!("\nnote: {note}"));
    text
}

/// The value in the data that makes the log density reject every point, if
/// there is one.
fn fault_in_data(compiled: &Compiled) -> Option<Error> {
    let fault = compiled.first_version(Purpose::Density).as_ref().err()?;
    if fault.severity != Severity::Reject {
        return None;
    }
    let point = vec![1.0; compiled.dimension];
    explain(&compiled.instance, &point).filter(Error::is_about_data)
}

fn describe_function(compiled: &Compiled, purpose: Purpose) -> String {
    let instance = &compiled.instance;
    let version = match compiled.first_version(purpose) {
        Ok(version) => version,
        Err(fault) if fault.severity == Severity::Untraceable => {
            return "interpreted at first, which is far slower".to_owned();
        }
        Err(fault) => return format!("it fails at every point\n{}", instance.render(fault)),
    };
    let executable = &version.executable;
    let mut text = format!(
        "machine code for {} (loops: {}",
        instance.options.isa, executable.loops
    );
    text += &format!(", matrix and solver calls: {}", executable.calls.len());
    let steps = executable.steps.iter();
    match steps.filter(|step| step.is_shared()).count() {
        0 => text += ")",
        shared => text += &format!(", steps shared among threads: {shared})"),
    }
    let sources = &instance.program().sources;
    let places = version.deferred.places(instance.program());
    let lines = places.map(|span| format!("{}:{}", sources.name(span), sources.line(span)));
    let mut lines: Vec<_> = lines.collect();
    lines.dedup();
    if !lines.is_empty() {
        text += &format!(", and a step at a time for {}", lines.join(", "));
    }
    text
}

/// Compiles the log density again, and prints the result of each pass.
pub fn listing(instance: &Instance) -> Outcome<String> {
    let trace = instance.trace(Purpose::Density, None, Limits::default(), true)?;
    let mut passes = Passes::new(instance.options);
    passes.listing = Some(String::new());
    passes.run(trace.graph, Goal::Density, Variant::Exact)?;
    Ok(passes.listing.unwrap_or_default())
}
