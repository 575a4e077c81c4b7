//! Standard output and error, which may be closed at any moment.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use crate::{Remark, TargetError};

/// Writes a result. A reader that has left, as `head` does, is not an error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), TargetError> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(why) if why.kind() != ErrorKind::BrokenPipe => {
            Err(format!("can't write the result: {why}").into())
        }
        _ => Ok(()),
    }
}

/// Writes a message. If that fails there is nowhere left to say so.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Writes messages, with a blank line after each.
pub fn tell_each(messages: Vec<Remark>) {
    for message in messages {
        tell(format_args!("{message}\n"));
    }
}
