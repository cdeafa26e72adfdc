//! `expect`: part of a decision, read as tolerantly as a snapshot and matched in the keys it lists.

use super::Mismatch;
use crate::input::{Cursor, Document, Malformed, Reader, join_path};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// No type has every field optional, so the decision's schema guides the reader instead.
pub fn read<D: JsonSchema>(expect: &Document) -> Result<Value, Malformed> {
    read_as(&mut expect.reader(), &[&crate::json::output_schema::<D>()])
}

fn read_as(reader: &mut Reader, schemas: &[&Value]) -> Result<Value, Malformed> {
    let mut shapes = Vec::new();
    schemas.iter().for_each(|schema| alternatives(schema, &mut shapes));
    let has_type = |name: &str| shapes.iter().any(|it| it["type"] == name || list(&it["type"]).contains(&json!(name)));
    let cases = shapes.iter().flat_map(|it| list(&it["enum"]).iter().chain([&it["const"]]));
    let cases: Vec<&str> = cases.filter_map(Value::as_str).collect();
    let mut fields = IndexMap::<&str, Vec<&Value>>::new();
    for (name, field) in shapes.iter().filter_map(|it| it["properties"].as_object()).flatten() {
        fields.entry(name).or_default().push(field);
    }
    let names: Vec<&str> = fields.keys().copied().collect();
    let optional = has_type("null") || shapes.iter().any(|it| it.get("const") == Some(&Value::Null));
    let mut cursor = Cursor::default();

    if optional && (reader.null()? || !cases.is_empty() && reader.is_at_empty_string() && reader.blank(0)?) {
        Ok(Value::Null)
    } else if !cases.is_empty() && (names.is_empty() || reader.is_at_string()) {
        Ok(cases[reader.case(&cases)?].into())
    } else if has_type("object") {
        let (mut object, mut seen) = (Map::new(), 0);
        while let Some(i) = reader.field(&mut cursor, &names, &mut seen)? {
            object.insert(names[i].into(), read_as(reader, &fields[i]).map_err(|error| error.inside(names[i]))?);
        }
        Ok(object.into())
    } else if let Some(item) = shapes.iter().find_map(|it| it.get("items")) {
        let mut items = Vec::new();
        if !reader.null()? {
            while reader.element(&mut cursor)? {
                items.push(read_as(reader, &[item]).map_err(|error| error.inside(&format!("[{}]", items.len())))?);
            }
        }
        Ok(items.into())
    } else if has_type("integer") {
        Ok(json!(reader.whole(i64::MIN.into()..=u64::MAX.into())?))
    } else if has_type("number") {
        Ok(reader.float()?.into())
    } else if has_type("boolean") {
        Ok(reader.boolean()?.into())
    } else if has_type("string") {
        Ok(reader.text()?.into())
    } else {
        serde_json::from_slice(reader.raw()?).map_err(|error| Malformed::new(error.to_string()))
    }
}

fn alternatives<'a>(schema: &'a Value, shapes: &mut Vec<&'a Value>) {
    shapes.push(schema);
    for alternative in [&schema["anyOf"], &schema["oneOf"]].into_iter().flat_map(list) {
        alternatives(alternative, shapes);
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn compare(path: &str, expected: &Value, actual: &impl Serialize) -> Vec<Mismatch> {
    let mut mismatches = Vec::new();
    walk(path, expected, &json!(actual), &mut mismatches);
    mismatches
}

fn walk(path: &str, expected: &Value, actual: &Value, mismatches: &mut Vec<Mismatch>) {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(_)) => {
            for (key, expected) in expected {
                let path = if path.is_empty() { key.clone() } else { join_path(path, key) };
                walk(&path, expected, &actual[key], mismatches);
            }
        }
        (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
            for (i, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                walk(&format!("{path}[{i}]"), expected, actual, mismatches);
            }
        }
        _ if expected == actual => {}
        _ => {
            mismatches.push(Mismatch { path: path.into(), expected: expected.to_string(), actual: actual.to_string() })
        }
    }
}
