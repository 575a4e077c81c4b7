//! The programs in `suite/`, against the values that
//! `python -m bench --reference` took from CmdStan.

use std::fs;
use std::path::Path;

use ergode_compile::{Data, DeclaredAs, Model};
use ergode_jit::Isa;

use crate::back_ends::{Expected, Tolerance, compile, mismatches};
use crate::table::Record;

struct Case {
    name: String,
    source: String,
    data: String,
    tolerance: f64,
    points: Vec<Expected>,
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../suite");
    let files = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let names = files.filter_map(|file| Some(file.to_str()?.strip_suffix(".stan")?.to_owned()));
    let case = |name: String| {
        let [source, data, reference] = ["stan", "json", "reference.json"].map(|extension| {
            let file = format!("{name}.{extension}");
            fs::read_to_string(folder.join(&file)).unwrap_or_else(|why| panic!("{file}: {why}"))
        });
        let reference = Record::parse(&reference);
        let points: Vec<_> = reference
            .records("points")
            .map(|point| point.expected())
            .collect();
        assert_eq!(points.len(), 3, "{name}");
        Case {
            name,
            source,
            data,
            tolerance: reference.number("tolerance"),
            points,
        }
    };
    let cases: Vec<_> = names.map(case).collect();
    assert!(
        cases.len() >= 20,
        "the suite has only {} programs",
        cases.len()
    );
    cases
}

#[test]
fn programs_compile_natively_and_match_cmdstan() {
    let mut report = String::new();
    for Case {
        name,
        source,
        data,
        tolerance,
        points,
    } in cases()
    {
        for mismatch in mismatches(&source, &data, &points, Tolerance::OfScale(tolerance)) {
            report += &format!("{name}: {mismatch}\n");
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// With the transforms held to CmdStan above, this holds their inverses. It
/// compares constrained values, since many points give the same unit vector.
#[test]
fn initial_values_lead_back_to_themselves() {
    for Case {
        name,
        source,
        data,
        points,
        ..
    } in cases()
    {
        let model = compile(&source, &data, Isa::best());
        let given = parameters(&model, &points[0].point);
        let mut values = Data::default();
        for (variable, value) in model.variables().iter().zip(&given) {
            values.insert(
                &variable.name,
                &variable.dims,
                last_index_fastest(value, &variable.dims),
            );
        }
        let mut point = vec![0.0; model.dimension()];
        model
            .initialise(values, &mut point)
            .unwrap_or_else(|why| panic!("{name}: {why}"));
        for (given, found) in given
            .concat()
            .into_iter()
            .zip(parameters(&model, &point).concat())
        {
            assert!(
                (given - found).abs() < 1e-10,
                "{name}: {given} came back as {found}"
            );
        }
    }
}

/// The constrained values of each parameter, with the first index fastest.
fn parameters(model: &Model, point: &[f64]) -> Vec<Vec<f64>> {
    let sizes = || {
        model
            .variables()
            .iter()
            .map(|variable| (variable.declared_as, variable.dims.iter().product()))
    };
    let mut row = vec![0.0; sizes().map(|(_, size): (_, usize)| size).sum()];
    let rejection = model.evaluator().write_draw(point, 0, &mut row).unwrap();
    assert!(rejection.is_none(), "{rejection:?}");
    let parameters = sizes().filter(|&(declared_as, _)| declared_as == DeclaredAs::Parameter);
    parameters
        .map(|(_, size)| row.drain(..size).collect())
        .collect()
}

fn last_index_fastest(values: &[f64], dims: &[usize]) -> Vec<f64> {
    let Some((&first, rest)) = dims.split_first() else {
        return values.to_vec();
    };
    let slice = |index| {
        values
            .iter()
            .skip(index)
            .step_by(first)
            .copied()
            .collect::<Vec<_>>()
    };
    (0..first)
        .flat_map(|index| last_index_fastest(&slice(index), rest))
        .collect()
}
