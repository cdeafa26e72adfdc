//! The name of a plugin's bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const SCHEME: &str = "sha256:";
const DIGITS: usize = 64;
/// As many as `rollgate status` shows.
const SHORT_DIGITS: usize = 12;
/// As many as `rollgate log` shows.
const FEWEST_DIGITS: usize = 8;

/// `sha256:` and 64 hex digits in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Digest(String);

/// A text is not a digest, or too little of one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("expected sha256: and {0} hex digits")]
pub struct DigestError(&'static str);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(crate::digest(bytes))
    }

    /// The whole text, as [`Plugin::digest`](crate::Plugin::digest) gives it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough of it for a person to tell versions apart.
    pub fn short(&self) -> &str {
        &self.0[..SCHEME.len() + SHORT_DIGITS]
    }
}

/// The beginning of a digest in its usual spelling. `text` may lack the scheme, and have capitals.
pub(super) fn parse_prefix(text: &str) -> Result<String, DigestError> {
    let text = text.to_ascii_lowercase();
    let digits = text.strip_prefix(SCHEME).unwrap_or(&text);
    if (FEWEST_DIGITS..=DIGITS).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Ok(format!("{SCHEME}{digits}"))
    } else {
        Err(DigestError("8 to 64"))
    }
}

impl FromStr for Digest {
    type Err = DigestError;

    /// `text` may lack the scheme, and have capitals.
    fn from_str(text: &str) -> Result<Self, DigestError> {
        match parse_prefix(text) {
            Ok(whole) if whole.len() == SCHEME.len() + DIGITS => Ok(Self(whole)),
            _ => Err(DigestError("64")),
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = DigestError;

    fn try_from(text: String) -> Result<Self, DigestError> {
        text.parse()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
