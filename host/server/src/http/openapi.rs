//! The OpenAPI document, generated from the types that the routes use.

use super::reply;
use super::subjects::Page;
use crate::service::lifecycle::{Description, Edited};
use crate::service::sidecar::Stepped;
use crate::service::status::Status;
use crate::service::story::Story;

use rollgate::json::{Catalog, Failure, Kind};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn reference(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

fn content(schema: &str) -> Value {
    json!({"application/json": {"schema": reference(schema)}})
}

fn responses(schema: &str, errors: &[Kind]) -> Value {
    let mut responses = json!({"200": {"description": "OK", "content": content(schema)}});
    for &kind in errors.iter().chain(&[Kind::Unauthorized, Kind::Unavailable]) {
        let status = reply::status(kind);
        responses[status.as_str()] = json!({"description": status.canonical_reason(), "content": content("Error")});
    }
    responses
}

fn parameter(place: &str, name: &str, description: &str) -> Value {
    json!({"in": place, "name": name, "required": place == "path", "description": description, "schema": {"type": "string"}})
}

fn add_subject_routes(paths: &mut Map<String, Value>, subject: &Value) {
    use Kind::{Conflict, Invalid, Malformed, NotFound, TooLarge};

    let policy = parameter("path", "policy", "The policy's name.");
    let compartment = parameter("query", "compartment", "Only this compartment.");
    let if_match = parameter("header", "If-Match", "Act only if the subject is at this revision.");
    let edit = |id: &str, summary: &str| {
        json!({
            "operationId": id,
            "summary": summary,
            "parameters": [policy, subject, compartment, if_match],
            "responses": responses("SubjectEdited", &[Malformed, NotFound, Conflict, Invalid]),
        })
    };
    let list = json!({"get": {
        "operationId": "subjects",
        "summary": "A page of subjects, by policy and name.",
        "parameters": [
            parameter("query", "policy", "Only this policy's."),
            parameter("query", "state", "Only those that are working, settled, stopped or stuck."),
            parameter("query", "limit", "The size of the page: 100 by default, and at most 1000."),
            parameter("query", "after", "The `next` of the page before."),
        ],
        "responses": responses("SubjectPage", &[Malformed, NotFound]),
    }});
    let one = json!({
        "get": {
            "operationId": "subject",
            "summary": "The revision, the state, what is remembered and the last answer.",
            "parameters": [policy, subject],
            "responses": responses("Subject", &[Malformed, NotFound]),
        },
        "put": {
            "operationId": "import-subject",
            "summary": "Create a subject with a memory as `get` gives it.",
            "parameters": [policy, subject],
            "requestBody": {"required": true, "content": content("SubjectImport")},
            "responses": responses("SubjectEdited", &[Malformed, NotFound, Conflict, TooLarge]),
        },
        "delete": edit("forget-subject", "Delete the subject, on record."),
    });
    let reset = json!({"post": edit("reset-subject", "Clear the stops and the counters, keeping the open batch.")});
    let story = json!({"get": {
        "operationId": "subject-story",
        "summary": "What holds the subject up, what to do about it, and how it came there.",
        "parameters": [policy, subject],
        "responses": responses("SubjectStory", &[Malformed, NotFound]),
    }});
    paths.insert("/v1/subjects/{policy}/{subject}/story".into(), story);
    paths.insert("/v1/subjects".into(), list);
    paths.insert("/v1/subjects/{policy}/{subject}".into(), one);
    paths.insert("/v1/subjects/{policy}/{subject}/reset".into(), reset);
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn add_memory_routes(paths: &mut Map<String, Value>, name: &Value) {
    use Kind::{Invalid, Malformed, NotFound, TooLarge};

    let policy = parameter("path", "policy", "The policy's name.");
    let compartment = parameter("query", "compartment", "Only this compartment.");
    let mut add = |verb: &str, summary: &str, parameters: Value, from: &str, to: &str| {
        let operation = json!({
            "operationId": format!("{verb}-memory"),
            "summary": summary,
            "parameters": parameters,
            "requestBody": {"required": true, "content": content(from)},
            "responses": responses(to, &[Malformed, NotFound, TooLarge, Invalid]),
        });
        paths.insert(format!("/v1/memory/{{policy}}/{verb}"), json!({"post": operation}));
    };
    add("pack", "A memory, as the string that `step` takes.", json!([policy]), "SubjectImport", "PackedMemory");
    add("unpack", "What a memory's string holds.", json!([policy]), "PackedMemory", "SubjectImport");
    let summary = "The memory with its stops and counters cleared.";
    add("reset", summary, json!([policy, name, compartment]), "PackedMemory", "PackedMemory");
}

/// The OpenAPI document of a server with these policies.
pub fn document(catalog: &Catalog) -> Value {
    use Kind::{Conflict, Fault, Invalid, Malformed, TooLarge};

    let error = json!({"type": "object", "properties": {"error": schema_of::<Failure>()}, "required": ["error"]});
    let mut schemas = json!({"Error": error, "Status": schema_of::<Status>(), "Subject": schema_of::<Description>()});
    schemas["SubjectPage"] = schema_of::<Page>();
    schemas["SubjectStory"] = schema_of::<Story>();
    schemas["SubjectEdited"] = schema_of::<Edited>();
    schemas["SubjectImport"] = json!({"type": "object", "properties": {"memory": {}}, "required": ["memory"]});
    schemas["PackedMemory"] = object(json!({"memory": {"type": "string"}}), &["memory"]);
    let call_name = parameter("query", "subject", "Names the call in the journal, the log and the metrics.");
    let mut paths = Map::new();
    let subject = parameter("path", "subject", "The pool, rollout or apply, percent-encoded.");
    for policy in catalog.policies() {
        let (name, of) = (policy.name, policy.schemas());
        let parts = [("snapshot", of.snapshot), ("answer", of.answer), ("apply", of.apply), ("applied", of.applied)];
        let [snapshot, answer, apply, applied] = parts.map(|(part, schema)| {
            schemas[format!("{name}.{part}")] = schema;
            format!("{name}.{part}")
        });
        let (step, stepped) = (format!("{name}.step"), format!("{name}.stepped"));
        let memory = json!({"type": ["string", "null"], "description": "From the last call. Empty for a new subject."});
        schemas[&step] = object(json!({"memory": memory, "snapshot": reference(&apply)}), &["snapshot"]);
        schemas[&stepped] = schema_of::<Stepped>();
        schemas[&stepped]["properties"]["answer"] = reference(&applied);
        let step = json!({"post": {
            "operationId": format!("step-{name}"),
            "summary": "As apply, with a memory that the controller keeps. Store the next memory, and then act.",
            "parameters": [call_name],
            "requestBody": {"required": true, "content": content(&step)},
            "responses": responses(&stepped, &[Malformed, Conflict, TooLarge, Invalid, Fault]),
        }});
        paths.insert(format!("/v1/step/{name}"), step);
        let decide = json!({"post": {
            "operationId": format!("decide-{name}"),
            "summary": "Decide on one snapshot. The controller keeps all state itself.",
            "parameters": [call_name],
            "requestBody": {"required": true, "content": content(&snapshot)},
            "responses": responses(&answer, &[Malformed, TooLarge, Invalid, Fault]),
        }});
        let mut apply = json!({"post": {
            "operationId": format!("apply-{name}"),
            "summary": "Fill in what is remembered, decide and commit. The ETag is the new revision.",
            "parameters": [
                subject,
                parameter("header", "If-Match", "The revision read before observing, 0 for a new subject, or * for any that exists."),
                parameter("header", "If-None-Match", "* commits only if the subject is new."),
                parameter("header", "Idempotency-Key", "Repeated within 24 hours, it gets the first answer again."),
            ],
            "requestBody": {"required": true, "content": content(&apply)},
            "responses": responses(&applied, &[Malformed, Conflict, TooLarge, Invalid, Fault]),
        }});
        apply["post"]["responses"]["412"] = json!({"description": "Precondition Failed", "content": content("Error")});
        paths.insert(format!("/v1/decide/{name}"), decide);
        paths.insert(format!("/v1/apply/{name}/{{subject}}"), apply);
    }
    add_subject_routes(&mut paths, &subject);
    add_memory_routes(&mut paths, &call_name);
    paths.insert(
        "/v1/status".into(),
        json!({"get": {"summary": "The plugins in force.", "responses": responses("Status", &[])}}),
    );
    for (path, summary) in [("/metrics", "Prometheus metrics."), ("/openapi.json", "This document.")] {
        paths.insert(path.into(), json!({"get": {"summary": summary, "responses": {"200": {"description": "OK"}}}}));
    }
    let ok = json!({"description": "OK"});
    let not_ready = json!({"description": "Some policy has no plugin that can decide", "content": content("Error")});
    for (path, summary, responses) in [
        ("/healthz", "Whether the server is live.", json!({"200": ok})),
        ("/readyz", "Whether the server can decide.", json!({"200": ok, "503": not_ready})),
    ] {
        paths.insert(path.into(), json!({"get": {"summary": summary, "security": [], "responses": responses}}));
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Rollgate", "version": env!("CARGO_PKG_VERSION")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}
