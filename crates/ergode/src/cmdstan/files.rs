//! The names of the files of a run with several chains.

use std::path::Path;

/// The chains of one process.
#[derive(Clone, Copy)]
pub(super) struct Ids {
    pub first: u64,
    pub count: usize,
}

impl Ids {
    /// A name for each chain, from a list with commas or by numbering one name.
    /// `tag` follows the stem.
    ///
    /// The ending `.json` replaces the name's own, and any other is only for a
    /// name that has none.
    pub fn names(self, given: &str, tag: &str, ending: &str) -> Result<Vec<String>, String> {
        let named = |name: &str, number: &str| {
            let own = Path::new(name)
                .extension()
                .map_or(0, |extension| extension.len() + 1);
            let (stem, own) = name
                .split_at_checked(name.len() - own)
                .unwrap_or((name, ""));
            format!(
                "{stem}{tag}{number}{}",
                if own.is_empty() || ending == ".json" {
                    ending
                } else {
                    own
                }
            )
        };
        let listed: Vec<_> = given.split(',').collect();
        match (self.count, listed.len()) {
            (1, _) => Ok(vec![named(given, "")]),
            (count, 1) => Ok((self.first..)
                .take(count)
                .map(|id| named(given, &format!("_{id}")))
                .collect()),
            (count, names) if count == names => {
                Ok(listed.iter().map(|name| named(name, "")).collect())
            }
            (count, names) => Err(format!(
                "`{given}` lists {names} files, but there are {count} chains"
            )),
        }
    }

    /// A file to read for each chain. They share the given one unless each has
    /// its own.
    pub fn inputs(self, given: &str) -> Result<Vec<String>, String> {
        let names = self.names(given, "", "")?;
        let shares =
            names.iter().any(|name| !Path::new(name).exists()) && Path::new(given).exists();
        Ok(if shares {
            vec![given.into(); self.count]
        } else {
            names
        })
    }
}

#[test]
fn names_are_cmdstans() {
    let names = |count, given, tag, ending| Ids { first: 3, count }.names(given, tag, ending);
    assert_eq!(names(1, "a, b.c/o", "", ".csv").unwrap(), ["a, b.c/o.csv"]);
    assert_eq!(
        names(2, "o.txt", "", ".csv").unwrap(),
        ["o_3.txt", "o_4.txt"]
    );
    assert_eq!(
        names(2, "o.csv", "_metric", ".json").unwrap(),
        ["o_metric_3.json", "o_metric_4.json"]
    );
    assert_eq!(
        names(2, "a.csv,b", "_metric", ".json").unwrap(),
        ["a_metric.json", "b_metric.json"]
    );
    assert!(names(3, "a.csv,b.csv", "", ".csv").is_err());
}
