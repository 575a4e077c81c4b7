//! The ways in which running a program can stop early.

use ergode_lang::{Diagnostic, Sources, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// The point has no density, but others may.
    Reject,
    /// The program is wrong.
    Fatal,
    /// The program is fine, but what it does here depends on values that a
    /// trace does not have.
    Untraceable,
}

/// What a trace can't do without, where that depends on parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Size,
    SliceEnd,
    Index,
    Iterations,
    Depth,
    Control,
    RoutineUse,
    RoutineInput,
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub severity: Severity,
    pub message: String,
    /// The innermost place in the user's own source.
    pub span: Option<Span>,
    /// The outermost library function on the way there.
    pub function: Option<String>,
    /// The indices of the element that it was working on.
    pub element: String,
    /// What stopped a trace, if it was the lack of a value.
    pub unknown: Option<Unknown>,
}

pub type Outcome<T> = Result<T, Box<Fault>>;

impl Severity {
    #[cold]
    pub fn fault(self, message: impl Into<String>) -> Box<Fault> {
        let message = message.into();
        Box::new(Fault {
            severity: self,
            message,
            span: None,
            function: None,
            element: String::new(),
            unknown: None,
        })
    }
}

impl Unknown {
    #[cold]
    pub fn fault(self) -> Box<Fault> {
        let message = format!("{} depends on parameters", self.name());
        let mut fault = Severity::Untraceable.fault(message);
        fault.unknown = Some(self);
        fault
    }

    pub fn name(self) -> &'static str {
        match self {
            Unknown::Size => "a size",
            Unknown::SliceEnd => "the end of a slice",
            Unknown::Index => "an index",
            Unknown::Iterations => "the number of iterations",
            Unknown::Depth => "the depth of a recursion",
            Unknown::Control => "a solver's tolerance or limit",
            Unknown::RoutineUse => "whether a decomposition or a solver is needed",
            Unknown::RoutineInput => "what is sorted, decomposed or solved",
        }
    }

    /// How to write a program so that it is known.
    pub fn advice(self) -> &'static str {
        match self {
            Unknown::Size => "use the largest size that is needed, and loop over a part of it",
            Unknown::SliceEnd | Unknown::Index => {
                "loop over all the elements, and choose among them with `if`"
            }
            Unknown::Iterations | Unknown::Depth => {
                "use a `for` loop whose bounds are data, and small"
            }
            Unknown::Control => "give it as data",
            Unknown::RoutineUse => {
                "call it before the branch, with arguments that are always valid"
            }
            Unknown::RoutineInput => "pass the result in as an argument, or write out its formula",
        }
    }
}

impl Fault {
    #[cold]
    pub fn at(mut self: Box<Self>, span: Span) -> Box<Self> {
        self.span.get_or_insert(span);
        self
    }

    /// In a few words, for a sentence to quote.
    pub fn brief(&self, sources: &Sources) -> Error {
        Error::new(format!("{}{}", self.message, self.place(sources)))
    }

    /// Its file and line in brackets, after a space, if it has them.
    pub fn place(&self, sources: &Sources) -> String {
        let place = |span| format!(" ({}:{})", sources.name(span), sources.line(span));
        self.span.map(place).unwrap_or_default()
    }

    /// All that it says, but for the place.
    pub fn sentence(&self) -> String {
        match (&self.function, self.element.as_str()) {
            (None, _) => self.message.clone(),
            (Some(function), "") => format!("{function}: {}", self.message),
            (Some(function), element) => {
                format!("{function}, at element {element}: {}", self.message)
            }
        }
    }

    pub fn render(&self, sources: &Sources) -> Error {
        let message = self.sentence();
        Error::new(match self.span {
            Some(span) => sources.render(&Diagnostic {
                message,
                span,
                help: None,
            }),
            None => message,
        })
    }
}

/// Why a model could not be built or evaluated, with the source line where
/// there is one.
#[derive(Debug, Clone)]
pub struct Error {
    text: String,
    is_about_data: bool,
}

impl Error {
    pub(crate) fn new(text: String) -> Error {
        Error {
            text,
            is_about_data: false,
        }
    }

    pub(crate) fn about_data(self) -> Error {
        Error {
            is_about_data: true,
            ..self
        }
    }

    /// Whether it explains a rejection by a value of the data, which no other
    /// point would get round.
    pub fn is_about_data(&self) -> bool {
        self.is_about_data
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Error {}
