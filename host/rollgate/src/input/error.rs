//! Why input could not be read, and where.

use super::limits::MAX_DEPTH;
use std::{fmt, io};

/// How much of someone's text a message repeats.
const MAX_QUOTED_BYTES: usize = 256;

/// Why a file or a pipe did not give a document.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The text is not what was expected.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// The document is over [`MAX_DOCUMENT_BYTES`](super::MAX_DOCUMENT_BYTES).
    #[error("a document is over the limit of 64 MiB")]
    TooLarge,
    /// The source failed. No document follows.
    #[error("cannot read the input: {0}")]
    Io(#[from] io::Error),
}

/// Input that does not have the expected shape.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Malformed(Box<Details>);

/// Boxed, because the reader returns a `Result` for every value.
#[derive(Clone, Debug)]
struct Details {
    field: String,
    problem: String,
    /// How far a syntax error is from the document's end.
    bytes_left: Option<usize>,
    is_too_large: bool,
}

impl Malformed {
    /// The path of the field at fault, such as `instances[1].id`. Empty for the document as a whole.
    pub fn field(&self) -> &str {
        &self.0.field
    }

    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self(Box::new(Details { field: String::new(), problem: problem.into(), bytes_left: None, is_too_large: false }))
    }

    /// The document holds more than `limit` of `what`.
    #[cold]
    pub(super) fn too_many(what: &str, limit: usize) -> Self {
        let mut error = Self::new(format!("over the limit of {limit} {what}"));
        error.0.is_too_large = true;
        error
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.0.is_too_large
    }

    /// The same error, seen from the parent of `step`, which is a key or an `[index]`.
    #[cold]
    pub(crate) fn inside(mut self, step: &str) -> Self {
        self.0.field = join_path(clip(step), &self.0.field);
        self
    }

    /// The same error, with advice after it.
    pub(super) fn with_hint(mut self, hint: &str) -> Self {
        self.0.problem += &format!("; {hint}");
        self
    }

    pub(super) fn too_deep() -> Self {
        Self::new(format!("nested deeper than {MAX_DEPTH} levels"))
    }

    /// Broken JSON, `bytes_left` before the end of the document.
    #[cold]
    pub(super) fn syntax(problem: impl fmt::Display, bytes_left: usize) -> Self {
        let mut error = Self::new(problem.to_string());
        error.0.bytes_left = Some(bytes_left);
        error
    }

    /// Rewords a [`syntax`](Self::syntax) error, given its problem and its `bytes_left`. Any other stays as it is.
    pub(super) fn explain_syntax(mut self, explain: impl FnOnce(&str, usize) -> String) -> Self {
        if let Some(bytes_left) = self.0.bytes_left.take() {
            self.0.problem = explain(&self.0.problem, bytes_left);
        }
        self
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Details { field, problem, .. } = &*self.0;
        if field.is_empty() { f.write_str(problem) } else { write!(f, "{field}: {problem}") }
    }
}

impl serde::de::Error for Malformed {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem.to_string())
    }
}

/// The path of `child`, which begins with a key or an `[index]`, under `parent`.
pub fn join_path(parent: &str, child: &str) -> String {
    let separator = if child.is_empty() || child.starts_with('[') { "" } else { "." };
    format!("{parent}{separator}{child}")
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)]
}

/// Someone's text, fit for a message: quoted, escaped and of bounded length.
pub fn quote(text: &str) -> String {
    let shown = clip(text);
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("{shown:?}{ellipsis}")
}
