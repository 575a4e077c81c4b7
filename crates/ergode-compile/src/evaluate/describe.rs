//! Saying how a model compiled.

use super::{Compiled, explain};
use crate::executable::Step;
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
    format!("unconstrained parameters: {dimension}\nlog density: {density}\ndraws: {draws}")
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
        Err(fault) => {
            return format!(
                "interpreted, which is far slower, unless it can be compiled for the points that it meets\n{}",
                instance.render(fault)
            );
        }
    };
    let executable = &version.executable;
    let mut text = format!(
        "machine code for {} (loops: {}",
        instance.options.isa, executable.loops
    );
    let steps = executable.steps.iter();
    let shared = steps.filter(|step| matches!(step, Step::Shared(_))).count();
    if shared > 0 {
        text += &format!(", {shared} shared among threads");
    }
    text += &format!(", matrix and solver calls: {})", executable.calls.len());
    for assumption in &version.assumptions {
        let reason = instance.render(assumption);
        text += &format!("\nit is compiled again as needed, since\n{reason}");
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
