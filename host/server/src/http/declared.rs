//! Request bodies whose headers say that they are not plain JSON.

use axum::http::HeaderMap;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use rollgate::json::{Failure, Kind};
use serde::de::IgnoredAny;

/// Any other type says nothing: `curl -d` sends JSON as a form, and `fetch` sends it as plain text.
const OTHER_TYPES: [&str; 8] = ["yaml", "yml", "toml", "xml", "multipart/", "protobuf", "cbor", "msgpack"];

/// The refusal for a body that is what its headers declare.
pub struct OtherFormat(Failure);

impl OtherFormat {
    pub fn declared_by(headers: &HeaderMap) -> Option<Self> {
        let value = |name| Some(headers.get(name)?.to_str().ok()?.to_ascii_lowercase());
        if let Some(encoding) = value(CONTENT_ENCODING).filter(|encoding| !matches!(&**encoding, "" | "identity")) {
            return Some(Self::new("Content-Encoding", &encoding, "send the body uncompressed"));
        }
        let media_type = value(CONTENT_TYPE).filter(|given| OTHER_TYPES.iter().any(|other| given.contains(other)))?;
        Some(Self::new("Content-Type", &media_type, "send JSON"))
    }

    fn new(header: &str, value: &str, advice: &str) -> Self {
        Self(Failure::new(Kind::Malformed, format!("{header}: `{value:.100}` is not supported; {advice}")).at(header))
    }

    /// The headers can be wrong, as when a proxy has unpacked the body.
    pub fn refuse_unless_json(&self, body: &[u8]) -> Result<(), Failure> {
        match serde_json::from_slice::<IgnoredAny>(body) {
            Ok(_) => Ok(()),
            Err(_) => Err(self.0.clone()),
        }
    }
}
