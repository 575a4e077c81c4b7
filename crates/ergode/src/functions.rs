//! A program's own functions, which need no data.

use ergode_compile::{Options, Returned};
use ergode_lang::Signature;

use crate::{Data, Error, Program};

/// The `functions` block of a program.
///
/// ```
/// use ergode::{Data, Functions, Program, Returned};
///
/// let text = "functions { real twice(real x) { return 2 * x; } }";
/// let functions = Functions::new(Program::from_source(text, &[])?)?;
/// let result = functions.call("twice", Data::from_json(br#"{"x": [1, 4]}"#)?, 0)?;
/// assert!(matches!(result, Returned::Array { values, .. } if values == [2.0, 8.0]));
/// # Ok::<(), ergode::Error>(())
/// ```
pub struct Functions(ergode_compile::Functions);

impl Functions {
    pub fn new(program: Program) -> Result<Functions, Error> {
        let options = Options {
            seed: 0,
            isa: crate::model::isa()?,
            verify: false,
        };
        Ok(Functions(ergode_compile::Functions::new(
            program.0, options,
        )))
    }

    /// The text of the program, with the files that it includes in place.
    pub fn code(&self) -> String {
        self.0.program().sources.whole_text()
    }

    /// Each overload of each function, in the program's order.
    pub fn signatures(&self) -> &[Signature] {
        self.0.signatures()
    }

    /// The names that so many arguments of a function go by. Overloads that take
    /// as many share those of the first.
    pub fn argument_names(&self, name: &str, count: usize) -> Result<Vec<&str>, Error> {
        let names = self.0.argument_names(name, count);
        names.map_err(|error| Error::Data(error.into()))
    }

    /// Calls a function with arguments of those names. Random draws depend only
    /// on `seed`.
    ///
    /// An `int` or a `real` may be given as an array, if no overload takes that.
    /// The function is then called for each element, and the results are an
    /// array too.
    pub fn call(&self, name: &str, arguments: Data, seed: u64) -> Result<Returned, Error> {
        let result = self.0.call(name, arguments, seed);
        result.map_err(|error| Error::Data(error.into()))
    }
}
