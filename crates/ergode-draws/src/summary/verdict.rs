//! What is wrong with a fit, in which variables, and what to try.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::findings::{ESS_ENOUGH, Findings, R_HAT_LIMIT, R_HAT_SEVERE, Suspect};
use super::table::{counted, first_few};
use super::{Row, Summary};
use crate::diagnostics::Estimator;
use crate::{Estimates, Header};

const ESS_PER_CHAIN: f64 = 100.0;
/// With fewer chains than this, R-hat is too noisy for its limit to hold
/// without regard to chance.
const USUAL_CHAINS: usize = 4;
const E_BFMI_LIMIT: f64 = 0.3;
/// Below this, E-BFMI is a problem even if nothing else is.
const E_BFMI_SEVERE: f64 = 0.2;
const LINE_WIDTH: usize = 100;

const SUM_OUT: &str = "Integer parameters may be labels that can swap, or be too tied to others to move. Order the \
    labels, or sum them out, as with log_sum_exp.";
const NON_CENTRED: &str = "in non-centred form, with `offset` and `multiplier`";

/// The conclusion of a summary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// One that was read from a file, without the characters that could command
    /// a terminal.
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
    Improper,
    CutOff,
    Rejections,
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
    /// An estimate that is made from the draws, such as the evidence, is unreliable.
    Estimate,
}

impl Verdict {
    pub(super) fn new(summary: &Summary, header: &Header, estimator: &Estimator) -> Verdict {
        let verdict = Verdict {
            notes: header.notes.clone(),
            ..Verdict::default()
        };
        let mut parameters = Findings::of_parameters(summary, header.unsaved.is_none());
        for unsaved in header.unsaved.iter() {
            parameters.merge(unsaved);
        }
        let derived = &Findings::of_derived(summary);
        let mut builder = VerdictBuilder {
            summary,
            estimator,
            parameters: &parameters,
            derived,
            verdict,
        };
        builder.completeness();
        if let Some(why) = &header.bias {
            let advice =
                "R-hat and ESS can't show it. Compare with a smaller step, or use an exact method.";
            builder.report(
                ProblemKind::Biased,
                &[],
                format!("These draws are biased: {why}."),
                advice,
            );
        }
        builder
            .verdict
            .problems
            .extend(header.problems.iter().cloned());
        builder.non_finite(header.parameters.is_some());
        if let Some(approximation) = &header.approximation {
            builder.verdict.notes.extend(approximation.note());
            builder.verdict.problems.extend(approximation.problems());
        } else {
            builder.frozen(header.integer_parameters);
            builder.divergences();
            builder.r_hat(header.integer_parameters);
            builder.ess();
            builder.energy();
            builder.depth();
            builder.heavy_tails();
        }
        Verdict {
            ok: builder.verdict.problems.is_empty(),
            ..builder.verdict
        }
    }
}

struct VerdictBuilder<'a> {
    summary: &'a Summary,
    estimator: &'a Estimator,
    /// With the log density.
    parameters: &'a Findings,
    derived: &'a Findings,
    verdict: Verdict,
}

impl<'a> VerdictBuilder<'a> {
    fn report(&mut self, kind: ProblemKind, rows: &[&Suspect], message: String, advice: &str) {
        let variables = rows.iter().map(|row| row.name.clone()).collect();
        self.verdict.problems.push(Problem {
            kind,
            message,
            advice: advice.into(),
            variables,
        });
    }

    fn has(&self, kinds: &[ProblemKind]) -> bool {
        self.verdict
            .problems
            .iter()
            .any(|problem| kinds.contains(&problem.kind))
    }

    /// The advice for a symptom, unless a cause of it has been reported, with
    /// advice of its own.
    fn unless_explained(&self, advice: &str) -> String {
        if self.has(&[ProblemKind::Improper]) {
            "An improper posterior does that.".into()
        } else if self.has(&[ProblemKind::Rejections])
            && self.summary.divergences() * 100 > self.draws()
        {
            "Deal with the rejections first.".into()
        } else {
            advice.into()
        }
    }

    fn draws(&self) -> usize {
        self.summary.chains.iter().map(|chain| chain.draws).sum()
    }

    fn completeness(&mut self) {
        let Estimator { length, chains, .. } = *self.estimator;
        if !self.summary.complete {
            let message =
                "The fit is incomplete: it was interrupted, it failed, or it is still running.";
            self.report(
                ProblemKind::Incomplete,
                &[],
                message.into(),
                "`ergode resume` finishes a fit's folder.",
            );
        }
        if chains > 0 && length * chains < self.draws() {
            let used = format!("the first {length} draws of {}", counted(chains, "chain"));
            self.verdict.notes.push(format!(
                "The chains differ in length, so R-hat and ESS use {used}."
            ));
        }
    }

    fn non_finite(&mut self, knows_parameters: bool) {
        let is_parameter = |row: &&Suspect| row.name != "lp__" && knows_parameters;
        let (parameters, mut others): (Vec<_>, Vec<_>) = self
            .parameters
            .suspects
            .iter()
            .filter(|row| row.non_finite > 0)
            .partition(is_parameter);
        others.extend(
            self.derived
                .suspects
                .iter()
                .filter(|row| row.non_finite > 0),
        );
        let message = |rows: &[&Suspect]| {
            format!(
                "Some draws are NaN or infinite in {}.",
                list(rows, |row| counted(row.non_finite, "draw"))
            )
        };
        if !parameters.is_empty() {
            let advice = "The posterior is probably improper. Give these parameters proper priors.";
            self.report(
                ProblemKind::NonFinite,
                &parameters,
                message(&parameters),
                advice,
            );
        }
        if !others.is_empty() {
            let meaning =
                "Such variables have only quantiles, which leave out the draws that are NaN.";
            self.verdict
                .notes
                .push(format!("{} {meaning}", message(&others)));
        }
    }

    fn frozen(&mut self, integer_parameters: bool) {
        let rows: Vec<_> = self
            .parameters
            .suspects
            .iter()
            .filter(|row| !row.stuck_in.is_empty())
            .collect();
        if !rows.is_empty() {
            let message = format!(
                "A chain is stuck: it never moves in {}.",
                list(&rows, |row| chains(&row.stuck_in))
            );
            let advice = if integer_parameters && rows.iter().all(|row| row.whole_numbers) {
                SUM_OUT.into()
            } else {
                self.unless_explained(
                    "Every step from there is rejected. Let warm-up choose the step size, or use a smaller one, \
                    and check that the parameters' bounds keep the density finite.",
                )
            };
            self.report(ProblemKind::Frozen, &rows, message, &advice);
        }
    }

    /// Those of some quantities whose R-hat is over the limit, unless chance
    /// explains them, which is only a note.
    ///
    /// Among many healthy quantities a few pass the limit by chance, and with
    /// few chains any may.
    fn disagreeing(
        &mut self,
        findings: &'a Findings,
        tested: usize,
        noun: &str,
    ) -> Vec<&'a Suspect> {
        let rows: Vec<_> = findings
            .suspects
            .iter()
            .filter(|row| row.r_hat > R_HAT_LIMIT)
            .collect();
        let has_few_chains = self.estimator.chains < USUAL_CHAINS;
        let are_few = rows.len() * 20 <= tested;
        let beyond_chance = |row: &&Suspect| row.r_hat > self.r_hat_by_chance(row, tested);
        if rows.is_empty() || !(are_few || has_few_chains) || rows.iter().any(beyond_chance) {
            return rows;
        }
        let count = rows.len();
        let worst = rows.iter().map(|row| row.r_hat).fold(0.0, f64::max);
        let reason = if are_few {
            "among so many"
        } else {
            "with so few chains"
        };
        self.verdict.notes.push(format!(
            "R-hat is over {R_HAT_LIMIT} for {count} of {} {noun}, up to {worst:.3}, as chance alone gives {reason}.",
            findings.tested
        ));
        Vec::new()
    }

    /// The parameters are judged by themselves, so that no number of derived
    /// values can excuse them.
    fn r_hat(&mut self, integer_parameters: bool) {
        let parameters = self.parameters;
        let derived = self.derived;
        let mut rows = self.disagreeing(parameters, parameters.tested, "values");
        rows.extend(self.disagreeing(
            derived,
            parameters.tested + derived.tested,
            "derived values",
        ));
        rows.sort_by(|a, b| b.r_hat.total_cmp(&a.r_hat));
        let Some(worst) = rows.first() else { return };
        let severe = || rows.iter().filter(|row| row.r_hat > R_HAT_SEVERE);
        let advice = if let Some(collinear) = &parameters.collinear {
            format!(
                "The data and priors determine {collinear}, but hardly its terms. Give those proper or tighter priors, or \
                fix one of them."
            )
        } else if worst.r_hat <= R_HAT_SEVERE {
            "Take more draws (--draws). If it stays high, tighten the priors or reparameterise."
                .into()
        } else if integer_parameters && severe().any(|row| row.whole_numbers) {
            format!("Don't use these draws. {SUM_OUT}")
        } else if self.has(&[
            ProblemKind::Modes,
            ProblemKind::RoundTrips,
            ProblemKind::Frozen,
        ]) {
            "Don't use these draws.".into()
        } else if severe().all(|row| row.settles) {
            "Don't use these draws. The chains have settled in different modes, which --method tempering can weigh. \
            If labels can swap, order them."
                .into()
        } else {
            "Don't use these draws. The chains are still moving through the posterior. Look for parameters that the \
            data and priors leave undetermined, and take a longer warm-up (--warmup)."
                .into()
        };
        let shown = |row: &Suspect| {
            format!(
                "{:.3}",
                if row.r_hat == f64::MAX {
                    f64::INFINITY
                } else {
                    row.r_hat
                }
            )
        };
        let message = format!(
            "The chains disagree: R-hat is over {R_HAT_LIMIT} for {}.",
            list(&rows, shown)
        );
        self.report(
            ProblemKind::RHat,
            &rows,
            message,
            &self.unless_explained(&advice),
        );
    }

    /// The R-hat that one of `tested` variables with this ESS reaches in under
    /// one healthy fit in a hundred.
    ///
    /// With m half chains, (R² - 1) ESS (m - 1) / m is roughly χ² with m - 1
    /// degrees of freedom, whose tail is bounded by Laurent and Massart (2000).
    fn r_hat_by_chance(&self, row: &Suspect, tested: usize) -> f64 {
        let freedom = 2.0 * self.estimator.chains as f64 - 1.0;
        let surprise = (100.0 * tested as f64).ln();
        let chi_squared = freedom + 2.0 * (freedom * surprise).sqrt() + 2.0 * surprise;
        (1.0 + chi_squared * (freedom + 1.0) / (freedom * row.ess.max(ESS_ENOUGH))).sqrt()
    }

    fn divergences(&mut self) {
        let count = self.summary.divergences();
        let draws = self.draws();
        if count > 0 {
            let message = format!(
                "{count} of {draws} transitions diverged, so part of the posterior may be missed."
            );
            let smaller = "smaller steps (--target-accept 0.95)";
            let advice = match &self.parameters.funnel {
                _ if self.has(&[ProblemKind::Rejections]) => {
                    "Deal with the rejections first.".into()
                }
                Some(scale) => format!(
                    "They gather where {scale} is low, as in the neck of a funnel. Write the parameters that it scales \
                    {NON_CENTRED}, or take {smaller}."
                ),
                None if count * 100 <= draws => format!("Take {smaller}."),
                None => {
                    format!(
                        "Take {smaller}, and look for places where the density jumps or bends sharply."
                    )
                }
            };
            self.report(
                ProblemKind::Divergences,
                &[],
                message,
                &self.unless_explained(&advice),
            );
        }
    }

    fn ess(&mut self) {
        let wanted = ESS_ENOUGH.min(ESS_PER_CHAIN * self.estimator.chains as f64);
        let suspects = self
            .parameters
            .suspects
            .iter()
            .chain(&self.derived.suspects);
        let mut rows: Vec<_> = suspects.filter(|row| row.ess < wanted).collect();
        rows.sort_by(|a, b| a.ess.total_cmp(&b.ess));
        if self.estimator.length < 4 {
            let message = "There are too few draws to check.".into();
            self.report(ProblemKind::Ess, &[], message, "Take more draws (--draws).");
        } else if let Some(worst) = rows.first() {
            let named = list(&rows, |row| row.ess.floor().to_string());
            let message = format!(
                "Estimates are imprecise: the effective sample size is under {wanted} for {named}."
            );
            let needed = 2.0 * self.estimator.length as f64 * wanted / worst.ess;
            let unit = 10_f64.powf(needed.log10().floor());
            let advice = if worst.r_hat > R_HAT_SEVERE {
                "More draws will help only once the chains agree.".into()
            } else {
                format!(
                    "Take more draws (--draws {}).",
                    (needed / unit).ceil() * unit
                )
            };
            self.report(
                ProblemKind::Ess,
                &rows,
                message,
                &self.unless_explained(&advice),
            );
        }
    }

    /// A problem if something else is wrong that it may explain, and otherwise
    /// only a note.
    fn report_as_cause(&mut self, kind: ProblemKind, message: String, advice: &str) {
        let advice = self.unless_explained(advice);
        if self.has(&[ProblemKind::RHat, ProblemKind::Ess]) {
            self.report(kind, &[], message, &advice);
        } else {
            self.verdict.notes.push(format!("{message} {advice}"));
        }
    }

    /// A chain's E-BFMI is noisy, and the ESS of the log density shows directly
    /// what a low one does.
    fn energy(&mut self) {
        let below = |limit: f64| -> Vec<usize> {
            let numbered = (1..).zip(&self.summary.chains);
            numbered
                .filter(|(_, chain)| chain.e_bfmi.is_some_and(|it| it < limit))
                .map(|(number, _)| number)
                .collect()
        };
        let low = below(E_BFMI_LIMIT);
        let is_severe = !below(E_BFMI_SEVERE).is_empty();
        if low.is_empty() {
            return;
        }
        let message = format!(
            "The tails are explored slowly: E-BFMI is under {E_BFMI_LIMIT} in {}.",
            chains(&low)
        );
        let advice = match &self.parameters.funnel {
            Some(scale) => format!("Write the parameters that {scale} scales {NON_CENTRED}."),
            None => "That comes of heavy tails, or of a scale that many parameters share. Use priors with lighter \
                tails, or reparameterise."
                .into(),
        };
        if is_severe {
            self.report(
                ProblemKind::EBfmi,
                &[],
                message,
                &self.unless_explained(&advice),
            );
        } else {
            self.report_as_cause(ProblemKind::EBfmi, message, &advice);
        }
    }

    /// No standard error can be trusted where the outer tenth of the draws
    /// holds nearly all their variance.
    fn heavy_tails(&mut self) {
        let is_heavy = |row: &&Row| {
            let Estimates { sd, q5, q95, .. } = row.estimates;
            // Quantiles of whole numbers may fall between two neighbours.
            let least = if row.whole_numbers { 1.0 } else { 0.0 };
            sd > (q95 - q5).max(least) && q95 > q5 && row.ess() >= ESS_PER_CHAIN
        };
        let rows: Vec<_> = self.summary.variables.iter().filter(is_heavy).collect();
        if !rows.is_empty() {
            self.verdict.notes.push(format!(
                "The tails of {} are so heavy that the mean, its mcse and the sd rest on a few draws. Rely on the quantiles.",
                first_few(rows.iter().map(|row| row.name.clone()))
            ));
        }
    }

    /// A cut-off trajectory is still valid, so this is a problem only as the
    /// likely cause of poor mixing.
    fn depth(&mut self) {
        let hits = self
            .summary
            .chains
            .iter()
            .filter_map(|chain| chain.depth_hits)
            .sum::<usize>();
        let draws = self.draws();
        if hits * 100 > draws {
            let message =
                format!("{hits} of {draws} transitions stopped at the depth limit, which is slow.");
            let advice =
                "Look for strongly related or undetermined parameters, or raise --max-depth.";
            self.report_as_cause(ProblemKind::Depth, message, advice);
        }
    }
}

fn list(rows: &[&Suspect], detail: impl Fn(&Suspect) -> String) -> String {
    first_few(
        rows.iter()
            .map(|row| format!("{} ({})", row.name, detail(row))),
    )
}

fn chains(numbers: &[usize]) -> String {
    let noun = if numbers.len() == 1 {
        "chain"
    } else {
        "chains"
    };
    format!("{noun} {}", first_few(numbers.iter().map(usize::to_string)))
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes
            .iter()
            .try_for_each(|note| paragraph(f, &format!("Note: {note}")))?;
        if self.ok {
            return writeln!(f, "Verdict: no problems found.");
        }
        writeln!(
            f,
            "Verdict: warning, {} found.",
            counted(self.problems.len(), "problem")
        )?;
        self.problems.iter().try_for_each(|problem| {
            paragraph(f, &format!("- {} {}", problem.message, problem.advice))
        })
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
