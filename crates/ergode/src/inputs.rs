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

const PROGRAM: &str = "the program";
const INCLUDED: &str = "the included file";

/// The program with those files in place, which is how a fit's folder keeps it.
const WHOLE_TEXT: &str = "the whole text";

const NAMED: usize = 5;

/// Data counts by its values, so a file may be saved again in another way, or
/// gain variables that are not used.
pub(crate) fn of(model: &Model, start: Option<&[f64]>) -> Vec<(String, u64)> {
    let program = model.program();
    let file = |(index, (path, text)): (usize, (&str, &str))| {
        let name = Path::new(path).file_name().unwrap_or_default().display();
        let name = if index == 0 {
            PROGRAM.into()
        } else {
            format!("{INCLUDED} `{name}`")
        };
        (name, hash_text(text))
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
        .chain([(WHOLE_TEXT.into(), hash_text(&model.code()))])
        .chain(data)
        .chain(computed)
        .collect()
}

fn hash_text(text: &str) -> u64 {
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n");
    fingerprint_bytes(text.trim().as_bytes())
}

fn hash(model: &Model, variable: &Variable) -> u64 {
    match &variable.members[..] {
        [] => {
            let (dims, numbers) = model.value(variable);
            let sizes = dims.iter().map(|&size| size as u64);
            fingerprint(sizes.chain(numbers.map(f64::to_bits)))
        }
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

/// The same, but for the starting values, which don't change the posterior.
pub(crate) fn changes_of_posterior(
    mut then: BTreeMap<String, String>,
    model: &Model,
    is_same_engine: bool,
) -> Option<String> {
    then.remove(COMPUTED[1]);
    changes(&then, &recorded(of(model, None)), is_same_engine)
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
    // The files say which of them has changed, unless together they are the same.
    let is_same_text = then
        .get(WHOLE_TEXT)
        .is_some_and(|it| now.get(WHOLE_TEXT) == Some(it));
    let is_file = |name: &str| name == PROGRAM || name.starts_with(INCLUDED);
    let changed = all
        .filter(|&name| name != WHOLE_TEXT && !(is_same_text && is_file(name)))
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
