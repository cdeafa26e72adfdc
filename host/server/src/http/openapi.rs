//! The OpenAPI document, generated from the types that the routes use.

use super::reply;
use crate::service::status::Status;
use crate::service::subjects::Description;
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

fn content(schema: &str) -> Value {
    json!({"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}})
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

pub fn document(catalog: &Catalog) -> Value {
    use Kind::{Conflict, Fault, Invalid, Malformed, NotFound, TooLarge};

    let error = json!({"type": "object", "properties": {"error": schema_of::<Failure>()}, "required": ["error"]});
    let mut schemas = json!({"Error": error, "Status": schema_of::<Status>(), "Subject": schema_of::<Description>()});
    let mut paths = Map::new();
    let subject = parameter("path", "subject", "The pool, rollout or apply, percent-encoded.");
    for policy in catalog.policies() {
        let (name, of) = (policy.name, policy.schemas());
        let parts = [("snapshot", of.snapshot), ("answer", of.answer), ("apply", of.apply), ("applied", of.applied)];
        let [snapshot, answer, apply, applied] = parts.map(|(part, schema)| {
            schemas[format!("{name}.{part}")] = schema;
            format!("{name}.{part}")
        });
        let decide = json!({"post": {
            "operationId": format!("decide-{name}"),
            "summary": "Decide on one snapshot. The controller keeps all state itself.",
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
    let subjects = json!({"get": {
        "operationId": "subject",
        "summary": "The revision, what is remembered and the last answer.",
        "parameters": [parameter("path", "policy", "The policy's name."), subject],
        "responses": responses("Subject", &[Malformed, NotFound]),
    }});
    paths.insert("/v1/subjects/{policy}/{subject}".into(), subjects);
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
