//! Fits. R holds each chain as a matrix with a column for each draw, which has
//! the layout of a chain's rows, and lends it back for summaries and files.

use std::path::{Path, PathBuf};

use ergode::binding::{self, Language};
use ergode::{Draws, Estimates, Folder, Header, Origin, Record, Reporter, Summary};
use savvy::{FunctionSexp, ListSexp, RealSexp, Result, Sexp, StringSexp, savvy};
use serde_json::json;

use crate::model::Model;
use crate::raise;
use crate::value::{R, field, strings};
use crate::watch::watched;

/// The header and the record are kept as JSON, to come back as they were.
pub fn contents(draws: Draws, record: &Record) -> R {
    let Draws { header, chains } = draws;
    let table = |rows| R::Matrix(header.columns.len(), rows);
    let indexed = header.columns.iter().map(|it| ergode_draws::bracketed(it));
    R::named([
        ("header", R::text(json!(header))),
        ("record", R::text(json!(record))),
        ("chains", R::List(chains.into_iter().map(table).collect())),
        ("indexed", R::Strings(indexed.collect())),
        ("labelled", R::Strings(header.shown_columns().collect())),
    ])
}

/// What [`contents`] gave R.
pub struct Lent {
    pub header: Header,
    tables: Vec<RealSexp>,
}

impl Lent {
    pub fn new(contents: &ListSexp) -> Result<Lent> {
        let chains: ListSexp = field(contents, "chains")?;
        let tables = chains.values_iter().map(RealSexp::try_from);
        Ok(Lent {
            header: serde_json::from_str(field(contents, "header")?)?,
            tables: tables.collect::<Result<_>>()?,
        })
    }

    fn chains(&self) -> Vec<&[f64]> {
        self.tables.iter().map(RealSexp::as_slice).collect()
    }

    fn summary(&self) -> Summary {
        Language::R.summarise(&self.header, &self.chains())
    }

    pub fn into_draws(self) -> Draws {
        Draws {
            chains: self.tables.iter().map(RealSexp::to_vec).collect(),
            header: self.header,
        }
    }
}

pub fn record(contents: &ListSexp) -> Result<Record> {
    Ok(serde_json::from_str(field(contents, "record")?)?)
}

/// Claims the folder at a `path`, for a `format`.
pub fn claim(output: &ListSexp) -> Result<Folder> {
    let path: &str = field(output, "path")?;
    binding::claim(Path::new(path), field(output, "format")?).map_err(raise)
}

#[savvy]
fn parse_json(text: &str) -> Result<Sexp> {
    R::from(text.parse::<serde_json::Value>()?).into_sexp()
}

/// The estimates by column, the verdict, and the summary as it is printed. If
/// there are `names`, it has only their rows.
#[savvy]
fn summarise(contents: ListSexp, names: Option<StringSexp>) -> Result<Sexp> {
    let mut summary = Lent::new(&contents)?.summary();
    if let Some(names) = names {
        summary.keep(&names.to_vec()).map_err(savvy::Error::new)?;
    }
    let rows = &summary.variables;
    let shown = rows.iter().map(|it| it.label.as_ref().unwrap_or(&it.name));
    let column =
        |get: fn(&Estimates) -> f64| R::Numbers(rows.iter().map(|it| get(&it.estimates)).collect());
    let estimates = R::named([
        ("variable", R::Strings(shown.cloned().collect())),
        ("mean", column(|it| it.mean)),
        ("median", column(|it| it.median)),
        ("sd", column(|it| it.sd)),
        ("q5", column(|it| it.q5)),
        ("q95", column(|it| it.q95)),
        ("rhat", column(|it| it.r_hat)),
        ("ess_bulk", column(|it| it.ess_bulk)),
        ("ess_tail", column(|it| it.ess_tail)),
        ("mcse_mean", column(|it| it.mcse_mean)),
        ("mcse_sd", column(|it| it.mcse_sd)),
    ]);
    R::named([
        ("estimates", estimates),
        ("chains", R::of(&summary.chains)),
        ("verdict", R::of(&summary.verdict)),
        ("text", R::text(&summary)),
    ])
    .into_sexp()
}

/// Its checks use the `model`, or else that of the fit's `folder`.
#[savvy]
fn report(
    contents: ListSexp,
    path: &str,
    title: &str,
    variables: StringSexp,
    watch: FunctionSexp,
    model: Option<&Model>,
    folder: Option<&str>,
) -> Result<()> {
    let fit = Lent::new(&contents)?;
    let record = record(&contents)?;
    let origin = match (model, folder) {
        (Some(model), _) => Origin::Model(model.inner.clone()),
        (None, Some(folder)) => Origin::Folder(folder.into(), None),
        (None, None) => Origin::Unknown,
    };
    let reporter = Reporter {
        variables: strings(variables),
        command: Some(r#"fit$report("more.html", variables = "NAMES")"#),
        checks: Some(origin),
        ..Reporter::default()
    };
    let summary = fit.summary();
    let chains = fit.chains();
    let header = &fit.header;
    let make = || reporter.of_rows(title, summary, header, &chains, &record);
    let report = watched(&watch, |watch| {
        binding::supervised_with(&reporter.stop, make, &mut || watch(&[]))?
    })?;
    report.save(path).map_err(raise)
}

/// `data` is any Stan JSON to be copied into the folder.
#[savvy]
fn save(contents: ListSexp, output: ListSexp, data: Option<&str>) -> Result<()> {
    let fit = Lent::new(&contents)?;
    let record = record(&contents)?;
    let folder = claim(&output)?;
    let copied = data.map_or(Ok(()), |json| folder.write_data(json));
    copied.inspect_err(|_| folder.discard()).map_err(raise)?;
    ergode::save(&folder, &fit.header, fit.chains(), &record).map_err(raise)
}

/// Fails now if a fit could not be saved there later.
#[savvy]
fn check_free(output: ListSexp) -> Result<()> {
    claim(&output).map(|folder| folder.discard())
}

/// Reads a fit's folder, or Stan CSV files.
#[savvy]
fn load(paths: StringSexp) -> Result<Sexp> {
    let (draws, record) = binding::load(&strings::<PathBuf>(paths)).map_err(raise)?;
    contents(draws, &record).into_sexp()
}
