//! Every way of running one program.

use ergode_compile::{Data, Evaluator, Model, Options};
use ergode_jit::Isa;

pub fn compile(source: &str, data: &str, isa: Isa) -> Model {
    let program =
        ergode_lang::check_source("test.stan", source, &[]).unwrap_or_else(|why| panic!("{why}"));
    let data = Data::from_json(data.as_bytes()).unwrap();
    Model::new(
        program,
        data,
        Options {
            seed: 0,
            isa,
            verify: true,
        },
    )
    .unwrap_or_else(|why| panic!("{why}"))
}

/// Machine code for each instruction set that this processor has, then the
/// interpreter, with their names.
pub fn evaluators(source: &str, data: &str) -> Vec<(String, Evaluator)> {
    let mut all = Vec::new();
    for isa in Isa::available() {
        let model = compile(source, data, isa);
        // Otherwise the interpreter would quietly answer for this back end.
        assert_eq!(
            model.is_native(),
            [true; 2],
            "{source}\n{}",
            model.describe()
        );
        all.push((isa.to_string(), model.evaluator()));
        if isa == Isa::best() {
            all.push(("interpreter".into(), model.interpreter()));
        }
    }
    all
}

/// A log density and its gradient at a point.
pub struct Expected {
    pub point: Vec<f64>,
    pub log_density: f64,
    pub gradient: Vec<f64>,
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    /// A share of the largest entry of the log density or gradient, or of 1 if
    /// that is more.
    OfScale(f64),
    /// A share of each entry, which shows a tiny value that is wrong.
    Relative(f64),
}

impl Tolerance {
    fn admits(self, expected: &[f64], found: &[f64]) -> bool {
        let scale = expected
            .iter()
            .fold(1.0, |scale, value| value.abs().max(scale));
        let allowance = |value: f64| match self {
            Tolerance::OfScale(share) => share * scale,
            Tolerance::Relative(share) => share * value.abs() + f64::MIN_POSITIVE,
        };
        expected
            .iter()
            .zip(found)
            .all(|(&wanted, got)| (wanted - got).abs() <= allowance(wanted))
    }
}

/// Holds a program with no data to a log density and its gradient at a point.
#[track_caller]
pub fn assert_gives(
    source: &str,
    point: &[f64],
    log_density: f64,
    gradient: &[f64],
    tolerance: Tolerance,
) {
    let expected = Expected {
        point: point.into(),
        log_density,
        gradient: gradient.into(),
    };
    let mismatches = mismatches(source, "{}", &[expected], tolerance);
    assert!(mismatches.is_empty(), "{source}: {mismatches:#?}");
}

/// The draws of a program with no parameters and no data, from each back end.
pub fn draws(source: &str, columns: usize, count: u64) -> impl Iterator<Item = Vec<Vec<f64>>> {
    evaluators(source, "{}")
        .into_iter()
        .map(move |(name, mut evaluator)| {
            let draw = |key| {
                let mut row = vec![f64::NAN; columns];
                let rejection = evaluator.write_draw(&[], key, &mut row).unwrap();
                assert!(rejection.is_none(), "{name}: {rejection:?}");
                row
            };
            (0..count).map(draw).collect()
        })
}

/// Holds the share of draws that pass a test to within 4.5 standard errors of
/// its chance.
#[track_caller]
pub fn assert_share(draws: &[Vec<f64>], chance: f64, test: impl Fn(&[f64]) -> bool) {
    let count = draws.len() as f64;
    let share = draws.iter().filter(|draw| test(draw)).count() as f64 / count;
    assert!(
        (share - chance).abs() <= 4.5 * (chance * (1.0 - chance) / count).sqrt(),
        "{share}, not {chance}"
    );
}

/// Describes each result that is out of tolerance. One evaluator takes all the
/// points in turn, so that anything left over from an earlier point shows.
pub fn mismatches(
    source: &str,
    data: &str,
    points: &[Expected],
    tolerance: Tolerance,
) -> Vec<String> {
    let mut mismatches = Vec::new();
    for (name, mut evaluator) in evaluators(source, data) {
        for Expected {
            point,
            log_density,
            gradient,
        } in points
        {
            let mut slopes = vec![f64::NAN; gradient.len()];
            let value = evaluator.log_density_gradient(point, &mut slopes).unwrap();
            if !tolerance.admits(&[*log_density], &[value]) {
                mismatches.push(format!(
                    "{name} at {point:?}: log density {value:?}, not {log_density:?}"
                ));
            } else if !tolerance.admits(gradient, &slopes) {
                mismatches.push(format!(
                    "{name} at {point:?}: gradient {slopes:?}, not {gradient:?}"
                ));
            }
        }
    }
    mismatches
}
