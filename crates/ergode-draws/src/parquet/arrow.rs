//! What pandas, polars and R say of a table's columns beyond Parquet's own types.
//! They put an Arrow schema in the file's footer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TypeRef};

/// What a column's stored numbers or text stand for.
#[derive(Clone, Default)]
pub(super) enum Meaning {
    #[default]
    Themselves,
    /// Counts of some unit of time, which the user never saw.
    Time,
    /// Categories whose order is that of the column's dictionary.
    OrderedByDictionary,
    /// Categories in this order.
    Ordered(Vec<String>),
    /// Categories whose order we can't find.
    OrderedSomehow,
}

/// The meaning of each field at the top of the schema, if the file says.
pub(super) fn meanings(file: &FileMetaData) -> Option<Vec<Meaning>> {
    let mut pairs = file.key_value_metadata()?.iter();
    let text = pairs
        .find(|pair| pair.key == "ARROW:schema")?
        .value
        .as_ref()?;
    let bytes = STANDARD.decode(text).ok()?;
    // The message follows its length, and since 2019 a mark before that.
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let header = MessageRef::read_as_root(message).ok()?.header().ok()??;
    let MessageHeaderRef::Schema(schema) = header else {
        return None;
    };
    // Other writers make their dictionaries afresh, in the order of the rows.
    let keeps_dictionaries = file.created_by()?.starts_with("parquet-cpp-arrow");
    let fields = schema.fields().ok()??.into_iter();
    fields
        .map(|field| meaning(field.ok()?, keeps_dictionaries))
        .collect()
}

fn meaning(field: FieldRef, keeps_dictionaries: bool) -> Option<Meaning> {
    let note = |key: &str| {
        let mut pairs = field.custom_metadata().ok()??.into_iter().flatten();
        pairs
            .find(|pair| pair.key().ok() == Some(Some(key)))?
            .value()
            .ok()?
    };
    let is_duration = matches!(field.type_().ok()?, Some(TypeRef::Duration(_)));
    if is_duration || note("ARROW:extension:name") == Some("pandas.period") {
        return Some(Meaning::Time);
    }
    let dictionary = field.dictionary().ok()?;
    if !dictionary.is_some_and(|it| it.is_ordered().unwrap_or(false)) {
        return Some(Meaning::Themselves);
    }
    Some(match note("_PL_ENUM_VALUES2").and_then(polars_categories) {
        Some(categories) => Meaning::Ordered(categories),
        None if keeps_dictionaries => Meaning::OrderedByDictionary,
        None => Meaning::OrderedSomehow,
    })
}

/// Each follows its length in bytes, as in `3;low4;high`.
fn polars_categories(mut text: &str) -> Option<Vec<String>> {
    let mut categories = Vec::new();
    while let Some((length, rest)) = text.split_once(';') {
        let (category, rest) = rest.split_at_checked(length.parse().ok()?)?;
        categories.push(category.into());
        text = rest;
    }
    Some(categories)
}
