//! The routes under `/v1/subjects`.

use super::body::Unread;
use super::query::{malformed, parameters};
use super::server::{Server, Shared, path};
use super::{headers, reply};
use crate::service::lifecycle::{self, Edited, Listed, Target};
use crate::service::story;
use crate::store::{Selection, Store};
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery};
use axum::http::HeaderMap;
use axum::routing::{get, post};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rollgate::json::{AnyPolicy, Failure};
use rollgate::policy::SubjectState;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;

const DEFAULT_PAGE: u64 = 100;
const MAX_PAGE: u64 = 1000;

type Names = Result<Path<(String, String)>, PathRejection>;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/subjects", get(list))
        .route("/v1/subjects/{policy}/{subject}", get(describe).put(import).delete(forget))
        .route("/v1/subjects/{policy}/{subject}/reset", post(reset))
        .route("/v1/subjects/{policy}/{subject}/story", get(tell_story))
}

/// One page of subjects.
#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub(super) struct Page {
    pub subjects: Vec<Listed>,
    /// The `after` of the next page. Null on the last.
    pub next: Option<String>,
}

/// A place in the list, in characters that a URL takes as they are.
fn cursor_after(subject: &Listed) -> String {
    let place = format!("{}/{}", subject.policy, subject.subject);
    utf8_percent_encode(&place, NON_ALPHANUMERIC).to_string().replace('%', "-")
}

/// The policy and the subject's name.
fn read_cursor(cursor: &str) -> Result<(String, String), Failure> {
    let place = percent_decode_str(&cursor.replace('-', "%")).decode_utf8_lossy().into_owned();
    let names = place.split_once('/').filter(|_| !place.contains('\0'));
    let (policy, subject) = names.ok_or_else(|| malformed("after", "expected the `next` of an earlier page"))?;
    Ok((policy.into(), subject.into()))
}

fn policy_named(server: &Server, name: &str) -> Result<AnyPolicy, Failure> {
    Ok(server.policy(name)?.served.policy)
}

async fn list(server: Shared, RawQuery(query): RawQuery) -> reply::Result {
    let mut given = parameters(query.as_deref(), &["policy", "state", "limit", "after"])?;
    given.retain(|_, value| !value.is_empty());
    let policy = given.get("policy").map(|name| policy_named(&server, name)).transpose()?;
    let bad_state = || malformed("state", "expected working, settled, stopped or stuck");
    let state = given.get("state").map(|name| SubjectState::named(name).ok_or_else(bad_state)).transpose()?;
    let limit = given.get("limit").map_or(Some(DEFAULT_PAGE), |limit| limit.parse().ok().filter(|limit| *limit > 0));
    let limit = limit.ok_or_else(|| malformed("limit", "expected a whole number from 1"))?.min(MAX_PAGE);
    let after = given.get("after").map(|cursor| read_cursor(cursor)).transpose()?;

    let sidecar = server.sidecar.clone();
    let read_page = move || {
        let after = after.as_ref().map(|(policy, subject)| (policy.as_str(), subject.as_str()));
        let selection = Selection { policy: policy.map(|policy| policy.name), state, after };
        // One more than fits tells whether there is a next page.
        let found = sidecar.host.store.summaries(selection, limit + 1)?;
        let has_more = found.len() as u64 > limit;
        let subjects: Vec<Listed> = found.into_iter().take(limit as usize).map(Listed::from).collect();
        let next = subjects.last().filter(|_| has_more).map(cursor_after);
        Ok(reply::of(&Page { subjects, next }))
    };
    Ok(server.read_lane.run(read_page).await?)
}

async fn describe(server: Shared, names: Names) -> reply::Result {
    let (policy, subject) = path(names)?;
    let (policy, sidecar) = (policy_named(&server, &policy)?, server.sidecar.clone());
    let describe = move || {
        let description = lifecycle::describe(&sidecar.host.store, policy, &subject)?;
        Ok(reply::at_revision(description.position.revision, reply::of(&description)))
    };
    Ok(server.read_lane.run(describe).await?)
}

async fn tell_story(server: Shared, names: Names) -> reply::Result {
    let (policy, subject) = path(names)?;
    let (policy, sidecar) = (policy_named(&server, &policy)?, server.sidecar.clone());
    let tell = move || Ok(reply::of(&story::tell(&sidecar.host.store, policy, &subject)?));
    Ok(server.read_lane.run(tell).await?)
}

/// Runs `change` with the request's body. It runs no plugin, so it does not queue behind one.
async fn edit(
    server: &Server,
    names: Names,
    headers: &HeaderMap,
    unread: Unread,
    change: impl FnOnce(&Store, Target, &[u8]) -> Result<Edited, Failure> + Send + 'static,
) -> reply::Result {
    let (policy, subject) = path(names)?;
    let (policy, precondition) = (policy_named(server, &policy)?, headers::precondition(headers)?);
    let (body, sidecar) = (server.bodies.read(unread).await?, server.sidecar.clone());
    let work = move || {
        let target = Target { policy, subject: &subject, precondition: &precondition };
        body.with(|bytes| change(&sidecar.host.store, target, &bytes))
    };
    let edited = server.read_lane.run(work).await?;
    Ok(reply::at_revision(edited.revision, reply::of(&edited)))
}

async fn import(server: Shared, names: Names, headers: HeaderMap, unread: Unread) -> reply::Result {
    /// All that `GET` gives may be sent as it is.
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        memory: &'a RawValue,
    }
    edit(&server, names, &headers, unread, |store, target, body| {
        let Body { memory } = serde_json::from_slice(body).map_err(|error| malformed("memory", error))?;
        lifecycle::import(store, target, memory.get().as_bytes())
    })
    .await
}

/// The compartment may be named in the query or in the body.
fn compartment(query: Option<&str>, body: &[u8]) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        compartment: Option<String>,
    }
    let in_query = parameters(query, &["compartment"])?.remove("compartment");
    let is_blank = body.trim_ascii().is_empty();
    let in_body = if is_blank { None } else { rollgate::input::Document::json(body).parse::<Body>()?.compartment };
    match (in_query, in_body) {
        (Some(_), Some(_)) => Err(malformed("compartment", "it is given twice")),
        (in_query, in_body) => Ok(in_query.or(in_body)),
    }
}

async fn reset(server: Shared, names: Names, query: RawQuery, headers: HeaderMap, unread: Unread) -> reply::Result {
    edit(&server, names, &headers, unread, move |store, target, body| {
        lifecycle::reset(store, target, compartment(query.0.as_deref(), body)?.as_deref())
    })
    .await
}

async fn forget(server: Shared, names: Names, query: RawQuery, headers: HeaderMap, unread: Unread) -> reply::Result {
    edit(&server, names, &headers, unread, move |store, target, body| {
        lifecycle::forget(store, target, compartment(query.0.as_deref(), body)?.as_deref())
    })
    .await
}
