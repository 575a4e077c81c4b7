//! `method=optimize`, `laplace`, `pathfinder` and `variational`.
//!
//! As with sampling, a setting that is at CmdStan's default gets the library's
//! own.

use std::path::Path;

use ergode_sample::starting_point;
use serde_json::json;

use super::arguments::Argument;
use super::invocation::{Invocation, columns, write_json};
use super::table::{Digits, OutputFile};
use super::verdict::warn;
use super::{Outcome, say, tell_of_partial_draws};
use crate::{
    Algorithm, Approach, Approximated, Family, Laplace, Model, Optimize, Pathfinder, Settings,
    Target, Termination, Variational,
};

pub(super) fn optimize(invocation: &Invocation) -> Outcome {
    let arguments = &invocation.arguments;
    let algorithm = match arguments.text("algorithm") {
        "bfgs" => Algorithm::Bfgs,
        "newton" => Algorithm::Newton,
        _ => Algorithm::Lbfgs,
    };
    let save_iterations = arguments.flag("save_iterations");
    let search = search(
        arguments,
        "iter",
        Optimize {
            algorithm,
            save_iterations,
            ..Optimize::default()
        },
    );
    let (made, mut table) = run(
        invocation,
        &invocation.starts()?[0],
        Approach::Optimize(search),
        1,
        &["lp__", "converged__"],
    )?;
    if !arguments.is_given("sig_figs") {
        // Clients hand this file to `laplace`, and a rounded simplex or
        // Cholesky factor can break its constraint.
        table.digits = Digits(17);
    }
    let search = made.findings.searches[0];
    let ending = if search.has_stalled {
        Termination::LineSearch
    } else {
        search.termination
    };
    let mode = &made.findings.centre;
    let earlier = made
        .findings
        .iterations
        .chunks(mode.len())
        .rev()
        .skip(1)
        .rev();
    for (row, code) in earlier
        .map(|row| (row, 0))
        .chain([(&mode[..], ending as i32)])
    {
        table.row([row[0], code.into()], &row[1..])?;
    }
    table.finish()?;
    say(&format!(
        "The log density is {} after {} iterations.",
        Digits(8).text(mode[0]),
        search.iterations
    ));
    if ending == Termination::LineSearch {
        say("Optimization terminated with error: ");
        return Err(
            "Line search failed: no step led uphill, though this is not a mode. There may be none."
                .into(),
        );
    }
    say(&format!("Optimization terminated normally: {ending}."));
    Ok(())
}

pub(super) fn laplace(invocation: &Invocation) -> Outcome {
    let arguments = &invocation.arguments;
    let mode = Some(
        invocation
            .model
            .read_point(Path::new(invocation.required("mode")?))?,
    );
    let laplace = Laplace {
        mode,
        weigh: arguments.flag("calculate_lp"),
        ..Laplace::default()
    };
    let draws = arguments.count("draws");
    let (made, mut table) = run(
        invocation,
        &invocation.model,
        Approach::Laplace(laplace),
        draws,
        &["log_p__", "log_q__"],
    )?;
    for row in rows(&made).take(draws as usize) {
        table.row([row[0], row[1] + made.findings.log_normaliser], &row[2..])?;
    }
    if arguments.is_given("diagnostic_file") {
        let mode = &made.findings.point;
        let mut gradient = vec![0.0; invocation.model.dimension()];
        let log_density = invocation
            .model
            .evaluator()
            .log_density_gradient(mode, &mut gradient)?;
        let hessian: Vec<_> = made.findings.hessian.chunks(mode.len()).collect();
        let path = &invocation
            .ids
            .names(arguments.text("diagnostic_file"), "", ".json")?[0];
        write_json(
            path,
            &json!({"lp_mode": log_density, "gradient": gradient, "Hessian": hessian}),
        )?;
    }
    table.finish()
}

pub(super) fn pathfinder(invocation: &Invocation) -> Outcome {
    let arguments = &invocation.arguments;
    invocation.refuse(
        &["save_single_paths"],
        "it keeps the paths' draws only together, with psis_resample=0",
    )?;
    let start = |(path, model): (usize, &Model)| starting_point(model, invocation.seed(), path);
    let pathfinder = Pathfinder {
        paths: invocation.ids.count,
        starts: invocation
            .starts()?
            .iter()
            .enumerate()
            .map(start)
            .collect::<Result<_, _>>()?,
        draws_per_path: arguments.count("num_draws"),
        elbo_draws: arguments.count("num_elbo_draws") as usize,
        resample: invocation.ids.count > 1 && arguments.flag("psis_resample"),
        weigh: arguments.flag("calculate_lp"),
        search: search(arguments, "max_lbfgs_iters", Pathfinder::default().search),
    };
    let draws = arguments.count("num_psis_draws");
    let own = ["lp_approx__", "lp__", "path__"];
    let (made, mut table) = run(
        invocation,
        &invocation.model,
        Approach::Pathfinder(pathfinder),
        draws,
        &own,
    )?;
    rows(&made).try_for_each(|row| {
        table.row(
            [row[1], row[0], row[2] - 1.0 + invocation.ids.first as f64],
            &row[3..],
        )
    })?;
    table.finish()
}

pub(super) fn variational(invocation: &Invocation) -> Outcome {
    let arguments = &invocation.arguments;
    let count = |name| arguments.given(name).map(|count| count as u64);
    let variational = Variational {
        family: if arguments.text("algorithm") == "fullrank" {
            Family::FullRank
        } else {
            Family::MeanField
        },
        iterations: arguments.count("iter"),
        gradient_draws: count("grad_samples").map(|draws| draws as usize),
        tolerance: arguments.given("tol_rel_obj"),
        // Stan's adaptation ignores the given step too.
        step_size: (!arguments.flag("engaged")).then(|| arguments.real("eta")),
        adapt_iterations: count("adapt.iter"),
        elbo_draws: count("elbo_samples").map(|draws| draws as usize),
        elbo_interval: count("eval_elbo"),
    };
    let draws = arguments.count("output_samples");
    let own = ["lp__", "log_p__", "log_g__"];
    let (made, mut table) = run(
        invocation,
        &invocation.starts()?[0],
        Approach::Variational(variational),
        draws,
        &own,
    )?;
    let findings = &made.findings;
    let eta = table
        .digits
        .text(findings.step_size.unwrap_or(arguments.real("eta")));
    table.comment(&format!("Stepsize adaptation complete.\neta = {eta}"));
    table.row([0.0; 3], &findings.centre[2..])?;
    for row in rows(&made).take(draws as usize) {
        table.row([0.0, row[0], row[1] + findings.log_normaliser], &row[2..])?;
    }
    if !findings.searches[0].has_converged() {
        say("The algorithm may not have converged.");
    }
    table.finish()
}

fn search(arguments: &Argument, iterations: &str, mut search: Optimize) -> Optimize {
    let tolerances = &mut search.tolerances;
    for (name, tolerance) in [
        ("tol_obj", &mut tolerances.tol_obj),
        ("tol_rel_obj", &mut tolerances.tol_rel_obj),
        ("tol_grad", &mut tolerances.tol_grad),
        ("tol_rel_grad", &mut tolerances.tol_rel_grad),
        ("tol_param", &mut tolerances.tol_param),
    ] {
        *tolerance = arguments.given(name).unwrap_or(*tolerance);
    }
    Optimize {
        iterations: arguments
            .given(iterations)
            .map_or(search.iterations, |most| most as u64),
        history: arguments
            .given("history_size")
            .map_or(search.history, |steps| steps as usize),
        first_step: arguments.given("init_alpha"),
        ..search
    }
}

/// Says how far to trust the result, and returns it with its file, which so far
/// ends with the header.
fn run(
    invocation: &Invocation,
    model: &Model,
    approach: Approach,
    draws: u64,
    own: &[&str],
) -> Outcome<(Approximated, OutputFile)> {
    let mut table = invocation.output()?;
    let settings = Settings {
        draws: draws.max(1),
        seed: invocation.seed(),
        threads: invocation.threads(),
        ..Settings::default()
    };
    let made = crate::approximate(model, &approach, &settings)?;
    tell_of_partial_draws(&made.fit.reports);
    if let Some(approximation) = made
        .fit
        .draws
        .header
        .approximation
        .as_ref()
        .filter(|it| !it.is_mode())
    {
        say(&approximation.describe(rows(&made).count()));
        made.findings
            .notes
            .iter()
            .cloned()
            .chain(approximation.note())
            .for_each(|note| say(&note));
        approximation.problems().iter().for_each(warn);
        for (key, value) in approximation.comments() {
            for value in value.into_iter() {
                table.comment(&format!("{key} = {value}"));
            }
        }
    }
    table.header(&columns(own, &model.variables()));
    Ok((made, table))
}

fn rows(made: &Approximated) -> impl Iterator<Item = &[f64]> {
    made.fit.draws.chains[0].chunks(made.fit.draws.header.columns.len())
}
