//! `expect`: part of a decision, read as tolerantly as a snapshot and matched in the keys it lists.

use super::finding::Mismatch;
use crate::input::{Cursor, Document, Malformed, Reader, join_path};
use crate::{Approved, Policy};
use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// A case's `expect` and `expect_effects`. What is left out matches anything.
pub struct Expected {
    decision: Option<Value>,
    effects: Option<Value>,
}

impl Expected {
    pub fn read<P: Policy>(decision: Option<&Document>, effects: Option<&Document>) -> Result<Self, Malformed> {
        Ok(Self {
            decision: decision.map(read::<P::Decision>).transpose().map_err(|error| error.inside("expect"))?,
            effects: effects.map(read::<Vec<P::Effect>>).transpose().map_err(|error| error.inside("expect_effects"))?,
        })
    }

    /// Where the answer, which stands at `path`, is not as expected.
    pub fn compare<P: Policy>(&self, path: &str, approved: &Approved<P>) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        if let Some(decision) = &self.decision {
            walk(path, decision, &json!(approved.decision()), &mut mismatches);
        }
        if let Some(effects) = &self.effects {
            walk(&field_of(path, "effects"), effects, &json!(approved.effects()), &mut mismatches);
        }
        mismatches
    }
}

/// No type has every field optional, so the schema of `T` guides the reader instead.
fn read<T: JsonSchema>(expect: &Document) -> Result<Value, Malformed> {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>();
    Shape::of(&[schema.as_value()]).read(&mut expect.reader())
}

/// All that a value may be, over every alternative of its schemas.
#[derive(Default)]
struct Shape<'a> {
    /// JSON Schema's names, such as `integer`.
    types: Vec<&'a str>,
    /// Of an enum.
    cases: Vec<&'a str>,
    /// Of an object. Several alternatives may have the same field.
    fields: IndexMap<&'a str, Vec<&'a Value>>,
    /// Of an array.
    element: Option<&'a Value>,
}

impl<'a> Shape<'a> {
    fn of(schemas: &[&'a Value]) -> Self {
        let mut shape = Self::default();
        for schema in schemas {
            shape.add(schema);
        }
        shape
    }

    fn add(&mut self, schema: &'a Value) {
        self.types.extend(list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str));
        if schema.get("const") == Some(&Value::Null) {
            self.types.push("null");
        }
        self.cases.extend(list(&schema["enum"]).iter().chain([&schema["const"]]).filter_map(Value::as_str));
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            self.fields.entry(name).or_default().push(field);
        }
        self.element = self.element.or(schema.get("items"));
        for alternative in list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"])) {
            self.add(alternative);
        }
    }

    fn read(&self, reader: &mut Reader) -> Result<Value, Malformed> {
        let may_be = |name: &str| self.types.contains(&name);
        let is_enum = !self.cases.is_empty();
        if may_be("null") && (reader.null()? || (is_enum && reader.empty_string())) {
            Ok(Value::Null)
        } else if is_enum && (self.fields.is_empty() || reader.is_at_string()) {
            Ok(self.cases[reader.case(&self.cases)?].into())
        } else if may_be("object") {
            self.read_object(reader)
        } else if let Some(element) = self.element {
            Self::of(&[element]).read_array(reader)
        } else if may_be("integer") {
            Ok(json!(reader.whole(i64::MIN.into()..=u64::MAX.into())?))
        } else if may_be("number") {
            Ok(reader.float()?.into())
        } else if may_be("boolean") {
            Ok(reader.boolean()?.into())
        } else if may_be("string") {
            Ok(reader.text()?.into())
        } else {
            serde_json::from_slice(reader.raw()?).map_err(|error| Malformed::new(error.to_string()))
        }
    }

    fn read_object(&self, reader: &mut Reader) -> Result<Value, Malformed> {
        let names: Vec<&str> = self.fields.keys().copied().collect();
        let mut cursor = Cursor::default();
        let mut object = Map::new();
        while let Some(index) = reader.field(&mut cursor, &names)? {
            let value = Self::of(&self.fields[index]).read(reader).map_err(|error| error.inside(names[index]))?;
            object.insert(names[index].into(), value);
        }
        Ok(object.into())
    }

    /// An array of values of this shape.
    fn read_array(&self, reader: &mut Reader) -> Result<Value, Malformed> {
        let mut cursor = Cursor::default();
        let mut elements = Vec::new();
        if !reader.null()? {
            while reader.element(&mut cursor)? {
                elements.push(self.read(reader).map_err(|error| error.inside(&format!("[{}]", elements.len())))?);
            }
        }
        Ok(elements.into())
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn field_of(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { join_path(path, key) }
}

fn walk(path: &str, expected: &Value, actual: &Value, mismatches: &mut Vec<Mismatch>) {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(_)) => {
            for (key, expected) in expected {
                walk(&field_of(path, key), expected, &actual[key], mismatches);
            }
        }
        (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
            for (index, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                walk(&format!("{path}[{index}]"), expected, actual, mismatches);
            }
        }
        _ if expected == actual => {}
        _ => {
            mismatches.push(Mismatch { path: path.into(), expected: expected.to_string(), actual: actual.to_string() })
        }
    }
}
