//! cosign's signatures, in each of the forms that it writes, checked against keys and nothing else.

use super::{Found, Keys, PublicKey, SourceError};
use crate::files;
use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rollgate::swap::Digest;
use serde_json::Value;
use std::path::Path;

/// Of a bundle or a payload. With certificates and a transparency log's proof, one has about 10 KiB.
pub const MAX_BYTES: u64 = 1 << 20;
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Any other statement is an attestation, such as a scanner's report, and does not say that the signer approves.
pub const SIGNING_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// A signature that is yet to be checked.
pub struct Signature {
    /// What the key was given to sign.
    message: Vec<u8>,
    signature: Vec<u8>,
    covers: Covers,
}

enum Covers {
    /// The message is a statement about these digests.
    Statement(Vec<Digest>),
    /// The message is the file itself. Only the newer format tells which file was signed, and that is not signed.
    File { claimed: Option<Digest> },
}

/// Why no signature is good enough.
pub enum Flaw {
    Unsigned,
    AnotherKey,
    OtherBytes(Digest),
    AnotherKeyOrOtherBytes,
}

impl Flaw {
    /// `absence` says where no signature was found.
    pub fn describe(&self, absence: &str) -> String {
        match self {
            Self::Unsigned => format!("unsigned: {absence}"),
            Self::AnotherKey => "signed by another key".into(),
            Self::OtherBytes(digest) => format!("signed for other bytes: the signature is for {}", digest.short()),
            Self::AnotherKeyOrOtherBytes => "signed by another key, or signed for other bytes".into(),
        }
    }
}

fn decode(base64: &Value) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(base64.as_str().context("a field is missing")?)?)
}

fn digest_in(text: &Value) -> Option<Digest> {
    text.as_str()?.parse().ok()
}

impl Signature {
    /// A layer of a `.sig` tag, and the signature in its annotation.
    #[cfg(feature = "oci")]
    pub fn from_payload(payload: Vec<u8>, base64: &str) -> Result<Self> {
        let statement: Value = serde_json::from_slice(&payload)?;
        let digest = digest_in(&statement["critical"]["image"]["docker-manifest-digest"]).context("no digest")?;
        let signature = BASE64_STANDARD.decode(base64)?;
        Ok(Self { message: payload, signature, covers: Covers::Statement(vec![digest]) })
    }

    /// A Sigstore bundle from a registry. None if it holds an attestation.
    #[cfg(feature = "oci")]
    pub fn from_bundle(bundle: &[u8]) -> Result<Option<Self>> {
        Self::from_envelope(&serde_json::from_slice::<Value>(bundle)?["dsseEnvelope"])
    }

    fn from_envelope(envelope: &Value) -> Result<Option<Self>> {
        let payload = decode(&envelope["payload"])?;
        let statement: Value = serde_json::from_slice(&payload)?;
        if envelope["payloadType"] != STATEMENT_TYPE || statement["predicateType"] != SIGNING_PREDICATE {
            return Ok(None);
        }
        let subjects = statement["subject"].as_array().into_iter().flatten();
        let digests = subjects.filter_map(|subject| digest_in(&subject["digest"]["sha256"])).collect();
        let header = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
        Ok(Some(Self {
            message: [header.as_bytes(), &payload].concat(),
            // Sigstore allows an envelope only one.
            signature: decode(&envelope["signatures"][0]["sig"])?,
            covers: Covers::Statement(digests),
        }))
    }

    /// What `cosign sign-blob --bundle` wrote for `file`.
    fn from_file_bundle(bundle: &str, file: &[u8]) -> Result<Option<Self>> {
        let bundle: Value = serde_json::from_str(bundle)?;
        let (signature, claimed) = if let Some(signed) = bundle.get("messageSignature") {
            let hex = |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
            let claimed = decode(&signed["messageDigest"]["digest"]).ok().and_then(|bytes| hex(bytes).parse().ok());
            (decode(&signed["signature"])?, claimed)
        } else if let Some(signature) = bundle.get("base64Signature") {
            (decode(signature)?, None)
        } else if let Some(envelope) = bundle.get("dsseEnvelope") {
            return Self::from_envelope(envelope);
        } else {
            bail!("it holds no signature");
        };
        Ok(Some(Self { message: file.into(), signature, covers: Covers::File { claimed } }))
    }

    fn check(&self, subject: &Digest, key: &PublicKey) -> Result<(), Flaw> {
        match (&self.covers, key.has_signed(&self.message, &self.signature)) {
            (Covers::Statement(digests), true) if digests.contains(subject) => Ok(()),
            (Covers::Statement(digests), true) => {
                Err(digests.first().cloned().map_or(Flaw::Unsigned, Flaw::OtherBytes))
            }
            (Covers::File { .. }, true) => Ok(()),
            (Covers::File { claimed: None }, false) => Err(Flaw::AnotherKeyOrOtherBytes),
            (Covers::File { claimed: Some(other) }, false) if other != subject => Err(Flaw::OtherBytes(other.clone())),
            (_, false) => Err(Flaw::AnotherKey),
        }
    }
}

/// A missing bundle holds no signature.
pub(super) fn read_beside_file(bundle: &Path, file: &[u8]) -> Result<Found, SourceError> {
    if !bundle.try_exists().with_context(|| files::cannot_read(bundle))? {
        return Ok(Found::default());
    }
    let signature = Signature::from_file_bundle(&files::read_text(bundle, MAX_BYTES)?, file).map_err(|error| {
        SourceError::Refused(format!("{} is not what `cosign sign-blob --bundle` writes: {error}", bundle.display()))
    })?;
    Ok(Found { signatures: signature.into_iter().collect(), error: None })
}

/// Those of `keys` that have signed `subject`, which are at least one.
pub fn signers(signatures: &[Signature], subject: &Digest, keys: &Keys) -> Result<Vec<PublicKey>, Flaw> {
    let mut flaw = if signatures.is_empty() { Flaw::Unsigned } else { Flaw::AnotherKey };
    let mut signers = Vec::new();
    for key in keys.iter() {
        for signature in signatures {
            match signature.check(subject, key) {
                Ok(()) => signers.push(key.clone()),
                Err(Flaw::AnotherKey) => {}
                Err(more_telling) => flaw = more_telling,
            }
        }
    }
    if signers.is_empty() { Err(flaw) } else { Ok(signers) }
}
