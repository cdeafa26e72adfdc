//! The library's `input` module, compiled without the rest so that wasmtime is not built, and a type to read.

#[path = "../../rollgate/src"]
#[allow(dead_code, unused_imports, reason = "parts of it serve only the rest of the library")]
mod library {
    pub mod input;
}

pub use library::input;

use input::Document;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Stands in for the library's.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tunable {
    pub name: String,
    pub value: String,
}

impl Tunable {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

/// Has a field of each shape that the reader treats in a way of its own.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    members: Vec<Member>,
    budget: Option<Budget>,
    frozen: Option<bool>,
    term: Option<u64>,
    pair: Option<(i8, String)>,
    settings: Settings,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    name: String,
    status: Status,
    previous: Option<Status>,
    labels: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Waiting,
    InProgress,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Budget {
    Count(u32),
    Percent(u32),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    safety_limit: Option<u32>,
    custom: Vec<Tunable>,
}

/// Reads a document in both ways that the library does, and checks that the clean spelling gives the same value.
pub fn read(document: &Document) -> Option<Snapshot> {
    let _ = document.parse_without::<Snapshot>(&[("Member", "previous"), ("Snapshot", "settings")]);
    let snapshot: Snapshot = document.parse().ok()?;
    let clean = serde_json::to_vec(&snapshot).unwrap();
    assert_eq!(Document::json(clean).parse::<Snapshot>().unwrap(), snapshot);
    Some(snapshot)
}

/// Whether the document's text is one JSON value.
pub fn is_json(document: &Document) -> bool {
    document.parse::<input::Raw>().is_ok()
}
