//! What a model is made from, as hashes, and which of those things have
//! changed.

use std::collections::BTreeMap;
use std::path::Path;

use ergode_compile::Model;
use ergode_draws::{fingerprint, fingerprint_bytes};
use ergode_lang::Variable;

/// These are computed, so their last digits may differ from one engine to
/// another.
const COMPUTED: [&str; 2] = ["the transformed data", "the starting values"];

const NAMED: usize = 5;

/// Data counts by its values, so a file may be saved again in another way, or
/// gain variables that are not used.
pub(crate) fn of(model: &Model, start: Option<&[f64]>) -> Vec<(String, u64)> {
    let program = model.program();
    let file = |(index, (path, text)): (usize, (&str, &str))| {
        let name = Path::new(path).file_name().unwrap_or_default().display();
        let name = if index == 0 {
            "the program".into()
        } else {
            format!("the included file `{name}`")
        };
        (
            name,
            fingerprint_bytes(
                text.trim_start_matches('\u{feff}')
                    .replace("\r\n", "\n")
                    .trim()
                    .as_bytes(),
            ),
        )
    };
    let data = program
        .data
        .variables
        .iter()
        .map(|it| (format!("the data `{}`", it.name), hash(model, it)));
    // It differs if it draws random numbers from another seed.
    let transformed = fingerprint(
        program
            .transformed_data
            .variables
            .iter()
            .map(|it| hash(model, it)),
    );
    let start = start.map(|point| fingerprint(point.iter().map(|value| value.to_bits())));
    let computed = COMPUTED.into_iter().zip([Some(transformed), start]);
    let computed = computed.filter_map(|(name, hash)| Some((name.into(), hash?)));
    program
        .sources
        .texts()
        .enumerate()
        .map(file)
        .chain(data)
        .chain(computed)
        .collect()
}

fn hash(model: &Model, variable: &Variable) -> u64 {
    match &variable.members[..] {
        [] => fingerprint(model.words(variable)),
        members => fingerprint(members.iter().map(|member| hash(model, member))),
    }
}

/// As a fit records them.
pub(crate) fn recorded(inputs: Vec<(String, u64)>) -> BTreeMap<String, String> {
    let mut recorded = BTreeMap::<_, String>::new();
    for (name, hash) in inputs.into_iter() {
        *recorded.entry(name).or_default() += &format!("{hash:016x}");
    }
    recorded
}

/// The names of those that differ, if any do.
pub(crate) fn changes(
    then: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
    is_same_engine: bool,
) -> Option<String> {
    let all = then
        .keys()
        .chain(now.keys().filter(|&name| !then.contains_key(name)));
    let changed = all
        .filter(|&name| then.get(name) != now.get(name))
        .map(String::as_str);
    let (computed, given): (Vec<_>, Vec<_>) = changed.partition(|name| COMPUTED.contains(name));
    let names = if given.is_empty() && is_same_engine {
        computed
    } else {
        given
    };
    let more = names
        .len()
        .checked_sub(NAMED + 1)
        .map(|more| format!(" and {} more", more + 1));
    (!names.is_empty())
        .then(|| names[..names.len().min(NAMED)].join(", ") + &more.unwrap_or_default())
}
