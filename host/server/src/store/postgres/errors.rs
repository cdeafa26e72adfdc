//! The wording of failures to connect.

use crate::store::StoreError;
use std::error::Error;

/// The address cannot be used.
pub fn refusal(why: impl Into<String>) -> StoreError {
    StoreError::Address(why.into())
}

/// The client crate's own text names only the step that failed.
pub fn describe(error: &tokio_postgres::Error) -> String {
    match error.source() {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    }
}
