//! Stan CSV: settings as `# key = value` comments, a line of column names, then a line for each draw.

mod read;
mod write;

pub(crate) use read::{CsvChain, Rows};
pub use write::CsvWriter;
pub(crate) use write::{create, push_row, reopen};
