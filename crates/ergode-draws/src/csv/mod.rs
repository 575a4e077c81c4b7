//! Stan CSV: settings as `# key = value` comments, a line of column names, then
//! a line for each draw.

mod input;
mod names;
mod read;
mod remarks;
mod row;
mod table;
mod write;

pub(crate) use read::{CsvChain, Rows};
pub use remarks::remarks;
pub(crate) use row::RowText;
pub use write::CsvWriter;
pub(crate) use write::{create, reopen};
