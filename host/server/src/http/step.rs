//! The routes for a controller that keeps a subject's memory itself: `/v1/step` and `/v1/memory`.

use super::body::Unread;
use super::query::{self, malformed};
use super::reply;
use super::server::{Server, Shared, path};
use crate::service::packed_memory;
use crate::service::served::ServedPolicy;
use crate::service::sidecar::Sidecar;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery};
use axum::response::Response;
use axum::routing::post;
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::Failure;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Instant;

type PolicyName = Result<Path<String>, PathRejection>;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/step/{policy}", post(step))
        .route("/v1/memory/{policy}/pack", post(pack))
        .route("/v1/memory/{policy}/unpack", post(unpack))
        .route("/v1/memory/{policy}/reset", post(reset))
}

/// An unknown field is refused: a misspelt `memory` would otherwise start the rollout afresh.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepBody<'a> {
    memory: Option<String>,
    #[serde(borrow)]
    snapshot: &'a RawValue,
}

/// The body and the answer of each route under `/v1/memory`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory<T> {
    memory: T,
}

fn read<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|error| malformed("body", format!("{:.300}", error.to_string())))
}

async fn step(server: Shared, name: PolicyName, RawQuery(query): RawQuery, unread: Unread) -> reply::Result {
    let policy = server.policy(&path(name)?)?;
    let body = server.bodies.read(unread).await?;
    let subject = query::subject(query::parameters(query.as_deref(), &["subject"])?.remove("subject"))?;

    let (sidecar, served) = (server.sidecar.clone(), policy.served.clone());
    let run_step = move |bytes: Bytes| -> Result<Response, Failure> {
        let StepBody { memory, snapshot } = read(&bytes)?;
        let snapshot = Document::json(snapshot.get().as_bytes());
        Ok(reply::of(&sidecar.step(&served, &subject, &memory.unwrap_or_default(), &snapshot)?))
    };
    let began = Instant::now();
    // Like `decide`, it never waits for the store.
    let answer = policy.decide.run(move || body.with(run_step)).await;
    server.sidecar.metrics.answered(policy.served.policy.name, "step", began.elapsed());
    Ok(answer?)
}

/// Answers with what `convert` makes of the body. It runs no plugin, so it does not queue behind one.
async fn with_body<T: Serialize + 'static>(
    server: &Server,
    name: PolicyName,
    unread: Unread,
    convert: impl FnOnce(&Sidecar, &ServedPolicy, &[u8]) -> Result<T, Failure> + Send + 'static,
) -> reply::Result {
    let served = server.policy(&path(name)?)?.served.clone();
    let (body, sidecar) = (server.bodies.read(unread).await?, server.sidecar.clone());
    let work = move || {
        let memory = body.with(|bytes| convert(&sidecar, &served, &bytes))?;
        Ok(reply::of(&Memory { memory }))
    };
    Ok(server.read_lane.run(work).await?)
}

async fn pack(server: Shared, name: PolicyName, unread: Unread) -> reply::Result {
    with_body(&server, name, unread, |_, served, body| {
        let Memory::<&RawValue> { memory } = read(body)?;
        packed_memory::pack(served.policy, &served.policy.import(memory.get().as_bytes())?)
    })
    .await
}

async fn unpack(server: Shared, name: PolicyName, unread: Unread) -> reply::Result {
    with_body(&server, name, unread, |_, served, body| {
        let Memory::<String> { memory } = read(body)?;
        read::<Box<RawValue>>(&served.policy.import(&packed_memory::unpack(served.policy, &memory)?)?)
    })
    .await
}

async fn reset(server: Shared, name: PolicyName, RawQuery(query): RawQuery, unread: Unread) -> reply::Result {
    with_body(&server, name, unread, move |sidecar, served, body| {
        let given = query::parameters(query.as_deref(), &["subject", "compartment"])?;
        let Memory::<String> { memory } = read(body)?;
        let compartment = given.get("compartment").map(String::as_str);
        sidecar.reset_memory(served, &query::subject(given.get("subject"))?, &memory, compartment)
    })
    .await
}
