//! The line that names the columns.

use super::read::number;
use crate::names::with_sampler_case;

/// A name is quoted only if it would not read back otherwise.
pub(super) fn line(names: &[String]) -> String {
    let field = |name: &String| match name.contains([',', '"']) || name.trim() != name {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name.clone(),
    };
    names.iter().map(field).collect::<Vec<_>>().join(",") + "\n"
}

/// Splits the line, whose names may be quoted.
pub(super) fn parse(line: &[u8]) -> Result<Vec<String>, &'static str> {
    if line.starts_with(b"\x1f\x8b") {
        return Err("this is compressed; unpack it, or give it as `<(zcat FILE)`");
    }
    let line = String::from_utf8_lossy(line);
    let mut quoted = false;
    let separates = |c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    };
    let names: Vec<String> = line
        .trim_end_matches(',')
        .split(separates)
        .map(name)
        .collect();
    if line.starts_with("PAR1") {
        Err("this is Parquet, so it must be a file whose name ends in .parquet")
    } else if line.contains('\0') {
        Err("not Stan CSV, or saved as UTF-16; it must be UTF-8 text")
    } else if line.contains('\r') {
        Err("its lines end in CR alone; save it with LF or CRLF")
    } else if line.is_empty() || names.iter().all(|name| number(name.as_bytes()).is_some()) {
        Err("not Stan CSV: there is no line of column names")
    } else if line.contains([';', '\t', '|']) && names.len() == 1 {
        Err("not Stan CSV: its columns must be separated by commas")
    } else {
        Ok(names)
    }
}

fn name(field: &str) -> String {
    let field = field.trim();
    let quoted = field
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let name = quoted.map_or_else(|| field.into(), |name| name.replace("\"\"", "\""));
    with_sampler_case(name)
}
