//! The headers that make an `apply` conditional or repeatable.

use super::query;
use crate::service::precondition::{IF_MATCH, IF_NONE_MATCH, Precondition, Revisions};
use axum::http::HeaderMap;
use rollgate::json::Failure;

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const MAX_KEY_BYTES: usize = 256;

pub fn precondition(headers: &HeaderMap) -> Result<Precondition, Failure> {
    Ok(Precondition { one_of: revisions(headers, IF_MATCH)?, none_of: revisions(headers, IF_NONE_MATCH)? })
}

/// Reads `*` or a list of ETags, which may be spread over several lines.
fn revisions(headers: &HeaderMap, name: &str) -> Result<Option<Revisions>, Failure> {
    let malformed = || query::malformed(name, "expected * or revisions, such as \"7\"");
    let mut tags = Vec::new();
    for line in headers.get_all(name) {
        tags.extend(line.to_str().map_err(|_| malformed())?.split(',').map(str::trim));
    }
    // Proxies that compress make an ETag weak.
    let revision = |tag: &&str| tag.trim_start_matches("W/").trim_matches('"').parse().map_err(|_| malformed());
    match tags[..] {
        [] => Ok(None),
        ["*"] => Ok(Some(Revisions::Any)),
        _ => Ok(Some(Revisions::Listed(tags.iter().map(revision).collect::<Result<_, _>>()?))),
    }
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Failure> {
    let lines: Vec<_> = headers.get_all(IDEMPOTENCY_KEY).iter().map(|line| str::from_utf8(line.as_bytes())).collect();
    match lines[..] {
        [] => Ok(None),
        [Ok(key)] if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(key.into())),
        _ => Err(query::malformed(IDEMPOTENCY_KEY, "expected one key of 1 to 256 bytes")),
    }
}
