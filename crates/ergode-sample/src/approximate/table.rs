//! Turns normals, or points, into rows.

use std::ops::Range;

use faer::Mat;

use super::normal::noise;
use super::workers::{Stream, Workers};
use super::{Approach, Findings, Known, Numbered};
use crate::error::{Error, TargetError};
use crate::math::psis;
use crate::math::random::key;
use crate::probe::Probe;
use crate::target::Variable;

/// Draws are made this many at a time, so that a dense normal multiplies
/// matrices.
const BATCH: usize = 32;

/// Rows, one after another.
#[derive(Debug, Default)]
pub struct Table {
    pub rows: Vec<f64>,
    /// How many could be written only in part, and why the first of them could
    /// not.
    pub partial_draws: u64,
    pub partial_reason: Option<TargetError>,
}

/// Given the numbers of some rows, it fills in their leading values, and
/// returns their points as columns.
type Locate<'a> =
    &'a (dyn Fn(Range<usize>, &mut [f64], &mut Probe) -> Result<Mat<f64>, Error> + Sync);

fn zeros(count: usize, width: usize) -> Result<Vec<f64>, Error> {
    let mut values = Vec::new();
    let refusal = "the draws don't fit in memory; take fewer, or keep fewer variables";
    values
        .try_reserve_exact(count.saturating_mul(width))
        .map_err(|_| Error::Fatal(refusal.into()))?;
    values.resize(count * width, 0.0);
    Ok(values)
}

fn batches(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range
        .clone()
        .step_by(BATCH)
        .map(move |first| first..range.end.min(first + BATCH))
}

fn write(
    workers: &mut Workers,
    count: usize,
    leading: usize,
    cost: f64,
    locate: Locate,
) -> Result<Table, Error> {
    let seed = workers.settings.seed;
    let kept = workers.kept;
    let whole: usize = workers
        .probe()
        .target
        .variables()
        .iter()
        .map(Variable::size)
        .sum();
    let width = leading + kept.iter().map(Range::len).sum::<usize>();
    let mut rows = zeros(count, width)?;
    let parts = workers.fill(
        &mut rows,
        width,
        cost + 10.0 * whole as f64,
        |numbers, rows, probe| {
            let mut part = Table::default();
            let mut draw = vec![0.0; whole];
            let mut heads = vec![0.0; BATCH * leading];
            for (batch, rows) in batches(numbers).zip(rows.chunks_mut(BATCH * width)) {
                let points = locate(batch.clone(), &mut heads, probe)?;
                for (place, (number, row)) in batch.zip(rows.chunks_mut(width)).enumerate() {
                    probe.go_on()?;
                    let key = key(seed, 0, number as u64);
                    if let Some(reason) =
                        probe
                            .density
                            .write_draw(points.col_as_slice(place), key, &mut draw)?
                    {
                        part.partial_draws += 1;
                        part.partial_reason.get_or_insert(reason);
                    }
                    let mut filled = 0;
                    let head = &heads[place * leading..][..leading];
                    for values in [head]
                        .into_iter()
                        .chain(kept.iter().map(|range| &draw[range.clone()]))
                    {
                        row[filled..][..values.len()].copy_from_slice(values);
                        filled += values.len();
                    }
                }
            }
            Ok(part)
        },
    )?;
    let partial_draws = parts.iter().map(|part| part.partial_draws).sum();
    Ok(Table {
        rows,
        partial_draws,
        partial_reason: parts.into_iter().find_map(|part| part.partial_reason),
    })
}

pub(super) fn of_points(
    workers: &mut Workers,
    count: usize,
    leading: usize,
    locate: Known,
) -> Result<Table, Error> {
    let dimension = workers.dimension;
    write(
        workers,
        count,
        leading,
        workers.cost,
        &|numbers, heads, _| {
            let mut points = Mat::zeros(dimension, numbers.len());
            for (place, number) in numbers.enumerate() {
                locate(
                    number,
                    &mut heads[place * leading..][..leading],
                    points.col_as_slice_mut(place),
                );
            }
            Ok(points)
        },
    )
}

/// The draws of some normals, `each` from every one in turn.
struct PooledDraws<'a> {
    normals: &'a [Numbered],
    each: usize,
    seed: u64,
}

impl PooledDraws<'_> {
    /// The points of some draws, and for each its log density under its own
    /// normal and the number of its path.
    fn draw(&self, numbers: &[usize]) -> (Mat<f64>, Vec<[f64; 2]>) {
        let dimension = self.normals[0].1.mean.len();
        let mut points = Mat::zeros(dimension, numbers.len());
        let mut facts = Vec::new();
        for run in numbers.chunk_by(|a, b| a / self.each == b / self.each) {
            let (path, normal) = &self.normals[run[0] / self.each];
            let streams = run
                .iter()
                .map(|number| Stream::Draws.of(self.seed, *path, number % self.each));
            let noise = noise(dimension, streams);
            points
                .subcols_mut(facts.len(), run.len())
                .copy_from(normal.points(&noise));
            let fact = |draw| {
                [
                    normal.log_density(noise.col_as_slice(draw)),
                    *path as f64 + 1.0,
                ]
            };
            facts.extend((0..run.len()).map(fact));
        }
        (points, facts)
    }
}

/// Makes `each` draws from every normal, `weigh`s them, and resamples them if
/// the approach does.
pub(super) fn of_normals(
    workers: &mut Workers,
    approach: &Approach,
    normals: &[Numbered],
    each: u64,
    weigh: bool,
    findings: &mut Findings,
) -> Result<Table, Error> {
    let as_count = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
    let seed = workers.settings.seed;
    let leading = approach.columns().len();
    let first = &normals[0].1;
    let pool = PooledDraws {
        normals,
        each: as_count(each),
        seed,
    };
    let cost = workers.cost + first.cost();
    let total = pool.each.saturating_mul(normals.len());
    let mut picks = None;
    if approach.resamples() {
        // The log density of the target at each draw, and its excess over that
        // of the normal.
        let mut weighed = zeros(total, 2)?;
        workers.fill(&mut weighed, 2, cost, |numbers, weighed, probe| {
            for (batch, weighed) in batches(numbers).zip(weighed.chunks_mut(2 * BATCH)) {
                let (points, facts) = pool.draw(&batch.collect::<Vec<_>>());
                for (place, pair) in weighed.chunks_mut(2).enumerate() {
                    let log_density = probe.evaluate(points.col_as_slice(place), None)?;
                    pair.copy_from_slice(&[log_density, log_density - facts[place][0]]);
                }
            }
            Ok(())
        })?;
        let mut weights: Vec<_> = weighed.chunks(2).map(|pair| pair[1]).collect();
        let count = as_count(workers.settings.draws);
        let importance = findings.importance.insert(psis::smooth(&mut weights));
        if importance.effective_draws == 0.0 {
            return Err(Error::Unsuitable(
                "the target rejects every draw of the approximation; sample it".into(),
            ));
        }
        // This only checks that there is memory for the picks.
        zeros(count, 1)?;
        let picked = psis::resample(&weights, count, &mut Stream::Resampling.of(seed, 0, 0));
        picks = Some(
            picked
                .into_iter()
                .map(|draw| (draw, weighed[2 * draw]))
                .collect::<Vec<_>>(),
        );
    }
    let count = picks.as_ref().map_or(total, Vec::len);
    let table = write(workers, count, leading, cost, &|rows, heads, probe| {
        let picks = picks.as_ref().map(|picks| &picks[rows.clone()]);
        let numbers: Vec<_> = picks.map_or(rows.collect(), |picks| {
            picks.iter().map(|pick| pick.0).collect()
        });
        let (points, facts) = pool.draw(&numbers);
        for (place, (head, facts)) in heads.chunks_mut(leading).zip(facts).enumerate() {
            head[0] = match picks {
                Some(picks) => picks[place].1,
                None if weigh => probe.evaluate(points.col_as_slice(place), None)?,
                None => f64::NAN,
            };
            head[1..].copy_from_slice(&facts[..leading - 1]);
        }
        Ok(points)
    })?;
    if weigh && picks.is_none() {
        let ratios = table
            .rows
            .chunks(table.rows.len() / count)
            .map(|row| row[0] - row[1]);
        findings.importance = Some(psis::smooth(&mut ratios.collect::<Vec<_>>()));
    }
    findings.log_normaliser = first.log_normaliser();
    let centre = &findings.point;
    findings.centre = of_points(workers, 1, leading, &|_, _, point| {
        point.copy_from_slice(centre)
    })?
    .rows;
    Ok(table)
}
