//! Whole numbers as people write them.

use std::num::{IntErrorKind, NonZeroU64, NonZeroUsize, ParseIntError};
use std::str::FromStr;

use clap::builder::ValueParser;
use clap::{Arg, Command};

/// Has every option that takes a whole number take `1e6` too.
pub fn accepting_exponents(command: Command) -> Command {
    let parsers = [
        parser::<u32>(),
        parser::<u64>(),
        parser::<usize>(),
        parser::<NonZeroU64>(),
        parser::<NonZeroUsize>(),
    ];
    let widen = |option: Arg| match parsers
        .iter()
        .find(|it| it.type_id() == option.get_value_parser().type_id())
    {
        Some(parser) => option.value_parser(parser.clone()),
        None => option,
    };
    command.mut_subcommands(|subcommand| subcommand.mut_args(widen))
}

fn parser<T: FromStr<Err = ParseIntError> + Clone + Send + Sync + 'static>() -> ValueParser {
    ValueParser::new(|text: &str| {
        // Doubles hold every whole number up to this.
        const EXACT: f64 = (1_u64 << 53) as f64;
        let digits = match text.parse::<f64>() {
            Ok(number) if number.fract() == 0.0 && number < EXACT => number.to_string(),
            _ => text.into(),
        };
        digits.parse::<T>().map_err(|why| match why.kind() {
            IntErrorKind::PosOverflow => "it is too large",
            IntErrorKind::Zero => "it must be at least 1",
            _ => "it must be a whole number that is not negative, such as 2000 or 1e6",
        })
    })
}
