//! Functions that were renamed or removed, and suffixes whose meaning changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::Edits;
use crate::brackets::Bracketed;
use crate::lex::Kind;
use crate::library;
use crate::names::Suffix;

/// Each old suffix, with those that replace it.
const SUFFIXES: [(&str, &[&str]); 3] = [
    ("_ccdf_log", &["_lccdf"]),
    ("_cdf_log", &["_lcdf"]),
    ("_log", &["_lpdf", "_lpmf"]),
];

pub(super) fn translate(run: &Bracketed, has_functions_alone: bool, edits: &mut Edits) {
    let program = Functions::new(run, has_functions_alone);
    for at in applied_words(run) {
        let word = run.text(at);
        let is_defined = program.definitions.contains_key(word);
        if run.before(at) == "~" || !is_defined && replace_call(run, at, edits) {
            continue;
        }
        let new = match program.renamed.get(word) {
            Some(new) => Some(new.clone()),
            None if is_defined => None,
            None => program.successor(word),
        };
        let has_bar = |name| Suffix::of(name).is_probability();
        let needs_bar = new.as_deref().map_or(word.ends_with("_cdf"), has_bar);
        let mut separators = run.siblings(at + 2);
        let separator = separators.find(|&it| matches!(run.text(it), "," | "|"));
        match separator.map(|it| (it, run.text(it))) {
            // No old name took a bar, so this is some other mistake.
            Some((_, "|")) => continue,
            Some((comma, _)) if needs_bar && !program.headers.contains(&at) => {
                edits.replace(comma, "|");
            }
            _ => {}
        }
        if let Some(new) = new {
            edits.replace(at, new);
        }
    }
}

/// Where the name stands in each definition or declaration of a function.
pub(super) fn headers(run: &Bracketed, has_functions_alone: bool) -> impl Iterator<Item = usize> {
    let first = match run.text(0) {
        "functions" => Some(2),
        _ => has_functions_alone.then_some(0),
    };
    let outermost = first.into_iter().flat_map(|first| run.siblings(first));
    outermost.filter(|&at| run.text(at + 1) == "(")
}

/// The words that an argument list follows.
pub(super) fn applied_words(run: &Bracketed) -> impl Iterator<Item = usize> {
    (0..run.tokens.len())
        .filter(|&at| run.kind(at) == Kind::Word && run.close(at + 1, "(").is_some())
}

/// Translates a call that is no longer written as one, if this is such.
fn replace_call(run: &Bracketed, name: usize, edits: &mut Edits) -> bool {
    let Some(close) = run.close(name + 1, "(") else {
        return false;
    };
    let commas = || Vec::from_iter(run.siblings(name + 2).filter(|&at| run.text(at) == ","));
    match run.text(name) {
        "increment_log_prob" if run.text(close + 1) == ";" => {
            edits.replace(name, "target +=");
            edits.remove(name + 1);
            edits.remove(close);
        }
        "if_else" => {
            let [first, second] = commas()[..] else {
                return false;
            };
            let is_nested = run.has_outermost(name + 2, first, "?");
            edits.replace(name, "(");
            edits.replace(name + 1, if is_nested { "(" } else { "" });
            edits.replace(first, if is_nested { ") ?" } else { "?" });
            edits.replace(second, ":");
        }
        _ => return false,
    }
    true
}

/// The program's own functions.
struct Functions<'s> {
    headers: FxHashSet<usize>,
    /// One of those for each name.
    definitions: FxHashMap<&'s str, usize>,
    renamed: FxHashMap<&'s str, String>,
}

impl<'s> Functions<'s> {
    fn new(run: &Bracketed<'s>, has_functions_alone: bool) -> Self {
        let headers = Vec::from_iter(headers(run, has_functions_alone));
        let mut functions = Functions {
            definitions: headers.iter().map(|&at| (run.text(at), at)).collect(),
            headers: headers.into_iter().collect(),
            renamed: FxHashMap::default(),
        };
        if !functions.headers.is_empty() {
            let usage = Usage::new(run);
            let each = functions.definitions.iter();
            functions.renamed = each
                .filter_map(|(&name, &at)| Some((name, functions.new_name(run, &usage, at)?)))
                .collect();
        }
        functions
    }

    /// The name that a function needs today, if the program uses it in a way that
    /// its own no longer allows.
    fn new_name(&self, run: &Bracketed, usage: &Usage, header: usize) -> Option<String> {
        let name = run.text(header);
        let returns_real = run.before(header) == "real" && run.text(header.wrapping_sub(2)) != "]";
        let has_new_meaning = match Suffix::of(name) {
            Suffix::Jacobian => !usage.adds_to_jacobian,
            Suffix::Cdf => !returns_real,
            _ => false,
        };
        if has_new_meaning {
            return Some(format!("{name}_"));
        }
        let (family, suffixes) = without_old_suffix(name)?;
        let &is_truncated = usage.sampled.get(family)?;
        let is_taken = |suffix| self.exists(&format!("{family}{suffix}"));
        if suffixes.iter().any(is_taken) {
            return None;
        }
        let suffix = match suffixes {
            [density, mass] => {
                let mut variate = run.siblings(header + 2).map(|at| run.text(at));
                let base = variate.find(|text| !matches!(*text, "data" | "array" | "["));
                if base == Some("int") { mass } else { density }
            }
            _ => suffixes.first().filter(|_| is_truncated)?,
        };
        Some(format!("{family}{suffix}"))
    }

    fn exists(&self, name: &str) -> bool {
        self.definitions.contains_key(name) || !library::overloads(name).is_empty()
    }

    /// Today's name for a function that the program calls but does not define.
    fn successor(&self, name: &str) -> Option<String> {
        let new = match name {
            "fabs" => "abs",
            "get_lp" => "target",
            "multiply_log" => "lmultiply",
            "binomial_coefficient_log" => "lchoose",
            "cov_exp_quad" => "gp_exp_quad_cov",
            _ => {
                let (family, suffixes) = without_old_suffix(name)?;
                let mut names = suffixes.iter().map(|suffix| format!("{family}{suffix}"));
                return names.find(|new| self.exists(new) && !self.exists(name));
            }
        };
        Some(new.into())
    }
}

fn without_old_suffix(name: &str) -> Option<(&str, &'static [&'static str])> {
    let mut suffixes = SUFFIXES.into_iter();
    suffixes.find_map(|(old, new)| Some((name.strip_suffix(old)?, new)))
}

/// What tells a function with an old suffix from one that merely ends so.
struct Usage<'s> {
    /// The families after `~`, and whether each is ever truncated.
    sampled: FxHashMap<&'s str, bool>,
    adds_to_jacobian: bool,
}

impl<'s> Usage<'s> {
    fn new(run: &Bracketed<'s>) -> Self {
        let mut sampled = FxHashMap::<_, bool>::default();
        let mut adds_to_jacobian = run.texts.contains(&"jacobian");
        for at in applied_words(run) {
            let word = run.text(at);
            if run.before(at) == "~" {
                *sampled.entry(word).or_default() |= run.text(run.past(at + 1, "(")) == "T";
            }
            adds_to_jacobian |= word.ends_with("_jacobian") && !library::overloads(word).is_empty();
        }
        Usage {
            sampled,
            adds_to_jacobian,
        }
    }
}
