//! Responses: JSON answers, and the status and headers of each kind of error.

use crate::service::precondition::{IF_MATCH, IF_NONE_MATCH};
use axum::Extension;
use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, ETAG, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use rollgate::json::{Failure, Kind};

pub type Result = std::result::Result<Response, Refusal>;

pub struct Refusal(Failure);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        error(&self.0)
    }
}

pub fn json(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub fn of(value: &impl serde::Serialize) -> Response {
    json(serde_json::to_vec(value).expect("the sidecar's own types serialize as JSON"))
}

pub fn at_revision(revision: u64, response: Response) -> Response {
    ([(ETAG, format!("\"{revision}\""))], response).into_response()
}

pub fn status(kind: Kind) -> StatusCode {
    match kind {
        Kind::Malformed => StatusCode::BAD_REQUEST,
        Kind::Unauthorized => StatusCode::UNAUTHORIZED,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::Fault | Kind::Forbidden => StatusCode::BAD_GATEWAY,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    }
}

/// The response carries the [`Kind`] as an extension, by which it is counted.
pub fn error(failure: &Failure) -> Response {
    let advice = match failure.kind {
        Kind::Unauthorized => Some([(WWW_AUTHENTICATE, "Bearer")]),
        Kind::Unavailable => Some([(RETRY_AFTER, "1")]),
        _ => None,
    };
    let status = match (failure.kind, failure.field.as_deref()) {
        (Kind::Conflict, Some(IF_MATCH | IF_NONE_MATCH)) => StatusCode::PRECONDITION_FAILED,
        (kind, _) => status(kind),
    };
    (status, advice, Extension(failure.kind), of(&serde_json::json!({"error": failure}))).into_response()
}
