//! The bounds on one document.

/// The most that one document may take.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;

/// How deep objects and arrays may nest.
pub const MAX_DEPTH: usize = 64;

/// The elements of all lists in one document. A fleet of 250,000 that is dispatched at once fits.
pub const MAX_ELEMENTS: usize = 500_000;

/// The entries of one map, such as the compartments of a call.
pub const MAX_ENTRIES: usize = 10_000;

/// The entries of all maps in one document, which are mostly labels.
pub const MAX_ENTRIES_IN_ALL: usize = 2_000_000;
