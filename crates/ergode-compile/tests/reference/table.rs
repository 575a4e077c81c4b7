//! Reading the committed JSON.

use jiter::JsonValue;

use crate::back_ends::Expected;

/// A JSON object. Asking for what it lacks is a fault in the test.
pub struct Record<'a>(JsonValue<'a>);

impl<'a> Record<'a> {
    pub fn parse(text: &'a str) -> Record<'a> {
        Record(JsonValue::parse(text.as_bytes(), false).unwrap())
    }

    pub fn text(&self, key: &str) -> &str {
        let JsonValue::Str(text) = self.get(key) else {
            panic!("{key} is not a string")
        };
        text
    }

    pub fn number(&self, key: &str) -> f64 {
        number(self.get(key))
    }

    pub fn numbers(&self, key: &str) -> Vec<f64> {
        self.list(key).iter().map(number).collect()
    }

    pub fn records(&self, key: &str) -> impl Iterator<Item = Record<'a>> {
        self.list(key).iter().cloned().map(Record)
    }

    pub fn expected(&self) -> Expected {
        Expected {
            point: self.numbers("point"),
            log_density: self.number("log_density"),
            gradient: self.numbers("gradient"),
        }
    }

    fn list(&self, key: &str) -> &[JsonValue<'a>] {
        let JsonValue::Array(items) = self.get(key) else {
            panic!("{key} is not a list")
        };
        items
    }

    fn get(&self, key: &str) -> &JsonValue<'a> {
        let JsonValue::Object(fields) = &self.0 else {
            panic!("not an object")
        };
        &fields
            .iter()
            .find(|(name, _)| name == key)
            .unwrap_or_else(|| panic!("no {key}"))
            .1
    }
}

fn number(value: &JsonValue<'_>) -> f64 {
    match *value {
        JsonValue::Float(value) => value,
        JsonValue::Int(value) => value as f64,
        _ => panic!("{value:?} is not a number"),
    }
}
