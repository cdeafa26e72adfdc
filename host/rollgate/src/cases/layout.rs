//! Finds the cases in a document. One that is passed over in silence would let a gate admit a bad plugin.

use crate::input::{Document, Malformed, Raw, near_name, same_name};
use indexmap::IndexMap;
use serde_json::{Map, Value};

const LIST_KEYS: [&str; 3] = ["cases", "tests", "test_cases"];
const EXPECT_KEYS: [&str; 4] = ["expect", "expect_effects", "expect_invalid", "expect_guard"];

/// The list in a document such as `{"cases": […]}`.
pub struct WrappedList {
    pub key: String,
    pub cases: Vec<Document<'static>>,
}

/// None for a document that is to be read as one case. Other keys may stand beside the list, such as a
/// description or the anchors that the cases share, unless they hold cases too.
pub fn wrapped_list(document: &Document) -> Result<Option<WrappedList>, Malformed> {
    let Ok(entries) = document.parse::<IndexMap<String, Raw>>() else { return Ok(None) };
    if entries.keys().any(|key| is_key_of_a_case(key)) {
        return Ok(None);
    }
    let mut list = None;
    for (key, value) in entries {
        let value = document.part(value);
        if list.is_none() && is_list_key(&key) {
            let cases: Vec<Raw> = value.parse().map_err(|error| error.inside(&key))?;
            list = Some(WrappedList { key, cases: cases.into_iter().map(|case| document.part(case)).collect() });
        } else if untyped(&value).is_none_or(|value| holds_case(&value)) {
            let problem = "cases are not read from here; list them at the top of the file, or under one `cases` key";
            return Err(Malformed::new(problem).inside(&key));
        }
    }
    Ok(list)
}

pub fn resembles_cases(document: &Document) -> bool {
    let Some(Value::Object(object)) = untyped(document) else { return true };
    let is_telling = |key: &String| is_key_of_a_case(key) || same_name(key, "cases");
    object.keys().any(is_telling) || object.values().any(holds_case)
}

fn untyped(document: &Document) -> Option<Value> {
    let Raw(json) = document.parse().ok()?;
    serde_json::from_slice(&json).ok()
}

fn holds_case(value: &Value) -> bool {
    match value {
        Value::Object(object) => is_like_a_case(object) || object.values().any(holds_case),
        Value::Array(elements) => elements.iter().any(holds_case),
        _ => false,
    }
}

fn is_like_a_case(object: &Map<String, Value>) -> bool {
    // The JSON Schema of a case has the same keys, each with an object.
    let is_schema = ["name", "after_seconds"].iter().any(|key| object.get(*key).is_some_and(Value::is_object));
    let has = |is_key: fn(&str) -> bool| object.keys().any(|key| is_key(key));
    let has_ticks = has(|key| same_name(key, "ticks")) && has(|key| same_name(key, "policy"));
    !is_schema && (has_ticks || has(is_snapshot_key) && has(is_expect_key))
}

fn is_key_of_a_case(key: &str) -> bool {
    is_snapshot_key(key) || is_expect_key(key) || same_name(key, "ticks")
}

fn is_list_key(key: &str) -> bool {
    LIST_KEYS.iter().any(|name| same_name(key, name))
}

fn is_snapshot_key(key: &str) -> bool {
    near_name(key, "snapshot")
}

fn is_expect_key(key: &str) -> bool {
    EXPECT_KEYS.iter().any(|name| near_name(key, name))
}
