//! Words in place of the indices of a variable's elements.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By variable and axis: a label for each index, or none at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels(pub BTreeMap<String, Vec<Vec<String>>>);

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text, with `a[north]` for `a[2]` wherever it names such an element.
    pub(crate) fn applied_to(&self, mut text: &str) -> String {
        let mut labelled = String::new();
        while let Some((before, rest)) = text.split_once('[') {
            let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
            let name = &before[before.trim_end_matches(is_in_name).len()..];
            labelled += before;
            labelled.push('[');
            text = rest;
            if let Some(axes) = self.0.get(name)
                && let Some(end) = rest.find(']')
            {
                let indices = rest[..end].split(',').enumerate();
                let words = indices.map(|(axis, index)| label(axes.get(axis), index));
                labelled += &Vec::from_iter(words).join(",");
                text = &rest[end..];
            }
        }
        labelled + text
    }
}

fn label(labels: Option<&Vec<String>>, index: &str) -> String {
    let label = || labels?.get(index.parse::<usize>().ok()?.checked_sub(1)?);
    // Labels come from files and go to terminals.
    label()
        .map_or(index, String::as_str)
        .replace(char::is_control, "?")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_labelled_axes_of_whole_names_change() {
        let axes = vec![vec![], vec!["north".into(), "so[uth]\n".into()]];
        let labels = super::Labels([("a".into(), axes)].into());
        assert_eq!(
            labels.applied_to("a[2,1], beta[1,1] and a[1,2] but a[1,3] a["),
            "a[2,north], beta[1,1] and a[1,so[uth]?] but a[1,3] a["
        );
    }
}
