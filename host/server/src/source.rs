//! Where a plugin comes from, and who vouches for it: a file or an OCI registry, and cosign signatures.
//!
//! [`Source::download`] gets the bytes, and [`Download::check`] is the only way to them. So nothing parses a plugin
//! before its signature has been checked.

#[cfg(feature = "oci")]
mod credentials;
mod key;
#[cfg(feature = "oci")]
mod registry;
mod signature;

pub use key::{Keys, PublicKey};

use crate::{component, files};
use anyhow::Context;
use rollgate::json::Failure;
use rollgate::swap::Digest;
use signature::Signature;
use std::path::{Path, PathBuf};

const SCHEME: &str = "oci://";

/// A place that holds a plugin.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Its signature is in `FILE.sigstore.json`.
    File(PathBuf),
    /// `oci://REGISTRY/NAME:TAG` or `@DIGEST`.
    #[cfg(feature = "oci")]
    Registry(registry::Address),
}

/// Why a source gave no plugin.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// What it holds is not acceptable.
    #[error("{0}")]
    Refused(String),
    /// It could not be read.
    #[error("{0:#}")]
    Unreadable(anyhow::Error),
}

impl From<anyhow::Error> for SourceError {
    fn from(error: anyhow::Error) -> Self {
        Self::Unreadable(error)
    }
}

/// What a plugin's bytes must be, before the gate looks at what they do.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// The plugin's digest.
    pub digest: Option<Digest>,
    /// A key that must have signed it.
    pub key: Option<PublicKey>,
    /// The keys of `serve --key`, one of which must have signed it too.
    pub server_keys: Option<Keys>,
}

/// Bytes that nobody has vouched for yet.
#[derive(Debug)]
pub struct Download {
    bytes: Vec<u8>,
    /// A registry's address here names the manifest that was read, since a tag can move.
    source: Source,
    /// What a signature must cover: the file, or in a registry the manifest that names it.
    subject: Digest,
}

/// A component that met the [`Demands`].
#[derive(Clone, Debug)]
pub struct Fetched {
    /// Its bytes.
    pub wasm: Vec<u8>,
    /// Those of the demanded keys that have signed it.
    pub signers: Vec<PublicKey>,
}

/// The signatures that a source holds.
#[derive(Default)]
struct Found {
    signatures: Vec<Signature>,
    /// Why there may be more. It matters only if these are not enough.
    error: Option<SourceError>,
}

impl Source {
    /// Anything but a URL is a file.
    ///
    /// # Errors
    /// If it is a URL, and no sound `oci://` one.
    pub fn parse(text: &Path) -> anyhow::Result<Self> {
        let Some(url) = text.to_str().filter(|url| url.contains("://")) else { return Ok(Self::File(text.into())) };
        let address = url.strip_prefix(SCHEME).context("expected a file, or oci://REGISTRY/NAME:TAG")?;
        #[cfg(feature = "oci")]
        return address.parse().map(Self::Registry);
        #[cfg(not(feature = "oci"))]
        anyhow::bail!("cannot pull {address}: this build of Rollgate lacks the feature `oci`")
    }

    /// As a version records it: a file's name, or a registry's whole address.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            #[cfg(feature = "oci")]
            Self::Registry(address) => address.to_string(),
        }
    }

    /// Whether this names one manifest in a registry, and so always gives the same bytes.
    pub(crate) fn is_pinned(&self) -> bool {
        match self {
            Self::File(_) => false,
            #[cfg(feature = "oci")]
            Self::Registry(address) => address.is_pinned(),
        }
    }

    /// Reads no more of a plugin than `max_bytes`. For a registry, this blocks on the network.
    ///
    /// # Errors
    /// If the source cannot be read, or holds no single plugin within the limit.
    pub fn download(&self, max_bytes: u64) -> Result<Download, SourceError> {
        match self {
            Self::File(path) => match files::read_plugin(path, max_bytes) {
                Ok(bytes) => Ok(Download { subject: Digest::of(&bytes), bytes, source: self.clone() }),
                Err(too_large) if too_large.is::<Failure>() => Err(SourceError::Refused(too_large.to_string())),
                Err(error) => Err(error.into()),
            },
            #[cfg(feature = "oci")]
            Self::Registry(address) => address.download(max_bytes),
        }
    }
}

/// Where the signature of a plugin's file is.
pub(crate) fn bundle_path(file: &Path) -> PathBuf {
    file.with_added_extension("sigstore.json")
}

impl Download {
    /// Signatures are looked for only if a key is demanded. For a registry, that blocks on the network.
    ///
    /// # Errors
    /// If a demand is not met, or the signatures cannot be read.
    pub fn check(self, demands: &Demands) -> Result<Fetched, SourceError> {
        let signers = self.signers(demands)?;
        let wasm = component::from_module(self.bytes).map_err(|failure| SourceError::Refused(failure.to_string()))?;
        let digest = Digest::of(&wasm);
        let Some(pinned) = demands.digest.as_ref().filter(|pinned| **pinned != digest) else {
            return Ok(Fetched { wasm, signers });
        };
        Err(SourceError::Refused(match self.source {
            Source::File(_) if digest != self.subject => {
                format!("the file is a core module, and the component around it has the digest {digest}, not {pinned}")
            }
            Source::File(_) => format!("the file's digest is {digest}, not {pinned}"),
            #[cfg(feature = "oci")]
            Source::Registry(_) if *pinned == self.subject => format!(
                "the plugin's digest is {digest}. {pinned} is that of its manifest, which goes after an @ in the source"
            ),
            #[cfg(feature = "oci")]
            Source::Registry(_) => format!("the plugin's digest is {digest}, not {pinned}"),
        }))
    }

    fn signers(&self, demands: &Demands) -> Result<Vec<PublicKey>, SourceError> {
        let own_key = demands.key.clone().map(|key| (Keys::from_iter([key]), ""));
        let server_keys = demands.server_keys.clone().map(|keys| (keys, ", as `serve --key` demands"));
        let demanded: Vec<_> = own_key.into_iter().chain(server_keys).collect();
        if demanded.is_empty() {
            return Ok(Vec::new());
        }
        let (found, place) = match &self.source {
            Source::File(path) => {
                let bundle = bundle_path(path);
                (signature::read_beside_file(&bundle, &self.bytes)?, format!("there is no {}", bundle.display()))
            }
            #[cfg(feature = "oci")]
            Source::Registry(address) => (address.signatures()?, format!("{address} has no signature")),
        };
        let mut signers = Vec::new();
        for (keys, who_demands) in demanded {
            match signature::signers(&found.signatures, &self.subject, &keys) {
                Ok(keys) => signers.extend(keys),
                Err(flaw) => {
                    let refusal = format!("{}. It must be signed by {keys}{who_demands}", flaw.describe(&place));
                    return Err(found.error.unwrap_or(SourceError::Refused(refusal)));
                }
            }
        }
        signers.sort();
        signers.dedup();
        Ok(signers)
    }
}
