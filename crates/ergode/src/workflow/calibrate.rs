//! Simulation-based calibration: fitting data that the program itself has made.

use std::fmt;

use ergode_draws::first_few;
use ergode_sample::criticism::{RANKS, uniformity};
use serde::Serialize;

use super::simulator::{Simulation, Simulator, THINNING};
use super::text::{selection, table};
use super::{Control, Reporting, prior_draws, rows};
use crate::{Error, Model, Settings, Verdict};

/// The chance that a correct program fails, shared among its quantities.
const FALSE_ALARM: f64 = 0.01;

/// The share of the simulations that may be lost, and of the fits that may have
/// problems, before that is a problem too.
const MOST_LOST: f64 = 0.02;
const MOST_UNCONVERGED: f64 = 0.2;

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
    let simulator = Simulator::new(model)?;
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
        simulator.simulate(truths[number * truths.len() / simulations], &own)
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

fn judge(variables: &[RankTest], done: &[Simulation], simulations: usize) -> Verdict {
    let mut verdict = Verdict::clean();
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
        let which = "quantities have the least even ranks";
        let shown = selection(f, &self.variables, |it| -it.p, which)?;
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
