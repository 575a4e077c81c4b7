//! Why code could not be made.

use std::fmt;

use crate::Isa;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A name that is not that of an instruction set.
    UnknownIsa(String),
    /// The processor lacks the instruction set.
    Unavailable(Isa),
    /// The program breaks a rule of [`crate::ir`].
    Invalid {
        function: usize,
        block: usize,
        inst: usize,
        reason: &'static str,
    },
    /// A back end or the operating system refused.
    Backend(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::UnknownIsa(name) => {
                write!(
                    f,
                    "`{name}` is not an instruction set; ERGODE_ISA takes portable, avx2 or avx512"
                )
            }
            Error::Unavailable(isa) => write!(f, "this processor does not have {isa}"),
            Error::Invalid {
                function,
                block,
                inst,
                reason,
            } => {
                write!(
                    f,
                    "invalid code at v{inst} in block {block} of function {function}: {reason}"
                )
            }
            Error::Backend(reason) => write!(f, "cannot make machine code: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
