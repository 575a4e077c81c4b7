//! Data, as `data_parts` in `r/R/data.R` lays it out.

use std::path::Path;

use ergode::Data;
use savvy::{IntegerSexp, ListSexp, RawSexp, RealSexp, Result, StringSexp};

use crate::raise;
use crate::value::{field, optional, strings};

/// Later parts replace the variables of earlier ones.
pub fn data(parts: &ListSexp) -> Result<Data> {
    let mut data = Data::default();
    for part in parts.values_iter() {
        add(&mut data, &part.try_into()?)?;
    }
    Ok(data)
}

fn add(data: &mut Data, part: &ListSexp) -> Result<()> {
    let name: &str = field(part, "name")?;
    if let Some(values) = optional::<RealSexp>(part, "values")? {
        let dims = sizes(field(part, "dims")?);
        data.insert(name, &dims, values.as_slice());
    } else if let Some(labels) = optional::<StringSexp>(part, "labels")? {
        data.insert_labelled(name, &sizes(field(part, "codes")?), strings(labels));
    } else if let Some(cells) = optional::<StringSexp>(part, "text")? {
        data.insert_text(name, &strings(cells), "the data");
    } else if let Some(bytes) = optional::<RawSexp>(part, "bytes")? {
        data.merge(ergode::parse_data(Path::new(name), bytes.as_slice()).map_err(raise)?);
    } else {
        data.insert_flaw(name, field::<&str>(part, "flaw")?);
    }
    Ok(())
}

/// `NA`, which is the least integer, becomes 0.
fn sizes(integers: IntegerSexp) -> Vec<usize> {
    integers.iter().map(|&it| it.max(0) as usize).collect()
}
