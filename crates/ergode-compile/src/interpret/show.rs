//! Values as `print` writes them.

use ergode_lang::{Base, Type};

use super::{Arithmetic, tuple};
use crate::value::{Scalar, Value};

/// The values of a message's parts, one after another.
pub fn show_message(
    arithmetic: &impl Arithmetic,
    texts: &[&str],
    types: &[Type],
    values: &[Value],
) -> String {
    let show = |(value, &ty): (&Value, &Type)| match ty.base {
        Base::Tuple(_) => {
            let leaf = |number| tuple::unpack(value, number, |size| known(arithmetic, size));
            let leaves = (0..ty.leaf_count())
                .map(leaf)
                .collect::<Result<Vec<_>, _>>();
            leaves.map_or("?".into(), |leaves| show_leaves(arithmetic, &leaves, ty))
        }
        _ if ty.is_complex() => show_leaves(arithmetic, std::slice::from_ref(value), ty),
        _ => show_all(arithmetic, texts, std::slice::from_ref(value), ""),
    };
    values.iter().zip(types).map(show).collect()
}

/// Values that are text, numbers or containers of numbers.
pub fn show_all(
    arithmetic: &impl Arithmetic,
    texts: &[&str],
    values: &[Value],
    separator: &str,
) -> String {
    let show = |value: &Value| match value {
        Value::Text(index) => texts[*index].to_owned(),
        _ => show_leaves(
            arithmetic,
            std::slice::from_ref(value),
            Type::REAL.array(value.dims().len() as u8),
        ),
    };
    values.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn show_leaves(arithmetic: &impl Arithmetic, mut leaves: &[Value], ty: Type) -> String {
    let number = |&scalar: &Scalar| match known(arithmetic, scalar) {
        Some(x) if x != 0.0 && !(1e-5..1e15).contains(&x.abs()) => format!("{x:e}"),
        Some(x) => x.to_string(),
        None => "?".to_owned(),
    };
    if ty.rank() > 0 {
        let scalar = if ty.is_complex() {
            Type::COMPLEX
        } else {
            Type::REAL
        };
        let inner = if ty.has_members() {
            Type::of(ty.base)
        } else {
            scalar
        }
        .array(ty.rank() as u8 - 1);
        // Leaves differ in length only if one with no elements was assigned
        // some.
        let len = leaves.iter().map(|leaf| leaf.dims()[0]).min().unwrap_or(0);
        let item = |index| {
            show_leaves(
                arithmetic,
                &leaves
                    .iter()
                    .map(|leaf| leaf.cell(1, index))
                    .collect::<Vec<_>>(),
                inner,
            )
        };
        return format!("[{}]", (0..len).map(item).collect::<Vec<_>>().join(","));
    }
    let items: Vec<_> = match ty.base {
        Base::Tuple(members) => {
            let member = |&ty: &Type| {
                show_leaves(
                    arithmetic,
                    leaves.split_off(..ty.leaf_count()).unwrap_or_default(),
                    ty,
                )
            };
            members.iter().map(member).collect()
        }
        Base::Complex => leaves[0].scalars().iter().map(number).collect(),
        _ => return number(&leaves[0].scalars()[0]),
    };
    format!("({})", items.join(","))
}

fn known(arithmetic: &impl Arithmetic, scalar: Scalar) -> Option<f64> {
    scalar
        .number()
        .or_else(|| arithmetic.value(scalar.symbol()?))
}
