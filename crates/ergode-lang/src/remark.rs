//! What the author of a valid program is told about it.

use std::fmt;

use annotate_snippets::Level;

use crate::{Program, Severity, Warning, limits};

/// It displays whole, with its source line, and begins "note: " or "warning: ".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// Whether what it tells of may well be deliberate.
    pub is_note: bool,
    text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Program {
    /// What its author should hear. `pedantic` also warns of what is usually
    /// deliberate.
    pub fn messages(&self, pedantic: bool) -> Vec<Remark> {
        let notice = self.notice.iter().map(|notice| Remark {
            is_note: true,
            text: format!("note: {notice}"),
        });
        let render = |warning: &Warning| {
            let is_note = warning.severity == Severity::Note && !pedantic;
            let level = if is_note { Level::NOTE } else { Level::WARNING };
            let text = self.sources.render_as(level, &warning.diagnostic);
            Remark { is_note, text }
        };
        let warnings = self.warnings.iter();
        let mut wanted = warnings.filter(|it| pedantic || it.severity != Severity::Pedantic);
        let mut messages = Vec::from_iter(notice);
        messages.extend(wanted.by_ref().take(limits::WARNINGS).map(render));
        let rest = wanted.count();
        if rest > 0 {
            messages.push(Remark {
                is_note: false,
                text: format!("warning: and {rest} more, which are not shown"),
            });
        }
        messages
    }
}
