//! The headers that make an `apply` conditional or repeatable.

use axum::http::HeaderMap;
use rollgate::json::{Failure, Kind};

const MAX_KEY_BYTES: usize = 256;

/// A header that may be given once.
fn header<'a>(headers: &'a HeaderMap, name: &str, problem: &str) -> Result<Option<&'a str>, Failure> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| str::from_utf8(value.as_bytes())), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(bad_header(name, problem)),
    }
}

fn bad_header(name: &str, problem: &str) -> Failure {
    Failure::new(Kind::Malformed, format!("{name}: {problem}")).at(name)
}

pub fn if_match(headers: &HeaderMap) -> Result<Option<u64>, Failure> {
    let (name, problem) = ("If-Match", "expected one revision, such as \"7\"");
    // Proxies that compress make an ETag weak.
    let revision =
        |tag: &str| tag.trim_start_matches("W/").trim_matches('"').parse().map_err(|_| bad_header(name, problem));
    header(headers, name, problem)?.map(revision).transpose()
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Failure> {
    let (name, problem) = ("Idempotency-Key", "expected one key of 1 to 256 bytes");
    match header(headers, name, problem)? {
        Some(key) if !(1..=MAX_KEY_BYTES).contains(&key.len()) => Err(bad_header(name, problem)),
        key => Ok(key.map(String::from)),
    }
}
