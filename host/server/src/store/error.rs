//! How the store fails.

use rollgate::json::{Failure, Kind};

/// Why the store did not do what was asked. A write that fails changes nothing, unless only its reply was lost.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The address cannot be used. The text never repeats a URL, which may hold a password.
    #[error("--store: {0}")]
    Address(String),
    /// The file of this name belongs to something else.
    #[error("{0} is not a Rollgate store, and was left as it is")]
    Foreign(String),
    /// A later release wrote the store.
    #[error("the store has format {found}, and this Rollgate reads up to {known}: upgrade Rollgate")]
    Newer {
        /// The store's format.
        found: i64,
        /// The latest format that this release knows.
        known: usize,
    },
    /// Something stored cannot be read.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// One entry of the journal is damaged. The others can be read.
    #[error("journal entry {id} cannot be read: {problem}")]
    UnreadableEntry {
        /// The entry's id.
        id: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// The file is not the one that was opened. Nothing works until the process is started again.
    #[error("the store {name} was {how} while it was open; restart Rollgate")]
    Replaced {
        /// The file.
        name: String,
        /// What became of it.
        how: &'static str,
    },
    /// The write would take the room that the store keeps free, and nothing more can be deleted for it.
    #[error("the store's volume is full; enlarge it, or forget subjects")]
    Full,
    /// SQLite refused.
    #[error("the store failed: {0}")]
    Sqlite(rusqlite::Error),
    /// The store's file or volume cannot be examined.
    #[error("the store failed: {0}")]
    Io(std::io::Error),
    /// The database refused, or could not be reached.
    #[error("the store failed: {0}")]
    Failed(String),
    /// An earlier write failed for this reason, and none has succeeded since.
    #[error("{0}")]
    Down(String),
    /// What was read has changed since.
    #[error("another writer came first")]
    Conflict,
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Address(_) => Self::new(Kind::Malformed, error).at("store"),
            StoreError::Conflict => Self::new(Kind::Conflict, error),
            _ => Self::new(Kind::Unavailable, error),
        }
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;
