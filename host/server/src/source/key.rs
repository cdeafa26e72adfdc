//! The public half of a cosign key pair.

use crate::files;
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use rollgate::swap::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 64 << 10;
const BEGIN: &str = "-----BEGIN PUBLIC KEY-----";
const END: &str = "-----END PUBLIC KEY-----";
/// How the DER of every P-256 key begins (RFC 5480). The point follows.
const P256_HEADER: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const POINT_BYTES: usize = 65;

/// An ECDSA P-256 key, as `cosign generate-key-pair` makes. In JSON it is the base64 of its PEM file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String")]
pub struct PublicKey {
    der: Vec<u8>,
}

impl PublicKey {
    /// Reads a PEM file such as `cosign.pub`.
    ///
    /// # Errors
    /// If it cannot be read, or holds anything but one P-256 public key.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_pem(&files::read_text(path, MAX_FILE_BYTES)?).with_context(|| files::cannot_read(path))
    }

    fn from_pem(text: &str) -> Result<Self> {
        ensure!(!text.contains("PRIVATE KEY-----"), "it is a private key; give the public one, such as cosign.pub");
        let Some((body, rest)) = text.split_once(BEGIN).and_then(|(_, rest)| rest.split_once(END)) else {
            bail!("expected a key between {BEGIN} and {END}");
        };
        ensure!(!rest.contains(BEGIN), "it holds several keys; give each a file of its own");
        body.split_whitespace().collect::<String>().try_into()
    }

    /// The SHA-256 of its DER.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(&self.der)
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let point = &self.der[P256_HEADER.len()..];
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, point).verify(message, signature).is_ok()
    }
}

impl TryFrom<String> for PublicKey {
    type Error = anyhow::Error;

    fn try_from(base64: String) -> Result<Self> {
        let der = BASE64_STANDARD.decode(base64).context("the key is damaged")?;
        let is_p256 = der.strip_prefix(P256_HEADER).is_some_and(|point| point.len() == POINT_BYTES);
        ensure!(is_p256, "it is no ECDSA P-256 key, which is the kind that `cosign generate-key-pair` makes");
        Ok(Self { der })
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        BASE64_STANDARD.encode(key.der)
    }
}

/// Keys of which any one will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Keys(BTreeSet<PublicKey>);

impl Keys {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &PublicKey> {
        self.0.iter()
    }

    /// The keys that satisfy both. None demands no signature.
    pub(crate) fn strictest(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).reduce(|one, other| Self(&one.0 & &other.0))
    }
}

impl FromIterator<PublicKey> for Keys {
    fn from_iter<I: IntoIterator<Item = PublicKey>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

impl fmt::Display for Keys {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return formatter.write_str("a key that all the servers accept, and they have none in common");
        }
        let names: Vec<_> = self.iter().map(|key| key.fingerprint().short().to_owned()).collect();
        write!(formatter, "the key {}", names.join(" or "))
    }
}
