//! A model's data and starting values as Stan JSON, for a fit that is to be sent on
//! whole.

use std::fmt::Write;

use ergode_compile::{Data, Model};
use ergode_lang::Variable;

/// Only the variables that the program declares, with labels as their codes.
pub(crate) fn as_json(model: &Model) -> String {
    declared_as_json(&model.data(), &model.program().data.variables)
}

/// Those of the values that are declared. A tuple is written member by member.
pub(crate) fn declared_as_json(values: &Data, declared: &[Variable]) -> String {
    let entry = |leaf: &Variable| {
        let mut numbers = values.values(&leaf.name)?.iter().copied();
        let mut entry = format!("  \"{}\": ", leaf.name);
        write_array(&mut entry, values.dims(&leaf.name)?, &mut numbers);
        Some(entry)
    };
    let entries = declared.iter().flat_map(Variable::leaves).filter_map(entry);
    format!("{{\n{}\n}}\n", Vec::from_iter(entries).join(",\n"))
}

fn write_array(text: &mut String, dims: &[usize], numbers: &mut impl Iterator<Item = f64>) {
    let Some((&len, inner)) = dims.split_first() else {
        let number = numbers.next().expect("its sizes count its numbers");
        let written = match number {
            _ if number.is_nan() => write!(text, "\"NaN\""),
            _ if number.is_infinite() => write!(text, "\"{number}\""),
            // CmdStan takes no point in an int.
            _ if f64::from(number as i32).to_bits() == number.to_bits() => write!(text, "{number}"),
            _ => write!(text, "{number:?}"),
        };
        return written.expect("a string takes any text");
    };
    text.push('[');
    for index in 0..len {
        text.push_str(if index > 0 { "," } else { "" });
        write_array(text, inner, numbers);
    }
    text.push(']');
}
