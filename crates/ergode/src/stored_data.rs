//! A model's data as Stan JSON, for a fit that is to be sent on whole.

use std::fmt::Write;

use ergode_compile::Model;

/// Only the variables that the program declares, with labels as their codes. A
/// tuple is written member by member.
pub(crate) fn as_json(model: &Model) -> String {
    let variables = model.program().data.variables.iter();
    let entries = variables
        .flat_map(|variable| variable.leaves())
        .map(|leaf| {
            let (dims, mut numbers) = model.value(leaf);
            let mut entry = format!("  \"{}\": ", leaf.name);
            write_array(&mut entry, dims, &mut numbers);
            entry
        });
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
