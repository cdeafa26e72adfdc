//! Calls a running server, for the commands that take `--server`.

use super::address::Address;
use super::connection::Stream;
use super::subjects::Page;
use super::token;
use crate::service::lifecycle::{Edited, Listed};
use crate::service::story::Story;
use anyhow::{Context, Result};
use axum::http::header::{AUTHORIZATION, HOST, IF_MATCH};
use axum::http::request::Builder;
use axum::http::{Method, Request, StatusCode};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rollgate::json::{Failure, Kind};
use rollgate::policy::SubjectState;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::time::Duration;
use tokio::net::{TcpStream, UnixStream};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 256 << 20;

/// A server's address and token. Each call makes a connection of its own.
pub struct Client {
    address: Address,
    token: Option<String>,
}

/// The subject that a reset or a deletion is for.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    /// The policy's name.
    pub policy: &'a str,
    /// The subject's name.
    pub subject: &'a str,
    /// None for the whole subject.
    pub compartment: Option<&'a str>,
    /// What the subject's revision must be.
    pub if_revision: Option<u64>,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Client").field("address", &self.address).finish_non_exhaustive()
    }
}

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

fn subject_path(policy: &str, subject: &str) -> String {
    format!("/v1/subjects/{}/{}", encoded(policy), encoded(subject))
}

impl Client {
    /// Connects to nothing yet.
    ///
    /// # Errors
    /// If the token's file cannot be read, or holds no token.
    pub fn new(address: Address, token_file: Option<&Path>) -> Result<Self> {
        Ok(Self { address, token: token_file.map(token::read).transpose()? })
    }

    /// All the subjects, or those of one policy or in one state.
    ///
    /// # Errors
    /// The server's refusal, or `unavailable` if it cannot be reached.
    pub fn subjects(&self, policy: Option<&str>, state: Option<SubjectState>) -> Result<Vec<Listed>, Failure> {
        let (policy, state) = (encoded(policy.unwrap_or_default()), state.map_or("", SubjectState::name));
        let mut subjects = Vec::new();
        let mut next = Some(String::new());
        while let Some(after) = next {
            let path = format!("/v1/subjects?limit=1000&policy={policy}&state={state}&after={}", encoded(&after));
            let page: Page = self.call(Request::get(path))?;
            subjects.extend(page.subjects);
            next = page.next;
        }
        Ok(subjects)
    }

    /// One subject's story.
    ///
    /// # Errors
    /// As [`subjects`](Self::subjects).
    pub fn story(&self, policy: &str, subject: &str) -> Result<Story, Failure> {
        self.call(Request::get(subject_path(policy, subject) + "/story"))
    }

    /// What `/v1/status` says.
    ///
    /// # Errors
    /// As [`subjects`](Self::subjects).
    pub fn status(&self) -> Result<serde_json::Value, Failure> {
        self.call(Request::get("/v1/status"))
    }

    /// Clears a stop.
    ///
    /// # Errors
    /// As [`subjects`](Self::subjects).
    pub fn reset(&self, edit: Edit) -> Result<Edited, Failure> {
        self.edit(Method::POST, "/reset", edit)
    }

    /// Deletes a subject, or one of its compartments.
    ///
    /// # Errors
    /// As [`subjects`](Self::subjects).
    pub fn forget(&self, edit: Edit) -> Result<Edited, Failure> {
        self.edit(Method::DELETE, "", edit)
    }

    fn edit(&self, method: Method, suffix: &str, edit: Edit) -> Result<Edited, Failure> {
        let query = edit.compartment.map_or(String::new(), |name| format!("?compartment={}", encoded(name)));
        let mut request =
            Request::builder().method(method).uri(subject_path(edit.policy, edit.subject) + suffix + &query);
        if let Some(revision) = edit.if_revision {
            request = request.header(IF_MATCH, revision);
        }
        self.call(request)
    }

    fn call<T: DeserializeOwned>(&self, request: Builder) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Refusal {
            error: Failure,
        }
        let unavailable = |problem: String| Failure::new(Kind::Unavailable, format!("{}: {problem}", self.address));
        let (status, body) = self.exchange(request).map_err(|error| unavailable(format!("{error:#}")))?;
        let is_foreign = |_| unavailable(format!("it answered {status}, but not as Rollgate does"));
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(is_foreign);
        }
        if status == StatusCode::UNAUTHORIZED {
            return Err(Failure::new(Kind::Unauthorized, "the server wants its token; give --token-file"));
        }
        Err(serde_json::from_slice::<Refusal>(&body).map_err(is_foreign)?.error)
    }

    fn exchange(&self, mut request: Builder) -> Result<(StatusCode, Bytes)> {
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let request = request.header(HOST, "localhost").body(Empty::<Bytes>::new())?;
        let exchange = async {
            let stream = self.connect().await.context("cannot connect")?;
            let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let hung_up = "it hung up; a controller's child answers only its own user, in its own container";
            let (head, body) = sender.send_request(request).await.context(hung_up)?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
            Ok((head.status, body.to_bytes()))
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await }).context("no answer in a minute")?
    }

    async fn connect(&self) -> std::io::Result<Box<dyn Stream>> {
        Ok(match &self.address {
            Address::Tcp(address) => Box::new(TcpStream::connect(address).await?),
            Address::Unix(path) => Box::new(UnixStream::connect(path).await?),
            Address::Abstract(name) => Box::new(UnixStream::connect(format!("\0{name}")).await?),
        })
    }
}
