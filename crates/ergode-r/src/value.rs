//! Values on their way to R and from it.

use ergode::binding::Options;
use savvy::{
    ListSexp, NullSexp, OwnedListSexp, OwnedLogicalSexp, OwnedRawSexp, OwnedRealSexp,
    OwnedStringSexp, Result, Sexp, StringSexp, TypedSexp, savvy_err,
};
use serde::Serialize;
use serde_json::{Value, json};

/// A value for R. R may collect a bare [`Sexp`] at its next allocation, so a
/// result is built whole, and each part is made only when its list can hold it.
pub enum R {
    Null,
    Bytes(Vec<u8>),
    Logicals(Vec<bool>),
    Numbers(Vec<f64>),
    /// Columns of this length, one after another.
    Matrix(usize, Vec<f64>),
    Strings(Vec<String>),
    List(Vec<R>),
    Named(Vec<(String, R)>),
}

impl R {
    pub fn named<const N: usize>(entries: [(&str, R); N]) -> R {
        R::Named(entries.map(|(name, value)| (name.into(), value)).into())
    }

    pub fn text(text: impl ToString) -> R {
        R::Strings(vec![text.to_string()])
    }

    pub fn text_or_null(text: Option<impl ToString>) -> R {
        text.map_or(R::Null, R::text)
    }

    /// Its JSON as lists and vectors.
    pub fn of(value: impl Serialize) -> R {
        json!(value).into()
    }

    pub fn into_sexp(self) -> Result<Sexp> {
        match self {
            R::Null => Ok(NullSexp.into()),
            R::Bytes(bytes) => OwnedRawSexp::try_from_slice(bytes)?.into(),
            R::Logicals(values) => OwnedLogicalSexp::try_from_slice(values)?.into(),
            R::Numbers(values) => OwnedRealSexp::try_from_slice(values)?.into(),
            R::Matrix(length, values) => {
                let mut matrix = OwnedRealSexp::try_from_slice(&values)?;
                matrix.set_dim(&[length, values.len() / length.max(1)])?;
                matrix.into()
            }
            R::Strings(values) => {
                // R's strings can't hold it.
                let printable = values.iter().map(|text| text.replace('\0', "?"));
                OwnedStringSexp::try_from_slice(Vec::from_iter(printable))?.into()
            }
            R::List(values) => {
                let mut list = OwnedListSexp::new(values.len(), false)?;
                for (index, value) in values.into_iter().enumerate() {
                    list.set_value(index, value.into_sexp()?)?;
                }
                list.into()
            }
            R::Named(entries) => {
                let mut list = OwnedListSexp::new(entries.len(), true)?;
                for (index, (name, value)) in entries.into_iter().enumerate() {
                    list.set_value(index, value.into_sexp()?)?;
                    list.set_name(index, &name)?;
                }
                list.into()
            }
        }
    }
}

impl From<Value> for R {
    fn from(value: Value) -> R {
        match value {
            Value::Null => R::Null,
            Value::Bool(value) => R::Logicals(vec![value]),
            Value::Number(number) => R::Numbers(Vec::from_iter(number.as_f64())),
            Value::String(text) => R::text(text),
            Value::Array(values) => vector(&values)
                .unwrap_or_else(|| R::List(values.into_iter().map(R::from).collect())),
            Value::Object(entries) => {
                let entries = entries.into_iter();
                R::Named(entries.map(|(name, it)| (name, it.into())).collect())
            }
        }
    }
}

/// The values as one vector, if they are all numbers, strings or truth values.
fn vector(values: &[Value]) -> Option<R> {
    fn each<T>(values: &[Value], get: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
        values.iter().map(get).collect()
    }
    // JSON has null in place of NaN.
    let number = |it: &Value| it.as_f64().or(it.is_null().then_some(f64::NAN));
    match values.first()? {
        Value::Bool(_) => each(values, Value::as_bool).map(R::Logicals),
        Value::String(_) => each(values, |it| it.as_str().map(String::from)).map(R::Strings),
        _ => each(values, number).map(R::Numbers),
    }
}

/// An element of a list that the package's own R code has made.
pub fn field<T: TryFrom<Sexp, Error = savvy::Error>>(list: &ListSexp, name: &str) -> Result<T> {
    optional(list, name)?.ok_or_else(|| savvy_err!("the list has no `{name}`"))
}

/// The same, where it may be `NULL`.
pub fn optional<T: TryFrom<Sexp, Error = savvy::Error>>(
    list: &ListSexp,
    name: &str,
) -> Result<Option<T>> {
    let value = list.get(name).filter(|value| !value.is_null());
    let converted = value.map(T::try_from).transpose();
    converted.map_err(|error| error.with_arg_name(name))
}

pub fn strings<T: for<'a> From<&'a str>>(strings: StringSexp) -> Vec<T> {
    strings.iter().map(T::from).collect()
}

/// A named list of single numbers, strings and truth values.
pub fn options(list: &ListSexp) -> Result<Options> {
    let option = |(name, value): (&str, Sexp)| {
        let value = match value.into_typed() {
            TypedSexp::Logical(it) if it.len() == 1 => json!(it.to_vec()[0]),
            TypedSexp::String(it) if it.len() == 1 => json!(it.to_vec()[0]),
            TypedSexp::Integer(it) if it.len() == 1 => json!(it.as_slice()[0]),
            TypedSexp::Real(it) if it.len() == 1 => number(it.as_slice()[0]),
            _ => return Err(savvy_err!("`{name}` must be a single value")),
        };
        Ok((name.into(), value))
    };
    list.iter().map(option).collect()
}

/// R writes counts as doubles.
fn number(value: f64) -> Value {
    if value as i64 as f64 == value {
        json!(value as i64)
    } else {
        json!(value)
    }
}
