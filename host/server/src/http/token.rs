//! The bearer token, which follows its file.

use super::body::Unread;
use super::reply;
use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use rollgate::json::{Failure, Kind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use subtle::ConstantTimeEq;

const REREAD_PAUSE: Duration = Duration::from_millis(500);

/// The latest token that `--token-file` held.
#[derive(Clone)]
pub struct Token(Arc<ArcSwap<String>>);

impl Token {
    /// Reads the file now, and again twice a second. While it is missing or holds no token, the last one stays.
    ///
    /// # Errors
    /// If the file cannot be read now, or is not one line of printable ASCII.
    pub fn follow(path: &Path) -> Result<Self> {
        let token = Self(Arc::new(ArcSwap::from_pointee(read(path)?)));
        // A pipe, as from `<(command)`, can be read only once.
        if path.is_file() {
            let (token, path) = (token.clone(), path.to_owned());
            std::thread::Builder::new().name("token".into()).spawn(move || token.reread_for_ever(&path))?;
        }
        Ok(token)
    }

    /// A token that never changes.
    ///
    /// # Errors
    /// If the text is not one line of printable ASCII.
    pub fn fixed(text: &str) -> Result<Self> {
        let token = parse(text).context("the token must be one line of printable ASCII")?;
        Ok(Self(Arc::new(ArcSwap::from_pointee(token))))
    }

    fn reread_for_ever(&self, path: &Path) {
        let mut was_readable = true;
        loop {
            std::thread::sleep(REREAD_PAUSE);
            let latest = read(path);
            match &latest {
                Ok(token) if *token != **self.0.load() => {
                    self.0.store(Arc::new(token.clone()));
                    tracing::info!("the token has changed");
                }
                Err(error) if was_readable => tracing::warn!(error = format!("{error:#}"), "keeping the last token"),
                _ => {}
            }
            was_readable = latest.is_ok();
        }
    }

    fn admits(&self, request: &Request) -> bool {
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some((scheme, given)) = header.and_then(|value| value.split_once(' ')) else { return false };
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(self.0.load().as_bytes()).into()
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Token").finish_non_exhaustive()
    }
}

pub(super) fn read(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text).with_context(|| format!("--token-file: {} must hold one line of printable ASCII", path.display()))
}

fn parse(text: &str) -> Option<String> {
    let token = text.trim_start_matches('\u{feff}').trim();
    let fits_a_header = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    fits_a_header.then(|| token.into())
}

/// Lets a request through only if it has the token.
pub(super) async fn authorize(State(token): State<Token>, request: Request, next: Next) -> Response {
    if token.admits(&request) {
        return next.run(request).await;
    }
    drop(Unread::from(request));
    reply::error(&Failure::new(Kind::Unauthorized, "send `Authorization: Bearer TOKEN`"))
}
