//! `sslmode` and `sslrootcert` as libpq reads them. The client crate knows only whether to encrypt.

use super::{Result, StoreError};
use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;
use tokio_postgres_rustls::MakeRustlsConnect;

/// The URL as the client crate accepts it, and its TLS settings.
pub fn configure(url: &str) -> Result<(String, MakeRustlsConnect)> {
    let after_password = url.find('@').unwrap_or(0);
    let (base, query) = url.split_at(url[after_password..].find('?').map_or(url.len(), |at| after_password + at));
    let (mut mode, mut root_file, mut others) = ("prefer", None, String::new());
    for option in query.trim_start_matches('?').split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("sslmode", value)) => mode = value,
            Some(("sslrootcert", value)) => root_file = Some(percent_decode_str(value).decode_utf8_lossy()),
            _ => others += &format!("&{option}"),
        }
    }
    let (encrypt, check_chain, check_name) = match mode {
        "disable" => ("disable", false, false),
        "prefer" | "require" => (mode, root_file.is_some(), root_file.as_deref() == Some("system")),
        "verify-ca" => ("require", true, false),
        "verify-full" => ("require", true, true),
        _ => return Err(StoreError::Address("sslmode is one of disable, prefer, require, verify-ca, verify-full")),
    };
    let trusted = match root_file.as_deref() {
        _ if !check_chain => None,
        None | Some("system") => Some(rustls_native_certs::load_native_certs().certs),
        Some(path) => {
            let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
            Some(read.map_err(|_| StoreError::Address("sslrootcert is not a readable file of PEM certificates"))?)
        }
    };

    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier { trusted, check_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| StoreError::Failed(error.to_string()))?;
    let config = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    Ok((format!("{base}?sslmode={encrypt}{others}"), MakeRustlsConnect::new(config)))
}

#[derive(Debug)]
struct Verifier {
    /// None encrypts without asking who answers.
    trusted: Option<Vec<CertificateDer<'static>>>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, Error> {
        if let Some(trusted) = &self.trusted {
            let parsed = ParsedCertificate::try_from(server)?;
            // A self-signed certificate that is itself the trusted one has no chain to check.
            if !trusted.contains(server) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(trusted.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, self.algorithms.all)?;
            }
            if self.check_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, server, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, server, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
