//! Reads input as people and their programs really write it.
//!
//! [`Documents`] splits a file or a pipe into documents, and [`Document::parse`] reads one into a
//! typed value. The type that is asked for decides what is accepted, so it needs no attributes:
//!
//! | Type | May also be written as |
//! |---|---|
//! | A field or an enum's case | Its name in any letter case, with `_`, `-` or neither |
//! | An option, a list, a map, or the field `settings` | Null, or nothing |
//! | A whole number | `3.0`, `3e0` or `"3"`, and `"3%"` where it is a percentage |
//! | A [`Timestamp`](crate::Timestamp) | RFC 3339, or seconds with a fraction |
//! | A variant | With its other cases beside it, as null |
//! | A variant of `count` and `percent` | `2` or `"25%"` |
//! | A list of records of `name` and `value` | A map |
//! | Text that is a value in a map or in such a record | A number or a boolean, which keeps its spelling |
//!
//! Free text is never changed.

mod absent;
mod document;
mod documents;
mod encoding;
mod error;
mod format;
mod frames;
mod limits;
mod names;
mod number;
mod raw;
mod reader;
mod syntax;
mod time;
mod tolerant;
mod tunables;
mod yaml;

pub use document::Document;
pub use documents::Documents;
pub use error::{InputError, Malformed};
pub use limits::MAX_DOCUMENT_BYTES;
pub use number::parse_whole;
pub use tunables::{parse_tunable, read_tunables};

pub(crate) use error::{join_path, quote};
pub(crate) use names::{is_named_value, near_name, same_name};
pub(crate) use raw::Raw;
pub(crate) use reader::{Cursor, Reader};
pub(crate) use time::parse_seconds;
