//! Naming the code that runs slowly, with its place and what to change.

use super::Compiled;
use crate::fault::{Fault, Severity};
use crate::graph::Purpose;
use crate::instance::Instance;

/// A sentence for each such part of the log density or of a draw.
pub fn slow_code(compiled: &Compiled, purpose: Purpose) -> Vec<String> {
    let instance = &compiled.instance;
    let subject = match purpose {
        Purpose::Draws => "each draw",
        _ => "the log density",
    };
    let version = match compiled.first_version(purpose) {
        Ok(version) => version,
        // A program that fails says so itself.
        Err(fault) if fault.severity != Severity::Untraceable => return Vec::new(),
        Err(fault) => {
            let effect = match fault.unknown {
                Some(_) => "is compiled again as needed, or else interpreted",
                None => "is interpreted",
            };
            let effect = format!("{subject} {effect}");
            return vec![sentence(instance, &effect, fault, "parameters")];
        }
    };
    let effect = format!("{subject} is compiled again as needed, or else interpreted");
    let assumed = |fault| sentence(instance, &effect, fault, "parameters");
    let effect = "a function that a solver calls is interpreted";
    let called = |fault| sentence(instance, effect, fault, "the solver or on parameters");
    let assumptions = version.assumptions.iter().map(assumed);
    let solvers = version.interpreted.iter().map(called);
    assumptions.chain(solvers).collect()
}

/// What is unknown depends on the `source`.
fn sentence(instance: &Instance, effect: &str, fault: &Fault, source: &str) -> String {
    let place = fault.place(&instance.program().sources);
    match fault.unknown {
        Some(unknown) => {
            let name = unknown.name();
            let advice = unknown.advice();
            format!("{effect}, since {name} depends on {source}{place}. If that is slow, {advice}.")
        }
        None => format!("{effect}, since {}{place}.", fault.message),
    }
}
