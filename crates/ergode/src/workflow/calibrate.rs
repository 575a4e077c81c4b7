//! Simulation-based calibration: fitting data that the program itself has made.

use std::fmt;

use ergode_compile::{Joint, Replicator};
use ergode_draws::first_few;
use ergode_sample::criticism::{RANKS, rank, uniformity};
use serde::Serialize;

use super::text::table;
use super::{Control, Posterior, Reporting, prior_draws, prior_point, rows};
use crate::{Error, Model, Sampler, Settings, Verdict};

/// The chance that a correct program fails, shared among its quantities.
const FALSE_ALARM: f64 = 0.01;

/// The share of the simulations that may be lost, and of the fits that may have
/// problems, before that is a problem too.
const MOST_LOST: f64 = 0.02;
const MOST_UNCONVERGED: f64 = 0.2;

/// The draws of each fit, for each rank. Ranks need nearly independent ones.
const THINNING: usize = 10;

const SHOWN: usize = 24;
const LOG_LIKELIHOOD: &str = "log likelihood";

/// It prints the quantities whose ranks are least uniform, or with `{:#}` all.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    /// How many data sets were made and fitted.
    pub simulations: usize,
    /// Each parameter, and last the log likelihood, which tests them jointly.
    pub variables: Vec<RankTest>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize)]
pub struct RankTest {
    pub name: String,
    /// That of the true value among 99 draws, in each simulation.
    pub ranks: Vec<usize>,
    /// The chance that uniform ranks would look as uneven.
    pub p: f64,
    /// The share of the 90% intervals that held the true value.
    pub coverage: f64,
}

struct Simulation {
    ranks: Vec<usize>,
    has_converged: bool,
}

/// Draws parameters from the prior and data from those, fits each data set, and
/// tests that the true values rank uniformly among the draws.
///
/// The model's data gives the sizes and the predictors. Its outcomes are replaced.
pub fn calibrate(
    model: &Model,
    simulations: usize,
    control: &Control,
) -> Result<Calibration, Error> {
    if !(20..=100_000).contains(&simulations) {
        return Err(Error::Usage(
            "the number of simulations must be from 20 to 100000".into(),
        ));
    }
    let joint = model.compiled().joint()?;
    let replicator = joint.replicator()?;
    require_plain_data(model, &replicator)?;
    let settings = Settings {
        thin: THINNING as u64,
        draws: (simulations as u64).max(1000).div_ceil(4),
        ..control.settings(0)
    };
    let prior = prior_draws(model, &settings, control)?;
    if let Some(problem) = prior.header.problems.first() {
        return Err(Error::Data(
            format!("{} {}", problem.message, problem.advice).into(),
        ));
    }
    let truths = Vec::from_iter(rows(&prior));
    let simulate = |(): &mut (), number: usize| {
        let own = Control {
            seed: control.key(number, 1),
            threads: Some(1),
            ..control.clone()
        };
        simulate(
            model,
            &replicator,
            truths[number * truths.len() / simulations],
            &own,
        )
    };
    let outcomes = control.map(simulations, || (), simulate)?;
    let done = outcomes
        .into_iter()
        .filter_map(Result::transpose)
        .collect::<Result<Vec<_>, _>>()?;
    if done.len() < simulations / 2 {
        return Err(Error::Data(
            "most draws from the prior give data that can't be drawn or fitted; narrow the prior"
                .into(),
        ));
    }
    let names = prior.header.shown_columns();
    let names = Vec::from_iter(names.chain([LOG_LIKELIHOOD.into()]));
    let test = |(): &mut (), index: usize| {
        let ranks = Vec::from_iter(done.iter().map(|it| it.ranks[index]));
        let covered = ranks
            .iter()
            .filter(|rank| (RANKS / 20..RANKS * 19 / 20).contains(rank))
            .count();
        RankTest {
            name: names[index].clone(),
            p: uniformity(&ranks),
            coverage: covered as f64 / ranks.len() as f64,
            ranks,
        }
    };
    let variables = control.map(names.len(), || (), test)?;
    let mut verdict = judge(&variables, &done, simulations);
    verdict.notes.extend(prior.header.notes);
    Ok(Calibration {
        simulations: done.len(),
        variables,
        verdict,
    })
}

fn require_plain_data(model: &Model, replicator: &Replicator) -> Result<(), Error> {
    let declared = &model.compiled().program().data.variables;
    let why = match replicator.columns.iter().find(|column| {
        column.is_censored
            || column.offset.is_none()
            || declared.iter().all(|it| it.name != column.variable)
    }) {
        None if replicator.columns.is_empty() => "the program has no observations".into(),
        None => return Ok(()),
        Some(column) if column.is_censored => format!("`{}` is censored", column.variable),
        Some(column) => format!(
            "the observed `{}` is not a variable of the data block; put that variable itself on the left of `~`",
            column.variable
        ),
    };
    Err(Error::Data(
        format!("data can't be simulated, since {why}").into(),
    ))
}

/// `None` if the parameters are too extreme to give data that can be fitted.
fn simulate(
    model: &Model,
    replicator: &Replicator,
    truth: &[f64],
    control: &Control,
) -> Result<Option<Simulation>, Error> {
    let point = prior_point(model, truth);
    let Some((simulated, joint)) = with_simulated_data(model, replicator, &point, control)? else {
        return Ok(None);
    };
    let draws = (THINNING * RANKS / 4) as u64;
    let settings = Settings {
        draws,
        ..control.settings(0)
    };
    let names = simulated.parameters().into_iter().map(|it| it.name);
    let Ok(fit) = Sampler::new(settings).keep(names).to_memory(&simulated) else {
        return Ok(None);
    };
    let posterior = Posterior::new(&simulated, &fit.draws, control.clone())?.thinned(RANKS);
    let (code, _) = joint.prior_and_likelihood()?;
    let mut runner = code.runner();
    let mut log_likelihood = |point: &Vec<f64>| {
        runner
            .values(point)
            .and_then(Iterator::last)
            .unwrap_or(f64::NAN)
    };
    let of_parameter = |((place, _), &truth): (&(usize, String), &f64)| {
        let draws = Vec::from_iter(rows(&posterior.draws).map(|row| row[*place]));
        rank(truth, &draws, control.key(1, *place))
    };
    let mut ranks = Vec::from_iter(
        posterior
            .parameter_columns()
            .iter()
            .zip(truth)
            .map(of_parameter),
    );
    let log_likelihoods = Vec::from_iter(posterior.points.iter().map(&mut log_likelihood));
    ranks.push(rank(
        log_likelihood(&point),
        &log_likelihoods,
        control.key(2, 0),
    ));
    Ok(Some(Simulation {
        ranks,
        has_converged: !super::refit::is_unconverged(&fit.summary()),
    }))
}

/// An observation may depend on earlier ones, as in an autoregression. So the data
/// are drawn again, from the same random numbers, until they no longer change.
fn with_simulated_data(
    model: &Model,
    replicator: &Replicator,
    point: &[f64],
    control: &Control,
) -> Result<Option<(Model, Joint)>, Error> {
    let draw = |replicator: &Replicator| {
        let mut row = vec![0.0; replicator.columns.len()];
        replicator
            .draw(&mut replicator.runner(), point, control.key(0, 0), &mut row)
            .map(|()| row)
    };
    let mut row = draw(replicator)?;
    for _ in 0..=row.len() {
        control.go_on()?;
        let simulated = model.with_data(replaced(model, replicator, &row)).ok();
        let Some(simulated) = simulated.filter(|_| row.iter().all(|it| it.is_finite())) else {
            return Ok(None);
        };
        let joint = simulated.compiled().joint()?;
        let again = draw(&joint.replicator()?)?;
        if again.len() != row.len() {
            break;
        }
        if again
            .iter()
            .zip(&row)
            .all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs())
        {
            return match has_same_prior(&model.compiled().joint()?, &joint, point)? {
                true => Ok(Some((simulated, joint))),
                false => break,
            };
        }
        row = again;
    }
    let problem =
        "data can't be simulated, since the prior or the predictors are computed from the outcomes";
    Err(Error::Data(problem.into()))
}

fn has_same_prior(first: &Joint, second: &Joint, point: &[f64]) -> Result<bool, Error> {
    let at_point = |joint: &Joint| {
        joint
            .prior_and_parameters()
            .map(|code| code.runner().values(point).map(Vec::from_iter))
    };
    Ok(at_point(first)? == at_point(second)?)
}

fn replaced(model: &Model, replicator: &Replicator, row: &[f64]) -> crate::Data {
    let mut data = model.compiled().data();
    for (column, &value) in replicator.columns.iter().zip(row) {
        data.set_element(
            &column.variable,
            column.offset.expect("it is in the data"),
            value,
        );
    }
    data
}

fn judge(variables: &[RankTest], done: &[Simulation], simulations: usize) -> Verdict {
    let mut verdict = Verdict {
        ok: true,
        ..Verdict::default()
    };
    let mut uneven = Vec::from_iter(
        variables
            .iter()
            .filter(|it| it.p < FALSE_ALARM / variables.len() as f64),
    );
    uneven.sort_by(|a, b| a.p.total_cmp(&b.p));
    if !uneven.is_empty() {
        verdict.report(
            format!("The ranks are not uniform for {}.", first_few(uneven.iter().map(|it| it.name.clone()))),
            "The fits miss a part of the posterior, or a density is weighted or doesn't match its `_rng`.",
        );
    }
    let unconverged = done.iter().filter(|it| !it.has_converged).count();
    let shortfalls = [
        (
            simulations - done.len(),
            MOST_LOST,
            "draws from the prior gave data that could not be drawn or fitted",
        ),
        (unconverged, MOST_UNCONVERGED, "fits did not converge"),
    ];
    for (count, most, what) in shortfalls.into_iter().filter(|(count, ..)| *count > 0) {
        let sentence = format!("{count} of {simulations} {what}.");
        match count as f64 > most * simulations as f64 {
            true => verdict.report(
                sentence,
                "The prior may allow data that you would never see. Narrow it.",
            ),
            false => verdict.notes.push(sentence),
        }
    }
    verdict
}

impl RankTest {
    /// The counts of the ranks in ten bins, as bars.
    fn histogram(&self) -> String {
        const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let count = |bin: usize| {
            self.ranks
                .iter()
                .filter(|&rank| rank * 10 / RANKS == bin)
                .count()
        };
        // An even share is half the height.
        let bar = |bin: usize| BARS[(count(bin) * 40).div_ceil(self.ranks.len()).min(8)];
        format!("|{}|", String::from_iter((0..10).map(bar)))
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut shown = Vec::from_iter(&self.variables);
        if !f.alternate() && shown.len() > SHOWN {
            shown.sort_by(|a, b| a.p.total_cmp(&b.p));
            shown.truncate(SHOWN);
            writeln!(
                f,
                "These {SHOWN} of {} quantities have the least even ranks. `--all` lists each.",
                self.variables.len()
            )?;
        }
        let row = |it: &RankTest| {
            [
                it.name.clone(),
                it.histogram(),
                format!("{:.2}", it.coverage),
                format!("{:.3}", it.p),
            ]
        };
        table(
            f,
            ["", "ranks", "90% coverage", "p"],
            shown.into_iter().map(row),
        )?;
        write!(
            f,
            "{} data sets were simulated and fitted.\n{}",
            self.simulations, self.verdict
        )
    }
}
