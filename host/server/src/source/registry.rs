//! Pulls a plugin and its signatures from an OCI registry.

use super::signature::{self, Signature};
use super::{Download, Found, SCHEME, Source, SourceError, credentials};
use anyhow::{Context, anyhow, ensure};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as OciError, OciErrorCode};
use oci_client::manifest::{self, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use rollgate::json::{Failure, Kind};
use rollgate::swap::Digest;
use std::fmt;
use std::io::{Cursor, ErrorKind};
use std::net::Ipv4Addr;
use std::str::FromStr;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a registry that has gone silent.
const READ_TIMEOUT: Duration = Duration::from_secs(20);
/// For a plugin, and again for its signatures, the credential helper included.
const TOTAL_TIMEOUT: Duration = Duration::from_secs(120);
/// In each of cosign's two formats.
const MAX_SIGNATURES: usize = 64;

const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
/// Where a registry has no referrers API, cosign lists a bundle under the type of its empty config.
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const PREDICATE_ANNOTATION: &str = "dev.sigstore.bundle.predicateType";
const TITLE_ANNOTATION: &str = "org.opencontainers.image.title";

/// `REGISTRY/NAME:TAG` or `@DIGEST`.
#[derive(Clone, Debug, PartialEq)]
pub struct Address(Reference);

impl FromStr for Address {
    type Err = anyhow::Error;

    /// Docker's defaults, Docker Hub and `latest`, are not filled in. The error does not quote `text`, which may
    /// hold a password.
    fn from_str(text: &str) -> anyhow::Result<Self> {
        let expected = "expected oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@sha256:DIGEST";
        let reference: Reference = text.parse().context(expected)?;
        let (host, name) = text.split_once('/').context(expected)?;
        ensure!(host.contains(['.', ':']) || host == "localhost", "{expected}, with a dot or a port in REGISTRY");
        ensure!(name.contains(':'), "{expected}, and it has neither a tag nor a digest");
        Ok(Self(reference))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{SCHEME}{}", self.0)
    }
}

impl Address {
    pub(super) fn is_pinned(&self) -> bool {
        self.0.digest().is_some()
    }

    pub(super) fn download(&self, max_bytes: u64) -> Result<Download, SourceError> {
        self.visit(async |session| {
            let (manifest, subject) = session
                .manifest(&self.0)
                .await?
                .ok_or_else(|| self.failure(Kind::NotFound, "the registry has no such repository, tag or digest"))?;
            let bytes = session.blob(plugin_layer(&manifest)?, max_bytes, " (--max-plugin-size)").await?;
            let source = Source::Registry(Self(self.0.clone_with_digest(subject.to_string())));
            Ok(Download { bytes, source, subject })
        })
    }

    /// Of the manifest that this address is pinned to.
    pub(super) fn signatures(&self) -> Result<Found, SourceError> {
        self.visit(async |session| {
            let mut found = Found::default();
            let bundles = session.find_bundles(&mut found).await;
            let tagged = session.find_tagged_signatures(&mut found).await;
            found.error = bundles.and(tagged).err().or(found.error);
            Ok(found)
        })
    }

    /// Logs in and does `work`, on this thread and within [`TOTAL_TIMEOUT`].
    fn visit<T>(&self, work: impl AsyncFnOnce(Session) -> Result<T, SourceError>) -> Result<T, SourceError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot pull")?;
        let visit = async { work(Session::open(self).await?).await };
        let result = runtime.block_on(async { tokio::time::timeout(TOTAL_TIMEOUT, visit).await });
        // Dropping it would wait for a credential helper or a name lookup that hangs.
        runtime.shutdown_background();
        result.map_err(|_| self.failure(Kind::Unavailable, format!("it took over {TOTAL_TIMEOUT:?}")))?
    }

    fn is_on_loopback(&self) -> bool {
        let host = self.0.registry().split(':').next().unwrap_or_default();
        host == "localhost" || host.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
    }

    fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig {
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(READ_TIMEOUT),
            user_agent: concat!("rollgate/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        if self.is_on_loopback() {
            config.protocol = ClientProtocol::Http;
            // The environment's HTTP_PROXY would take plain HTTP off this machine. The client ignores it only when
            // it is given a proxy, so it gets one from which every host is exempt.
            config.http_proxy = Some(format!("http://{}", self.0.registry()));
            config.no_proxy = Some("*,0.0.0.0/0,::/0".into());
        }
        config
    }

    fn failure(&self, kind: Kind, cause: impl fmt::Display) -> SourceError {
        // A registry's error may be a whole web page.
        SourceError::Unreadable(Failure::new(kind, format!("cannot pull {self}: {:.500}", cause.to_string())).into())
    }

    fn explain(&self, error: OciError) -> SourceError {
        match error {
            OciError::DigestError(error) => {
                SourceError::Refused(format!("the registry sent bytes that do not match their digest: {error}"))
            }
            error if is_denial(&error) => self.failure(
                Kind::Unauthorized,
                "access is denied; check the name, and the credentials of `docker login` or in DOCKER_CONFIG",
            ),
            error => self.failure(Kind::Unavailable, anyhow!(error).root_cause()),
        }
    }
}

fn has_code(error: &OciError, codes: &[OciErrorCode]) -> bool {
    let OciError::RegistryError { envelope, .. } = error else { return false };
    envelope.errors.iter().any(|error| codes.contains(&error.code))
}

fn is_denial(error: &OciError) -> bool {
    use OciError::{AuthenticationFailure, ServerError, UnauthorizedError};
    matches!(error, UnauthorizedError { .. } | AuthenticationFailure(_) | ServerError { code: 403, .. })
        || has_code(error, &[OciErrorCode::Denied, OciErrorCode::Unauthorized])
}

fn is_absence(error: &OciError) -> bool {
    matches!(error, OciError::ServerError { code: 404, .. })
        || has_code(error, &[OciErrorCode::ManifestUnknown, OciErrorCode::NameUnknown, OciErrorCode::NotFound])
}

fn annotation<'a>(layer: &'a OciDescriptor, name: &str) -> Option<&'a str> {
    layer.annotations.as_ref()?.get(name).map(String::as_str)
}

/// The only layer, whatever its type, since `oras push` calls any file a tar unless it is told better. Among
/// several, the one that is WebAssembly.
fn plugin_layer(manifest: &OciImageManifest) -> Result<&OciDescriptor, SourceError> {
    let is_plugin = |layer: &&OciDescriptor| {
        manifest.layers.len() == 1
            || layer.media_type.ends_with("wasm")
            || annotation(layer, TITLE_ANNOTATION).is_some_and(|title| title.ends_with(".wasm"))
    };
    match manifest.layers.iter().filter(is_plugin).collect::<Vec<_>>()[..] {
        [layer] => Ok(layer),
        ref layers => Err(SourceError::Refused(format!(
            "the artifact holds {} WebAssembly files; push one, with `oras push ADDRESS FILE:application/wasm`",
            layers.len()
        ))),
    }
}

/// A client that has logged in to one repository.
struct Session<'a> {
    address: &'a Address,
    client: Client,
    auth: RegistryAuth,
}

impl<'a> Session<'a> {
    async fn open(address: &'a Address) -> Result<Self, SourceError> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let registry = address.0.registry().to_owned();
        let lookup = tokio::task::spawn_blocking(move || credentials::for_registry(&registry));
        let auth = lookup.await.context("cannot get credentials")??;
        let client = Client::try_from(address.client_config()).map_err(|error| address.explain(error))?;
        client.auth(&address.0, &auth, RegistryOperation::Pull).await.map_err(|error| address.explain(error))?;
        Ok(Self { address, client, auth })
    }

    /// None if there is none. The client checks it against the digest in `reference`, and the registry's own.
    async fn manifest(&self, reference: &Reference) -> Result<Option<(OciImageManifest, Digest)>, SourceError> {
        let bytes = match self.client.pull_manifest_raw(reference, &self.auth, &MANIFEST_TYPES).await {
            Ok((bytes, _)) => bytes,
            Err(error) if is_absence(&error) => return Ok(None),
            Err(error) => return Err(self.address.explain(error)),
        };
        let manifest = serde_json::from_slice(&bytes).map_err(|error| {
            SourceError::Refused(format!("{reference} is an index, or something else than one artifact: {error}"))
        })?;
        Ok(Some((manifest, Digest::of(&bytes))))
    }

    /// Takes no more than the size that the manifest gives. The client checks the digest.
    async fn blob(&self, layer: &OciDescriptor, max_bytes: u64, option: &str) -> Result<Vec<u8>, SourceError> {
        let size = layer.size;
        let Some(size) = usize::try_from(size).ok().filter(|size| *size as u64 <= max_bytes) else {
            let problem = format!("the layer has {size} bytes, which is over the size limit of {max_bytes} bytes");
            return Err(SourceError::Refused(problem + option));
        };
        let mut bytes = vec![0; size];
        let mut room = Cursor::new(&mut bytes[..]);
        // Given the whole descriptor, the client would also follow its `urls` to other hosts.
        let result = self.client.pull_blob(&self.address.0, layer.digest.as_str(), &mut room).await;
        let wrong_size = || SourceError::Refused(format!("the layer does not have the {size} bytes of its manifest"));
        match result {
            Ok(()) if room.position() == size as u64 => Ok(bytes),
            Ok(()) => Err(wrong_size()),
            Err(OciError::IoError(error)) if error.kind() == ErrorKind::WriteZero => Err(wrong_size()),
            Err(error) => Err(self.address.explain(error)),
        }
    }

    /// cosign 3's format: bundles that refer to the manifest. Where the registry has no referrers API, the client
    /// reads their list from a tag.
    async fn find_bundles(&self, found: &mut Found) -> Result<(), SourceError> {
        let subject = &self.address.0;
        let referrers = self.client.pull_referrers(subject, None).await.map_err(|error| self.address.explain(error))?;
        let may_be_signatures = referrers.manifests.iter().filter(|referrer| {
            let predicate = referrer.annotations.as_ref().and_then(|all| all.get(PREDICATE_ANNOTATION));
            referrer.artifact_type.as_ref().is_none_or(|kind| kind.starts_with(BUNDLE_TYPE) || kind == EMPTY_TYPE)
                && predicate.is_none_or(|predicate| predicate == signature::SIGNING_PREDICATE)
        });
        for referrer in may_be_signatures.take(MAX_SIGNATURES) {
            found.add(self.bundle(&subject.clone_with_digest(referrer.digest.clone())).await);
        }
        Ok(())
    }

    async fn bundle(&self, referrer: &Reference) -> Result<Option<Signature>, SourceError> {
        let Some((manifest, _)) = self.manifest(referrer).await? else { return Ok(None) };
        let predicate = manifest.annotations.as_ref().and_then(|all| all.get(PREDICATE_ANNOTATION));
        let layer = manifest.layers.iter().find(|layer| layer.media_type.starts_with(BUNDLE_TYPE));
        let Some(layer) = layer.filter(|_| predicate.is_none_or(|it| it == signature::SIGNING_PREDICATE)) else {
            return Ok(None);
        };
        Signature::from_bundle(&self.blob(layer, signature::MAX_BYTES, "").await?).map_err(damaged)
    }

    /// cosign 2's format: a layer for each signature, under the tag `sha256-DIGEST.sig`.
    async fn find_tagged_signatures(&self, found: &mut Found) -> Result<(), SourceError> {
        let subject = &self.address.0;
        let tag = format!("{}.sig", subject.digest().unwrap_or_default().replace(':', "-"));
        let reference = Reference::with_tag(subject.registry().into(), subject.repository().into(), tag);
        let Some((manifest, _)) = self.manifest(&reference).await? else { return Ok(()) };
        for layer in manifest.layers.iter().rev().take(MAX_SIGNATURES) {
            let Some(signature) = annotation(layer, SIGNATURE_ANNOTATION) else { continue };
            let payload = self.blob(layer, signature::MAX_BYTES, "").await;
            found.add(
                payload.and_then(|payload| Signature::from_payload(payload, signature).map(Some).map_err(damaged)),
            );
        }
        Ok(())
    }
}

fn damaged(error: anyhow::Error) -> SourceError {
    SourceError::Refused(format!("a signature in the registry is damaged: {error}"))
}

impl Found {
    /// One signature that cannot be read does not hide the others.
    fn add(&mut self, result: Result<Option<Signature>, SourceError>) {
        match result {
            Ok(signature) => self.signatures.extend(signature),
            Err(error) => self.error = Some(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_registry_and_its_tag_or_digest() {
        let error = |text: &str| format!("{:#}", text.parse::<Address>().unwrap_err());
        assert!(error("policy:1").starts_with("expected oci://REGISTRY/NAME:TAG"));
        assert!(error("team/policy:1").ends_with("with a dot or a port in REGISTRY"));
        assert!(error("registry.example.com:5000/policy").ends_with("neither a tag nor a digest"));
        assert!(!error("team:hunter2@registry.example.com/policy:1").contains("hunter2"));
    }

    #[test]
    fn only_loopback_gets_plain_http() {
        let protocol = |host: &str| format!("{host}/policy:1").parse::<Address>().unwrap().client_config().protocol;
        for host in ["localhost", "localhost:5000", "127.0.0.1:5000", "127.8.8.8"] {
            assert_eq!(protocol(host), ClientProtocol::Http, "{host}");
        }
        for host in ["registry.example.com", "localhost.example.com", "127.0.0.1.example.com", "192.0.2.1:5000"] {
            assert_eq!(protocol(host), ClientProtocol::Https, "{host}");
        }
    }
}
