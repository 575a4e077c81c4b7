//! Random programs: every back end against the interpreter, and that against
//! finite differences.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use ergode_compile::{Data, Model, Options};
use ergode_jit::Isa;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::{IndexedMutRandom, IndexedRandom};

use crate::compare::{Reading, scatter};
use crate::differences::{self, Slopes, some_directions};
use crate::generate::Case;
use crate::seeds;

/// How many programs had each property. Agreeing on a rejection, or by falling
/// back on the interpreter, shows little.
#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    accepted: usize,
    /// Finite differences confirmed a slope of its gradient.
    differenced: usize,
    /// The slopes of all the programs, and not the programs.
    slopes: Slopes,
    native: usize,
    portable: usize,
    threaded: usize,
    /// A gap was put down to rounding, since the interpreter's own result is
    /// that sensitive to the point.
    ill_conditioned: usize,
    /// With a NaN or infinite coordinate, only one side had a finite log
    /// density. That is rare but not wrong, since compiling takes `x - x` for
    /// 0, and may multiply by the zeros of a sparse matrix or leave them out.
    one_sided: usize,
    /// Both were finite there, but unequal. That is rarer: a branch has
    /// swallowed such a NaN, or `max` has, whose result then depends on the
    /// order.
    unequal: usize,
}

/// `ERGODE_KEEP=FOLDER` saves every program with its data. Otherwise only the
/// wrong ones are saved.
#[test]
fn generated_programs_agree_with_the_interpreter_and_finite_differences() {
    let mut tally = Tally::default();
    let mut wrong = Vec::new();
    let kept = std::env::var_os("ERGODE_KEEP").map(PathBuf::from);
    for seed in seeds() {
        let case = Case::any(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&case, seed, &mut tally)))
            .unwrap_or(Err("it panics".into()));
        if outcome.is_err() || kept.is_some() {
            let path = kept
                .as_deref()
                .unwrap_or(Path::new(env!("CARGO_TARGET_TMPDIR")))
                .join(format!("p{seed}.stan"));
            std::fs::write(&path, &case.source).unwrap();
            std::fs::write(path.with_extension("json"), &case.json).unwrap();
            wrong.extend(
                outcome
                    .err()
                    .map(|why| format!("{}: {why}", path.display())),
            );
        }
    }
    println!("{tally:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let Tally {
        programs,
        accepted,
        differenced,
        slopes,
        native,
        ill_conditioned,
        one_sided,
        unequal,
        ..
    } = tally;
    assert!(10 * accepted.min(differenced).min(native) > 8 * programs);
    assert!(100 * slopes.unresolved <= slopes.confirmed);
    assert!(100 * ill_conditioned.max(one_sided) <= programs && 2000 * unequal <= programs);
}

fn check(case: &Case, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let program =
        ergode_lang::check_source("test.stan", &case.source, &[]).map_err(|it| it.to_string())?;
    let data = Data::from_json(case.json.as_bytes()).map_err(|it| it.to_string())?;
    // Cranelift takes longer than all the rest together, so it gets every third
    // program.
    let isas = Isa::available()
        .into_iter()
        .filter(|&isa| isa > Isa::Portable || isa == Isa::best() || seed % 3 == 1);
    let compile = |isa| {
        Ok((
            isa,
            Model::new(
                program.clone(),
                data.clone(),
                Options {
                    seed: 1,
                    isa,
                    verify: true,
                },
            )?,
        ))
    };
    let models = isas
        .map(compile)
        .collect::<Result<Vec<_>, ergode_compile::Error>>()
        .map_err(|it| it.to_string())?;
    let model = &models[0].1;
    let rng = &mut SmallRng::seed_from_u64(seed);

    let points = [1.0, 2.0].map(|radius| scatter(model, radius, rng));
    let interpret = |point: &[f64]| Reading::new(model, &mut model.interpreter(), point, seed);
    let expected = points.each_ref().map(|point| interpret(point));
    let [mut hostile, mut broken] = [0, 0].map(|at| points[at].clone());
    for _ in 0..3 {
        *hostile.choose_mut(rng).unwrap() = *[f64::NAN, f64::INFINITY, -1e300, -800.0, 800.0]
            .choose(rng)
            .unwrap();
    }
    *broken.choose_mut(rng).unwrap() = *[f64::NAN, f64::INFINITY, -f64::INFINITY]
        .choose(rng)
        .unwrap();
    // Its gradient is not compared: zero times infinity is NaN to a back end,
    // while the interpreter skips a zero.
    let at_broken = interpret(&broken).log_density;
    // The value and the draws are functions of their own, which the back ends
    // take in turns.
    let turn = (seed / 3) as usize % models.len();
    let mut is_ill_conditioned = false;
    let mut is_one_sided = false;
    let mut is_unequal = false;
    for (index, (isa, model)) in models.iter().enumerate() {
        let mut evaluator = model.evaluator();
        let mut read = |point: &[f64]| match index == turn {
            true => Reading::new(model, &mut evaluator, point, seed),
            false => Reading::of_gradient(&mut evaluator, point),
        };
        // A second visit runs any code that the first had compiled, and nothing
        // may be left over from another point.
        for visit in [Some(0), Some(1), None, Some(1), Some(0)] {
            let found = read(visit.map_or(&hostile, |at| &points[at]));
            let Some(at) = visit.filter(|&at| expected[at].gap(&found) > 1e-9) else {
                continue;
            };
            let nudged: Vec<_> = points[at]
                .iter()
                .map(|coordinate| coordinate * (1.0 + 1e-14))
                .collect();
            let gap = expected[at].gap(&found);
            if gap > 10.0 * expected[at].gap(&interpret(&nudged)) {
                let found = found.log_density;
                let expected = expected[at].log_density;
                return Err(format!(
                    "off by {gap:e} on {isa} at point {at}, with {found} for {expected}"
                ));
            }
            is_ill_conditioned = true;
        }
        let found = read(&broken).log_density;
        is_one_sided |= found.is_finite() != at_broken.is_finite();
        is_unequal |=
            found.is_finite() && (found - at_broken).abs() > 1e-6 * at_broken.abs().max(1.0);
        if model.cost() > 40_000.0
            && index == turn
            && model.describe().contains("shared among threads")
        {
            tally.threaded += 1;
            check_threads(model, &points)?;
        }
    }
    let mut accepted = points
        .iter()
        .zip(&expected)
        .filter(|(_, it)| it.log_density.is_finite())
        .peekable();
    tally.accepted += usize::from(accepted.peek().is_some());
    let confirmed_before = tally.slopes.confirmed;
    for (point, reading) in accepted {
        if reading.gradient.iter().all(|slope| slope.is_finite()) {
            let slopes = check_gradient(model, point, &reading.gradient, rng)?;
            tally.slopes.confirmed += slopes.confirmed;
            tally.slopes.unresolved += slopes.unresolved;
        }
    }
    tally.differenced += usize::from(tally.slopes.confirmed > confirmed_before);
    tally.programs += 1;
    tally.native += usize::from(models[turn].1.is_native()[0]);
    tally.portable += usize::from(models[0].0 == Isa::Portable);
    tally.ill_conditioned += usize::from(is_ill_conditioned);
    tally.one_sided += usize::from(is_one_sided);
    tally.unequal += usize::from(is_unequal);
    Ok(())
}

fn check_gradient(
    model: &Model,
    point: &[f64],
    gradient: &[f64],
    rng: &mut SmallRng,
) -> Result<Slopes, String> {
    let mut interpreter = model.interpreter();
    let function = |x: &[f64]| interpreter.log_density(x).unwrap_or(f64::NAN);
    let directions = some_directions(point.len(), rng);
    differences::check(function, point, gradient, &directions)
}

/// One element of each program's gradient is put wrong in its fifth digit.
#[test]
fn finite_differences_catch_an_error_planted_in_one_coordinate() {
    let mut planted = 0;
    let mut caught = 0;
    for seed in 0..60 {
        let Case { source, json } = Case::tame(seed);
        let model = crate::compile_with(&source, &json, Isa::best());
        let rng = &mut SmallRng::seed_from_u64(seed);
        let point = scatter(&model, 1.0, rng);
        let mut reading = Reading::of_gradient(&mut model.interpreter(), &point);
        if !reading.log_density.is_finite() {
            continue;
        }
        let slope = reading.gradient.choose_mut(rng).unwrap();
        *slope += 1e-5 * (1.0 + slope.abs());
        planted += 1;
        if check_gradient(&model, &point, &reading.gradient, rng).is_err() {
            caught += 1;
        }
    }
    println!("{caught} of {planted} were caught");
    assert!(planted > 50 && 10 * caught >= 9 * planted);
}

fn check_threads(model: &Model, points: &[Vec<f64>]) -> Result<(), String> {
    let [mut alone, mut helped] = [model.evaluator(), model.evaluator()];
    helped.use_threads(3);
    let gap = |point: &Vec<f64>| {
        Reading::of_gradient(&mut alone, point).gap(&Reading::of_gradient(&mut helped, point))
    };
    points
        .iter()
        .map(gap)
        .all(|gap| gap == 0.0)
        .then_some(())
        .ok_or("threads change the result".into())
}
