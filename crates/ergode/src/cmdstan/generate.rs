//! `method=generate_quantities`.

use std::path::Path;

use super::invocation::Invocation;
use super::{Outcome, tell_of_partial_draws};
use crate::{Draws, Sampler, Settings};

pub(super) fn run(invocation: &Invocation) -> Outcome {
    let generated = &invocation
        .model
        .compiled()
        .program()
        .generated_quantities
        .variables;
    if generated.is_empty() {
        return Err("the program has no generated quantities".into());
    }
    let variables = crate::Target::variables(&invocation.model);
    // An empty array of tuples or of complex numbers has no columns, and can't
    // be asked for.
    let names = || {
        generated
            .iter()
            .map(|it| &it.name)
            .filter(|name| variables.iter().any(|it| it.stem() == *name))
    };
    let inputs = invocation
        .ids
        .names(invocation.required("fitted_params")?, "", ".csv")?;
    for (index, (input, output)) in
        (0_u64..).zip(inputs.iter().zip(invocation.outputs("", ".csv")?))
    {
        let mut table = invocation.table(&output)?;
        // Clients match rows by number, so saved warm-up and a variational mean
        // get theirs too.
        let draws = Draws::with_warmup(Path::new(input), ergode_compile::require_memory)?;
        let settings = Settings {
            seed: invocation.seed().wrapping_add(index << 32),
            threads: invocation.threads(),
            ..Settings::default()
        };
        let fit = Sampler::new(settings)
            .keep(names())
            .generate(&invocation.model, &draws);
        let fit = fit.map_err(|why| format!("{input}: {why}"))?;
        let columns = &fit.draws.header.columns;
        let carried = columns
            .iter()
            .take_while(|name| name.ends_with("__"))
            .count();
        table.header(&columns[carried..]);
        fit.draws
            .chains
            .iter()
            .flat_map(|rows| rows.chunks(columns.len()))
            .try_for_each(|row| table.row([], &row[carried..]))?;
        table.finish()?;
        tell_of_partial_draws(&fit.reports);
    }
    Ok(())
}
