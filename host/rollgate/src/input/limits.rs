//! The bounds on one document.

/// The most that one document may take.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;

/// How deep objects and arrays may nest.
pub const MAX_DEPTH: usize = 64;
