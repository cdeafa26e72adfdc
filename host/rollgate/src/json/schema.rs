//! JSON Schemas of a policy's types, in their clean spelling.

use super::answer::{ByCompartment, Decided, Envelope};
use super::body::Compartments;
use crate::Policy;
use crate::input::is_named_value;
use schemars::generate::{Contract, SchemaSettings};
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// The JSON Schemas of one policy. Each stands alone, with no references.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schemas {
    /// The body of `eval` and `decide`.
    pub snapshot: Value,
    /// The `decision` of an answer.
    pub decision: Value,
    /// One of the `effects` of an answer.
    pub effect: Value,
    /// The answer of `eval` and `decide`.
    pub answer: Value,
    /// The body of `apply`, which leaves the remembered fields out.
    pub apply: Value,
    /// The answer of `apply`.
    pub applied: Value,
    /// One case.
    pub case: Value,
}

impl Schemas {
    pub(super) fn of<P: Policy>() -> Self {
        type Answer<'a, P> = Decided<'a, <P as Policy>::Decision, <P as Policy>::Effect>;
        let answer = output::<Envelope<Answer<P>>>();
        let mut apply = input::<P::Snapshot>(P::REMEMBERED);
        let mut applied = answer.clone();
        if P::COMPARTMENTS {
            apply = json!({"oneOf": [apply, input::<Compartments<P::Snapshot>>(P::REMEMBERED)]});
            applied = json!({"oneOf": [applied, output::<Envelope<ByCompartment<Answer<P>>>>()]});
        }
        Self {
            snapshot: input::<P::Snapshot>(&[]),
            decision: output::<P::Decision>(),
            effect: output::<P::Effect>(),
            answer,
            case: case::<P>(&apply),
            apply,
            applied,
        }
    }
}

fn case<P: Policy>(apply: &Value) -> Value {
    let partial = generate::<P::Decision>(Contract::Deserialize, |schema| {
        schema.remove("required");
    });
    let effects = json!({"type": "array", "items": {"type": "object"}});
    let for_each_compartment = |one: &Value| {
        let several = json!({
            "type": "object",
            "properties": {"compartments": {"type": "object", "additionalProperties": one}},
            "additionalProperties": false,
            "required": ["compartments"],
        });
        if P::COMPARTMENTS { json!({"anyOf": [one, several]}) } else { one.clone() }
    };
    let tick = json!({
        "type": "object",
        "properties": {
            "after_seconds": {"type": "integer", "minimum": 0},
            "snapshot": apply,
            "expect": for_each_compartment(&partial),
            "expect_effects": for_each_compartment(&effects),
            "reset": {"type": "boolean"},
            "compartment": {"type": "string"},
        },
        "additionalProperties": false,
    });
    json!({
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "policy": {"const": P::NAME},
            "why": {"type": "string"},
            "snapshot": input::<P::Snapshot>(&[]),
            "expect": partial,
            "expect_effects": effects,
            "expect_invalid": {"type": "object", "properties": {"field": {"type": "string"}}, "required": ["field"]},
            "decision": input::<P::Decision>(&[]),
            "expect_guard": {"type": "string"},
            "ticks": {"type": "array", "items": tick, "minItems": 1},
        },
        "additionalProperties": false,
        "required": ["name", "policy"],
        "oneOf": [
            {"required": ["snapshot", "expect"]},
            {"required": ["snapshot", "expect_invalid"]},
            {"required": ["snapshot", "decision", "expect_guard"]},
            {"required": ["ticks"]},
        ],
    })
}

/// Answers may gain fields, so their schemas do not forbid others.
fn output<T: JsonSchema>() -> Value {
    generate::<T>(Contract::Serialize, |schema| {
        if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
            schema.remove("additionalProperties");
        }
    })
}

/// Lists, maps of text and `settings` may be null or absent, and remembered fields are not asked for.
fn input<T: JsonSchema>(remembered: &'static [(&'static str, &'static str)]) -> Value {
    generate::<T>(Contract::Deserialize, move |schema| {
        let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
        let mut optional: Vec<Value> = remembered.iter().map(|&(_, name)| name.into()).collect();
        for (name, property) in properties {
            let is_map_of_text = property["type"] == "object" && property["additionalProperties"]["type"] == "string";
            if is_list_of_named_values(property) {
                property["type"] = json!(["array", "object", "null"]);
                property["additionalProperties"] = json!({"type": ["string", "number", "boolean"]});
            } else if property["type"] == "array" || is_map_of_text || name == "settings" {
                property["type"] = json!([property["type"], "null"]);
            } else {
                continue;
            }
            optional.push(name.as_str().into());
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !optional.contains(name));
        }
    })
}

/// Such a list may also be written as a map.
fn is_list_of_named_values(schema: &Value) -> bool {
    let Some(fields) = schema["items"]["properties"].as_object() else { return false };
    schema["type"] == "array" && is_named_value(&fields.keys().map(String::as_str).collect::<Vec<_>>())
}

fn generate<T: JsonSchema>(contract: Contract, adjust: impl FnMut(&mut Schema) + Clone + Send + 'static) -> Value {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(adjust)).with(|settings| {
        settings.contract = contract;
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
