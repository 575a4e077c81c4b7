//! Long work, during which R shows progress and looks for an interrupt.

use std::ops::ControlFlow;

use ergode::{Error, Progress};
use savvy::{FunctionArgs, FunctionSexp, OwnedRealSexp, Result, Sexp};

use crate::raise;

pub type Watch<'a> = &'a mut dyn FnMut(&[Progress]) -> ControlFlow<()>;

/// Makes a run, and gives `watch` the warm-up iterations and the draws of each
/// chain every 50 ms. The run stops if that returns `FALSE`. If R leaves it by
/// an error or an interrupt, R goes on its way once the threads have ended.
pub fn watched<T>(
    watch: &FunctionSexp,
    run: impl FnOnce(Watch) -> std::result::Result<T, Error>,
) -> Result<T> {
    let mut goes_on = Ok(true);
    let outcome = run(&mut |progress| {
        if let Ok(true) = goes_on {
            goes_on = ask(watch, progress);
        }
        match goes_on {
            Ok(true) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    });
    goes_on?;
    outcome.map_err(raise)
}

/// Does work that may run the interpreter, and has no progress to show.
pub fn supervised<T: Send>(
    watch: &FunctionSexp,
    work: impl FnOnce() -> std::result::Result<T, Error> + Send,
) -> Result<T> {
    watched(watch, |watch| {
        ergode::binding::supervised(work, &mut || watch(&[]))?
    })
}

fn ask(watch: &FunctionSexp, progress: &[Progress]) -> Result<bool> {
    let mut arguments = FunctionArgs::new();
    let counts: [fn(&Progress) -> u64; 2] = [|chain| chain.warmup, |chain| chain.draws];
    for count in counts {
        let each = Vec::from_iter(progress.iter().map(|chain| count(chain) as f64));
        arguments.add("", OwnedRealSexp::try_from_slice(each)?)?;
    }
    Sexp::from(watch.call(arguments)?).try_into()
}
