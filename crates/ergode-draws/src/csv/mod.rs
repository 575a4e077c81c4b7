//! Stan CSV: settings as `# key = value` comments, a line of column names, then
//! a line for each draw.

mod comments;
mod input;
mod names;
mod read;
mod row;
mod write;

pub use comments::sampler_comments;
pub(crate) use read::{CsvChain, WantedRows};
pub(crate) use row::RowText;
pub use write::CsvWriter;
pub(crate) use write::{create, reopen};
