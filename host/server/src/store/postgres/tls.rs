//! What the `ssl` options ask for. The client crate knows only whether to encrypt.

use super::certificates::{Check, Verifier};
use super::errors::refusal;
use super::options::{Options, choose};
use crate::store::Result;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, Error, InconsistentKeys, SupportedProtocolVersion};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// From the least demanding to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Prefer),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

type Versions = &'static [&'static SupportedProtocolVersion];

static ONLY_TLS_1_3: Versions = &[&rustls::version::TLS13];

/// Who vouches for the server.
enum Roots {
    Nobody,
    File(PathBuf),
    System,
}

/// The files by which the client proves who it is.
struct Identity {
    certificate: PathBuf,
    key: PathBuf,
}

pub struct Tls {
    mode: Mode,
    roots: Roots,
    identity: Option<Identity>,
    versions: Versions,
}

impl Tls {
    pub fn new(options: &Options) -> Result<Self> {
        let mode = mode(options)?;
        let any = rustls::DEFAULT_VERSIONS;
        let versions = [("TLSv1", any), ("TLSv1.1", any), ("TLSv1.2", any), ("TLSv1.3", ONLY_TLS_1_3)];
        let versions = options.choice("ssl_min_protocol_version", &versions)?.unwrap_or(any);
        let identity = if mode == Mode::Disable { None } else { identity(options)? };
        Ok(Self { mode, roots: roots(options, mode)?, identity, versions })
    }

    pub fn encryption(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        }
    }

    /// Reads the files afresh, so that a new connection takes up renewed certificates.
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let check = match &self.roots {
            Roots::Nobody => Check::Nothing,
            Roots::System => Check::Public(rustls_native_certs::load_native_certs().certs),
            Roots::File(path) => {
                Check::Private { trusted: certificates("sslrootcert", path)?, name: self.mode == Mode::VerifyFull }
            }
        };
        let verifier = Verifier { check, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(self.versions)
            .map_err(|error| refusal(format!("ssl_min_protocol_version: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(identity.load(&provider)?)),
            None => builder.with_no_client_auth(),
        };
        // A server demands this with `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn mode(options: &Options) -> Result<Mode> {
    let system_roots = options.get("sslrootcert") == Some("system");
    let default = if system_roots { Mode::VerifyFull } else { Mode::Prefer };
    let mut mode = options.choice("sslmode", MODES)?.unwrap_or(default);

    // libpq lets the address overrule a variable. Here a demand for TLS holds wherever it was made.
    if let Some(variable) = options.in_environment("sslmode") {
        let demanded = choose("PGSSLMODE", variable, MODES)?;
        if demanded >= Mode::Require {
            mode = mode.max(demanded);
        }
    }
    let requiressl = [options.get("requiressl"), options.in_environment("requiressl")];
    if requiressl.into_iter().flatten().any(|value| value.starts_with('1')) {
        mode = mode.max(Mode::Require);
    }
    if system_roots && mode != Mode::VerifyFull {
        return Err(refusal("sslrootcert=system needs sslmode=verify-full, since anyone can get a public certificate"));
    }
    Ok(mode)
}

fn roots(options: &Options, mode: Mode) -> Result<Roots> {
    let roots = match (mode, options.get("sslrootcert"), default_file("root.crt")) {
        (Mode::Disable, ..) | (Mode::Prefer, None, _) | (Mode::Require, None, None) => return Ok(Roots::Nobody),
        (_, Some("system"), _) | (Mode::VerifyFull, None, None) => return Ok(Roots::System),
        (_, Some(path), _) => Roots::File(path.into()),
        (_, None, Some(path)) => Roots::File(path),
        (Mode::VerifyCa, None, None) => {
            return Err(refusal(
                "sslmode=verify-ca needs a root certificate: give sslrootcert, or ~/.postgresql/root.crt",
            ));
        }
    };
    match default_file("root.crl") {
        Some(path) => {
            Err(refusal(format!("revocation lists (sslcrl) are not supported, and {} is one", path.display())))
        }
        None => Ok(roots),
    }
}

fn identity(options: &Options) -> Result<Option<Identity>> {
    let file = |option, default| options.get(option).map(PathBuf::from).or_else(|| default_file(default));
    match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
        (Some(certificate), Some(key)) => Ok(Some(Identity { certificate, key })),
        (Some(certificate), None) => Err(refusal(format!("give sslkey for the certificate {}", certificate.display()))),
        (None, _) if options.get("sslkey").is_some() => Err(refusal("sslkey needs sslcert")),
        (None, _) => Ok(None),
    }
}

/// A file of `~/.postgresql`, if it exists.
fn default_file(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".postgresql").join(name)).filter(|path| path.exists())
}

fn certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unreadable = |why: &dyn std::fmt::Display| {
        refusal(format!("{option}: {} is not a readable file of PEM certificates: {why}", path.display()))
    };
    let found: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unreadable(&error))?;
    if found.is_empty() { Err(unreadable(&"it holds none")) } else { Ok(found) }
}

impl Identity {
    fn load(&self, provider: &CryptoProvider) -> Result<SingleCertAndKey> {
        let unusable = |why: &dyn std::fmt::Display| {
            refusal(format!("sslkey: {} is not a PEM key without a passphrase: {why}", self.key.display()))
        };
        let chain = certificates("sslcert", &self.certificate)?;
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|error| unusable(&error))?;
        let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(&error))?;
        let certified = CertifiedKey::new(chain, key);
        // Any other error is about the certificate's form, such as X.509 version 1, which is the server's to judge.
        if certified.keys_match() == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) {
            return Err(refusal("sslkey is not the key of sslcert"));
        }
        Ok(certified.into())
    }
}
