//! What is wrong with a fit, in which variables, and what to try.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::table::counted;
use super::{Row, Summary};
use crate::Header;
use crate::diagnostics::Estimator;

const R_HAT_LIMIT: f64 = 1.01;
/// Beyond this, more draws alone are unlikely to help.
const R_HAT_SEVERE: f64 = 1.1;
const ESS_PER_CHAIN: f64 = 100.0;
const ESS_ENOUGH: f64 = 400.0;
const E_BFMI_LIMIT: f64 = 0.3;
/// How many variables a problem names.
const NAMED: usize = 3;
const LINE_WIDTH: usize = 100;

/// The conclusion of a summary.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// Whether there are no problems.
    pub ok: bool,
    /// The gravest first.
    pub problems: Vec<Problem>,
    /// Things worth knowing that are no reason to distrust the draws.
    pub notes: Vec<String>,
}

/// A reason not to trust the draws.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub advice: String,
    /// The variables affected, worst first.
    pub variables: Vec<String>,
}

impl Problem {
    /// One that was read from a file, without the characters that could command a terminal.
    pub(crate) fn printable(&self) -> Problem {
        let printable = |text: &String| text.replace(char::is_control, "?");
        Problem {
            kind: self.kind,
            message: printable(&self.message),
            advice: printable(&self.advice),
            variables: self.variables.iter().map(printable).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Incomplete,
    Biased,
    Modes,
    RoundTrips,
    NonFinite,
    Frozen,
    Divergences,
    RHat,
    Ess,
    EBfmi,
    Depth,
    Unconverged,
    Approximation,
}

impl Verdict {
    pub(super) fn new(summary: &Summary, header: &Header, estimator: &Estimator) -> Verdict {
        let verdict = Verdict { notes: header.notes.clone(), ..Verdict::default() };
        let mut judge = Judge { summary, estimator, verdict };
        judge.completeness();
        if let Some(why) = &header.bias {
            let advice = "R-hat and ESS can't show it. Compare with a smaller step, or use an exact method.";
            judge.report(ProblemKind::Biased, &[], format!("These draws are biased: {why}."), advice);
        }
        judge.verdict.problems.extend(header.problems.iter().cloned());
        judge.non_finite();
        if let Some(approximation) = &header.approximation {
            judge.verdict.notes.extend(approximation.note());
            judge.verdict.problems.extend(approximation.problems());
        } else {
            judge.frozen();
            judge.divergences();
            judge.r_hat(header.integer_parameters);
            judge.ess();
            judge.energy();
            judge.depth();
        }
        Verdict { ok: judge.verdict.problems.is_empty(), ..judge.verdict }
    }
}

struct Judge<'a> {
    summary: &'a Summary,
    estimator: &'a Estimator,
    verdict: Verdict,
}

impl<'a> Judge<'a> {
    fn report(&mut self, kind: ProblemKind, rows: &[&Row], message: String, advice: &str) {
        let variables = rows.iter().map(|row| row.name.clone()).collect();
        self.verdict.problems.push(Problem { kind, message, advice: advice.into(), variables });
    }

    fn rows(&self, keep: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
        self.summary.variables.iter().filter(|row| keep(row)).collect()
    }

    fn draws(&self) -> usize {
        self.summary.chains.iter().map(|chain| chain.draws).sum()
    }

    fn completeness(&mut self) {
        let Estimator { length, chains, .. } = *self.estimator;
        if !self.summary.complete {
            let message = "The fit is incomplete: it was interrupted, it failed, or it is still running.";
            self.report(
                ProblemKind::Incomplete,
                &[],
                message.into(),
                "`ergode resume` finishes a fit's folder.",
            );
        }
        if chains > 0 && length * chains < self.draws() {
            let used = format!("the first {length} draws of {}", counted(chains, "chain"));
            self.verdict.notes.push(format!("The chains differ in length, so R-hat and ESS use {used}."));
        }
    }

    fn non_finite(&mut self) {
        let rows = self.rows(|row| row.non_finite > 0);
        let (parameters, others): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| row.parameter == Some(true));
        let message = |rows: &[&Row]| {
            format!(
                "Some draws are NaN or infinite in {}.",
                list(rows, |row| counted(row.non_finite, "draw"))
            )
        };
        if !parameters.is_empty() {
            let advice = "The posterior is probably improper. Give these parameters proper priors.";
            self.report(ProblemKind::NonFinite, &parameters, message(&parameters), advice);
        }
        if !others.is_empty() {
            self.verdict.notes.push(message(&others) + " Such variables have no diagnostics.");
        }
    }

    /// A derived quantity may be constant, or a rare event; so may the diagonal of a correlation matrix.
    fn frozen(&mut self) {
        let candidates = self.rows(|row| row.parameter != Some(false));
        let wholly_still = |chain: &usize| candidates.iter().all(|row| row.constant_in.contains(chain));
        let sampled = self.summary.chains.iter().any(|chain| chain.divergences.is_some());
        let still: Vec<_> =
            (1..=self.summary.chains.len()).filter(wholly_still).filter(|_| sampled).collect();
        let stuck = |row: &&Row| {
            // An integer may well keep its likeliest value for a whole chain, but not a different one in each.
            let in_all = row.constant_in.len() == self.summary.chains.len();
            let must_move = !row.whole_numbers || (row.parameter == Some(true) && in_all);
            let varies = row.estimates.sd > 1e-12 * row.estimates.mean.abs();
            row.constant_in.iter().any(|chain| (must_move && varies) || still.contains(chain))
        };
        let rows: Vec<_> = candidates.iter().copied().filter(stuck).collect();
        if !rows.is_empty() {
            let message = format!(
                "A chain is stuck: it never moves in {}.",
                list(&rows, |row| chains(&row.constant_in))
            );
            let advice = "Every step from there is rejected. Let warm-up choose the step size, or use a smaller one, \
                and check that the parameters' bounds keep the density finite.";
            self.report(ProblemKind::Frozen, &rows, message, advice);
        }
    }

    /// Among thousands of healthy variables a few pass the limit by chance. Those are let off, unless they
    /// are many or are further out than chance can take any of them.
    fn r_hat(&mut self, integer_parameters: bool) {
        let tested = self.rows(|row| !row.estimates.r_hat.is_nan()).len();
        let mut rows = self.rows(|row| row.estimates.r_hat > R_HAT_LIMIT);
        rows.sort_by(|a, b| b.estimates.r_hat.total_cmp(&a.estimates.r_hat));
        let Some(worst) = rows.first().map(|row| row.estimates.r_hat) else { return };
        let beyond_chance = |row: &&Row| row.estimates.r_hat > self.r_hat_by_chance(row, tested);
        if rows.len() * 20 <= tested && !rows.iter().any(beyond_chance) {
            let count = rows.len();
            let note =
                format!("R-hat is over {R_HAT_LIMIT} for {count} of {tested} values, up to {worst:.3}");
            return self.verdict.notes.push(note + ", as chance alone gives among so many.");
        }
        let named = list(&rows, |row| format!("{:.3}", row.estimates.r_hat));
        let remedy = if integer_parameters {
            "Integer parameters may be too tied to others to move: sum them out, as with log_sum_exp or log_mix."
        } else {
            "If the chains are in different modes, --method tempering can weigh them."
        };
        let advice = if worst > R_HAT_SEVERE {
            &format!(
                "Don't use these draws. {remedy} Look too for labels that can swap, and for parameters that the \
                data and priors leave undetermined."
            )
        } else {
            "Take more draws (--draws). If it stays high, tighten the priors or reparameterise."
        };
        let message = format!("The chains disagree: R-hat is over {R_HAT_LIMIT} for {named}.");
        self.report(ProblemKind::RHat, &rows, message, advice);
    }

    /// The R-hat that one of `tested` variables with this ESS reaches in under one healthy fit in a hundred.
    ///
    /// With m half chains, (R² - 1) ESS (m - 1) / m is roughly χ² with m - 1 degrees of freedom, whose tail is
    /// bounded by Laurent and Massart (2000).
    fn r_hat_by_chance(&self, row: &Row, tested: usize) -> f64 {
        let freedom = 2.0 * self.estimator.chains as f64 - 1.0;
        let surprise = (100.0 * tested as f64).ln();
        let chi_squared = freedom + 2.0 * (freedom * surprise).sqrt() + 2.0 * surprise;
        (1.0 + chi_squared * (freedom + 1.0) / (freedom * row.ess().max(ESS_ENOUGH))).sqrt()
    }

    fn divergences(&mut self) {
        let (count, draws) = (self.summary.divergences(), self.draws());
        if count > 0 {
            let message =
                format!("{count} of {draws} transitions diverged, so part of the posterior may be missed.");
            let advice = if count * 100 <= draws {
                "Take smaller steps (--target-accept 0.95)."
            } else {
                "Write hierarchical effects in non-centred form (<offset=mu, multiplier=tau>), declare the bounds \
                that the density needs, and take smaller steps (--target-accept 0.95)."
            };
            self.report(ProblemKind::Divergences, &[], message, advice);
        }
    }

    fn ess(&mut self) {
        let wanted = ESS_ENOUGH.min(ESS_PER_CHAIN * self.estimator.chains as f64);
        let mut rows = self.rows(|row| row.ess() < wanted);
        rows.sort_by(|a, b| a.ess().total_cmp(&b.ess()));
        if self.estimator.length < 4 {
            let message = "There are too few draws to check.".into();
            self.report(ProblemKind::Ess, &[], message, "Take more draws (--draws).");
        } else if let Some(worst) = rows.first() {
            let named = list(&rows, |row| row.ess().floor().to_string());
            let message =
                format!("Estimates are imprecise: the effective sample size is under {wanted} for {named}.");
            let needed = 2.0 * self.estimator.length as f64 * wanted / worst.ess();
            let unit = 10_f64.powf(needed.log10().floor());
            let advice = if worst.estimates.r_hat > R_HAT_SEVERE {
                "More draws will help only once the chains agree.".into()
            } else {
                format!("Take more draws (--draws {}).", (needed / unit).ceil() * unit)
            };
            self.report(ProblemKind::Ess, &rows, message, &advice);
        }
    }

    fn energy(&mut self) {
        let numbered = (1..).zip(&self.summary.chains);
        let low = numbered.filter(|(_, chain)| chain.e_bfmi.is_some_and(|e_bfmi| e_bfmi < E_BFMI_LIMIT));
        let low: Vec<_> = low.map(|(number, _)| number).collect();
        if !low.is_empty() {
            let message =
                format!("The tails are explored slowly: E-BFMI is under {E_BFMI_LIMIT} in {}.", chains(&low));
            let advice = "Write hierarchical effects in non-centred form, or use priors with lighter tails.";
            self.report(ProblemKind::EBfmi, &[], message, advice);
        }
    }

    /// A cut-off trajectory is still valid, so this is a problem only as the likely cause of poor mixing.
    fn depth(&mut self) {
        let (hits, draws) =
            (self.summary.chains.iter().filter_map(|chain| chain.depth_hits).sum::<usize>(), self.draws());
        if hits * 100 > draws {
            let message = format!("{hits} of {draws} transitions stopped at the depth limit, which is slow.");
            let advice = "Look for strongly related or undetermined parameters, or raise --max-depth.";
            if self
                .verdict
                .problems
                .iter()
                .any(|problem| matches!(problem.kind, ProblemKind::RHat | ProblemKind::Ess))
            {
                self.report(ProblemKind::Depth, &[], message, advice);
            } else {
                self.verdict.notes.push(format!("{message} {advice}"));
            }
        }
    }
}

fn list(rows: &[&Row], detail: impl Fn(&Row) -> String) -> String {
    first_few(rows.iter().map(|row| format!("{} ({})", row.name, detail(row))))
}

fn chains(numbers: &[usize]) -> String {
    let noun = if numbers.len() == 1 { "chain" } else { "chains" };
    format!("{noun} {}", first_few(numbers.iter().map(usize::to_string)))
}

fn first_few(mut items: impl ExactSizeIterator<Item = String>) -> String {
    let count = if items.len() == NAMED + 1 { NAMED + 1 } else { NAMED };
    let first = items.by_ref().take(count).collect::<Vec<_>>().join(", ");
    if items.len() == 0 { first } else { format!("{first} and {} more", items.len()) }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| paragraph(f, &format!("Note: {note}")))?;
        if self.ok {
            return writeln!(f, "Verdict: no problems found.");
        }
        writeln!(f, "Verdict: warning, {} found.", counted(self.problems.len(), "problem"))?;
        self.problems
            .iter()
            .try_for_each(|problem| paragraph(f, &format!("- {} {}", problem.message, problem.advice)))
    }
}

/// Writes `text` in lines that fit a terminal, with a hanging indent.
fn paragraph(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let mut column = 0;
    for word in text.split(' ') {
        let gap = if column == 0 {
            ""
        } else if column + word.len() < LINE_WIDTH {
            " "
        } else {
            "\n  "
        };
        column = word.len() + if gap.len() > 1 { 2 } else { column + gap.len() };
        write!(f, "{gap}{word}")?;
    }
    writeln!(f)
}
