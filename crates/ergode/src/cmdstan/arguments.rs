//! CmdStan's arguments, which are a tree. A bare word opens a group,
//! `key=value` sets a leaf or picks an option, and a word that a group doesn't
//! have closes it. Nothing here touches a file or the environment.

use serde_json::{Map, Value, json};

/// What a command line asks for.
#[derive(Debug)]
pub enum Request {
    Run(Argument),
    Info,
    Help(String),
}

/// An argument with its value, or a group of them.
#[derive(Clone, Debug)]
pub struct Argument {
    pub(super) name: &'static str,
    pub(super) kind: ArgumentKind,
    pub(super) default: &'static str,
    /// It is always valid for the kind.
    pub(super) value: String,
    pub(super) children: Vec<Argument>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ArgumentKind {
    Group,
    /// Its children are groups, and its value names one.
    Choice,
    Flag,
    /// The least and the most.
    Int(i64, i64),
    /// A rule, in words and as a test.
    Real(&'static str, fn(f64) -> bool),
    Text,
}

/// Reads the words after a model executable's name. Clients look for the
/// wording of its errors.
pub fn parse(words: &[impl AsRef<str>]) -> Result<Request, String> {
    let mut root = super::grammar::arguments();
    let mut open = Vec::new();
    let mut has_method = false;
    for word in words.iter().map(AsRef::as_ref) {
        match word {
            "info" => return Ok(Request::Info),
            "help" | "help-all" => return Ok(Request::Help(root.at(&open).help(0))),
            _ => {}
        }
        let (name, value) = word
            .split_once('=')
            .map_or((word, None), |(name, value)| (name, Some(value)));
        let index = loop {
            let group = root.at(&open);
            if let Some(index) = group
                .children
                .iter()
                .position(|child| child.answers_to(name, value.is_some()))
            {
                break index;
            }
            open.pop()
                .ok_or_else(|| format!("{word} is either mistyped or misplaced."))?;
            // Leaving an option leaves its choice too.
            if matches!(root.at(&open).kind, ArgumentKind::Choice) {
                open.pop();
            }
        };
        open.push(index);
        let node = root.at(&open);
        has_method |= node.name == "method";
        match node.kind {
            ArgumentKind::Group => {}
            ArgumentKind::Choice => {
                node.set(value.unwrap_or(name))?;
                open.extend(
                    node.children
                        .iter()
                        .position(|option| option.name == node.value),
                );
            }
            _ => {
                node.set(value.unwrap_or_default())?;
                open.pop();
            }
        }
    }
    if has_method {
        Ok(Request::Run(root))
    } else {
        Err("A method must be specified! `help` lists them.".into())
    }
}

impl Argument {
    fn at(&mut self, path: &[usize]) -> &mut Argument {
        path.iter()
            .fold(self, |node, &index| &mut node.children[index])
    }

    fn answers_to(&self, name: &str, has_value: bool) -> bool {
        match self.kind {
            ArgumentKind::Choice if !has_value => {
                self.children.iter().any(|option| option.name == name)
            }
            kind => self.name == name && has_value != matches!(kind, ArgumentKind::Group),
        }
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        let value = match self.kind {
            ArgumentKind::Flag if matches!(text, "1" | "true") => Some("true".into()),
            ArgumentKind::Flag => matches!(text, "0" | "false").then(|| "false".into()),
            ArgumentKind::Int(least, most) => text
                .parse()
                .ok()
                .filter(|value| (least..=most).contains(value))
                .map(|value: i64| value.to_string()),
            ArgumentKind::Real(_, holds) => text
                .parse()
                .is_ok_and(|value: f64| value.is_finite() && holds(value))
                .then(|| text.into()),
            ArgumentKind::Choice => self
                .children
                .iter()
                .any(|option| option.name == text)
                .then(|| text.into()),
            ArgumentKind::Text | ArgumentKind::Group => Some(text.into()),
        };
        let refusal = || {
            format!(
                "{text} is not a valid value for \"{}\". Valid values: {}",
                self.name,
                self.valid()
            )
        };
        self.value = value.ok_or_else(refusal)?;
        Ok(())
    }

    fn valid(&self) -> String {
        match self.kind {
            ArgumentKind::Choice => self
                .children
                .iter()
                .map(|option| option.name)
                .collect::<Vec<_>>()
                .join(", "),
            ArgumentKind::Flag => "0, 1, false, true".into(),
            ArgumentKind::Int(least, most) => format!("whole numbers from {least} to {most}"),
            ArgumentKind::Real(rule, _) => format!("numbers {rule}"),
            ArgumentKind::Text | ArgumentKind::Group => "all".into(),
        }
    }

    /// Its children, without the options that were not picked.
    fn active(&self) -> impl Iterator<Item = &Argument> {
        self.children
            .iter()
            .filter(|child| !matches!(self.kind, ArgumentKind::Choice) || child.name == self.value)
    }

    /// The first argument in effect of this name, at any depth. `a.b` is the
    /// first `b` under the first `a`.
    pub(super) fn find(&self, path: &str) -> Option<&Argument> {
        if let Some((first, rest)) = path.split_once('.') {
            return self.find(first)?.find(rest);
        }
        let own = self.active().find(|child| child.name == path);
        own.or_else(|| self.active().find_map(|child| child.find(path)))
    }

    /// Changes an argument of the top level, or of a group there.
    pub(super) fn replace(&mut self, path: &str, text: &str) -> Result<(), String> {
        let child =
            |node: &'_ Argument, name| node.children.iter().position(|child| child.name == name);
        let mut node = self;
        for name in path.split('.') {
            let index = child(node, name).expect("the grammar has it");
            node = &mut node.children[index];
        }
        node.set(text)
    }

    pub(super) fn text(&self, path: &str) -> &str {
        &self.find(path).expect("the method has this argument").value
    }

    pub(super) fn flag(&self, path: &str) -> bool {
        self.text(path) == "true"
    }

    /// Doubles hold every int that is allowed.
    pub(super) fn real(&self, path: &str) -> f64 {
        self.text(path).parse().expect("it is a number")
    }

    pub(super) fn count(&self, path: &str) -> u64 {
        self.real(path) as u64
    }

    /// Whether the method has this argument, at a value other than its default.
    pub(super) fn is_given(&self, path: &str) -> bool {
        self.find(path).is_some_and(|node| !node.is_default())
    }

    /// Its number, if so.
    pub(super) fn given(&self, path: &str) -> Option<f64> {
        self.is_given(path).then(|| self.real(path))
    }

    fn is_default(&self) -> bool {
        self.value == self.default
            || self
                .value
                .parse::<f64>()
                .is_ok_and(|value| Ok(value) == self.default.parse())
    }

    /// The arguments in effect, a line each, as CmdStan echoes them.
    pub fn lines(&self) -> Vec<String> {
        let own = |node: &Argument| {
            let mark = if node.is_default() { " (Default)" } else { "" };
            match node.kind {
                ArgumentKind::Group => node.name.into(),
                _ => format!(
                    "{} = {}{mark}",
                    node.name,
                    node.value.replace(char::is_control, " ")
                ),
            }
        };
        let shown = self
            .active()
            .filter(|node| !matches!(node.kind, ArgumentKind::Group) || !node.children.is_empty());
        let with_children = |node: &Argument| {
            [own(node)]
                .into_iter()
                .chain(node.lines().into_iter().map(|line| format!("  {line}")))
        };
        shown.flat_map(with_children).collect()
    }

    /// The same, as `_config.json` has them.
    pub fn json(&self) -> Value {
        match self.kind {
            ArgumentKind::Group | ArgumentKind::Choice => {
                let entry = |node: &Argument| (node.name.to_owned(), node.json());
                let picked = matches!(self.kind, ArgumentKind::Choice)
                    .then(|| ("value".into(), json!(self.value)));
                self.active()
                    .map(entry)
                    .chain(picked)
                    .collect::<Map<_, _>>()
                    .into()
            }
            ArgumentKind::Flag => json!(self.value == "true"),
            ArgumentKind::Int(..) => json!(self.value.parse::<i64>().ok()),
            ArgumentKind::Real(..) => json!(self.value.parse::<f64>().ok()),
            ArgumentKind::Text => json!(self.value),
        }
    }

    /// cmdstanr reads the defaults from this, by its indentation.
    fn help(&self, depth: usize) -> String {
        let name = self.name;
        let margin = "  ".repeat(depth);
        let leaf = |kind| {
            let valid = self.valid();
            let default = self.default;
            format!(
                "{margin}{name}=<{kind}>\n{margin}  Valid values: {valid}\n{margin}  Defaults to {default}\n"
            )
        };
        let own = match self.kind {
            ArgumentKind::Group => format!("{margin}{name}\n"),
            ArgumentKind::Choice => leaf("list element"),
            ArgumentKind::Flag => leaf("boolean"),
            ArgumentKind::Int(..) => leaf("int"),
            ArgumentKind::Real(..) => leaf("double"),
            ArgumentKind::Text => leaf("string"),
        };
        self.children
            .iter()
            .fold(own, |text, child| text + &child.help(depth + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::{Argument, Request};

    fn parse(line: &str) -> Result<Argument, String> {
        match super::parse(&line.split(' ').collect::<Vec<_>>())? {
            Request::Run(arguments) => Ok(arguments),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_key_belongs_to_the_innermost_open_group_that_has_it() {
        let line = "output file=a=b variational iter=7 adapt iter=8 eval_elbo=9 data file=d algorithm=fullrank";
        assert_eq!(
            parse(line).unwrap_err(),
            "algorithm=fullrank is either mistyped or misplaced."
        );
        let arguments = parse(line.rsplit_once(' ').unwrap().0).unwrap();
        let keys = [
            "output.file",
            "data.file",
            "iter",
            "adapt.iter",
            "eval_elbo",
        ];
        assert_eq!(
            keys.map(|key| arguments.text(key)),
            ["a=b", "d", "7", "8", "9"]
        );
    }

    #[test]
    fn a_default_is_known_however_it_is_spelt() {
        let arguments =
            parse("method=sample algorithm=hmc engine=nuts max_depth=9 adapt delta=.80 engaged=1")
                .unwrap();
        assert_eq!(
            ["max_depth", "delta", "engaged"].map(|key| arguments.is_given(key)),
            [true, false, false]
        );
        assert_eq!(
            arguments.json()["method"]["sample"]["algorithm"]["hmc"]["engine"]["nuts"]["max_depth"],
            9
        );
        assert!(
            arguments
                .lines()
                .contains(&"            max_depth = 9".into())
        );
    }

    #[test]
    fn bad_values_are_refused_by_name() {
        for word in [
            "thin=0",
            "thin=1.5",
            "thin=",
            "save_warmup=2",
            "algorithm=gibbs",
            "adapt delta=nan",
        ] {
            let name = word.split(['=', ' ']).rev().nth(1).unwrap();
            assert!(
                parse(&format!("sample {word}"))
                    .unwrap_err()
                    .contains(&format!("value for \"{name}\""))
            );
        }
        assert!(
            parse("id=1")
                .unwrap_err()
                .starts_with("A method must be specified!")
        );
    }
}
