//! Judges the server's certificate.
//!
//! rustls does that by the rules of the public web. The recipes of PostgreSQL's manual make certificates that those
//! rules refuse: self-signed, of X.509 version 1, or with the host in the Common Name alone. Each is accepted here,
//! but only under a root file that the user chose.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

#[derive(Debug)]
pub enum Check {
    /// Encrypts without asking who answers.
    Nothing,
    /// The chain and the name, under the system's roots.
    Public(Vec<CertificateDer<'static>>),
    /// The chain, and perhaps the name, under the certificates of a root file.
    Private { trusted: Vec<CertificateDer<'static>>, name: bool },
}

#[derive(Debug)]
pub struct Verifier {
    pub check: Check,
    pub algorithms: WebPkiSupportedAlgorithms,
}

/// What the server presented, and when.
struct Chain<'a> {
    server: &'a CertificateDer<'a>,
    intermediates: &'a [CertificateDer<'a>],
    now: UnixTime,
}

impl Verifier {
    fn verify_chain(&self, chain: &Chain, trusted: &[CertificateDer<'static>]) -> Result<(), Error> {
        // rustls takes a root for valid at all times, and libpq does not.
        let in_date = |root: &&CertificateDer| !parse(root).is_ok_and(|root| check_dates(&root, chain.now).is_err());
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().filter(in_date).cloned());
        let server = ParsedCertificate::try_from(chain.server)?;
        verify_server_cert_signed_by_trust_anchor(&server, &roots, chain.intermediates, chain.now, self.algorithms.all)
    }

    fn verify_private_chain(&self, chain: &Chain, trusted: &[CertificateDer<'static>]) -> Result<(), Error> {
        if trusted.contains(chain.server) {
            return check_dates(&parse(chain.server)?, chain.now);
        }
        let Some(server) = version_1(chain.server) else { return self.verify_chain(chain, trusted) };
        check_dates(&server, chain.now)?;
        let mut issuers = trusted.iter().filter_map(|issuer| parse(issuer).ok());
        if issuers.any(|issuer| self.has_issued(&issuer, &server) && check_dates(&issuer, chain.now).is_ok()) {
            return Ok(());
        }
        Err(Error::General(
            "UnknownIssuer: the server's certificate is of X.509 version 1, so sslrootcert must hold the certificate \
             that signed it, even an intermediate one"
                .into(),
        ))
    }

    fn has_issued(&self, issuer: &Certificate, server: &Certificate) -> bool {
        let (Ok(signed), Some(signature)) = (server.tbs_certificate.to_der(), server.signature.as_bytes()) else {
            return false;
        };
        let mut algorithms = self.algorithms.all.iter().copied();
        server.tbs_certificate.issuer == issuer.tbs_certificate.subject
            && !constrains_names(issuer)
            && algorithms.any(|algorithm| {
                is_algorithm(&server.signature_algorithm, &algorithm.signature_alg_id())
                    && has_signed(issuer, algorithm, &signed, signature)
            })
    }
}

fn parse(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn version_1(certificate: &CertificateDer) -> Option<Certificate> {
    parse(certificate).ok().filter(|parsed| parsed.tbs_certificate.version == Version::V1)
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let validity = certificate.tbs_certificate.validity;
    let not_before = UnixTime::since_unix_epoch(validity.not_before.to_unix_duration());
    let not_after = UnixTime::since_unix_epoch(validity.not_after.to_unix_duration());
    if now > not_after {
        return Err(CertificateError::ExpiredContext { time: now, not_after }.into());
    }
    if now < not_before {
        return Err(CertificateError::NotValidYetContext { time: now, not_before }.into());
    }
    Ok(())
}

/// Only rustls applies such constraints, so an authority that has them gets none of the exceptions.
fn constrains_names(authority: &Certificate) -> bool {
    authority.tbs_certificate.filter::<NameConstraints>().next().is_some()
}

/// rustls gives an algorithm's identifier without the two bytes that open its DER sequence.
fn is_algorithm(identifier: &AlgorithmIdentifierOwned, expected: &[u8]) -> bool {
    identifier.to_der().is_ok_and(|der| der.get(2..) == Some(expected))
}

fn has_signed(
    signer: &Certificate,
    algorithm: &dyn SignatureVerificationAlgorithm,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    is_algorithm(&key.algorithm, &algorithm.public_key_alg_id())
        && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
}

/// As in libpq, the Common Name counts only if there is no alternative name of the host's kind.
fn verify_private_name(chain: &Chain, trusted: &[CertificateDer<'static>], host: &ServerName) -> Result<(), Error> {
    let Err(mismatch) = ParsedCertificate::try_from(chain.server).and_then(|server| verify_server_name(&server, host))
    else {
        return Ok(());
    };
    let server = parse(chain.server)?;
    let alternatives = server.tbs_certificate.get::<SubjectAltName>().map_err(|_| CertificateError::BadEncoding)?;
    let has_alternative = alternatives.iter().flat_map(|(_, names)| &names.0).any(|name| {
        matches!(
            (name, host),
            (GeneralName::DnsName(_), ServerName::DnsName(_)) | (GeneralName::IpAddress(_), ServerName::IpAddress(_))
        )
    });
    let mut authorities = chain.intermediates.iter().chain(trusted);
    if has_alternative || authorities.any(|authority| parse(authority).map_or(true, |parsed| constrains_names(&parsed)))
    {
        return Err(mismatch);
    }
    let (common_name, host) = (common_name(&server), host.to_str());
    if names_host(&common_name, &host) {
        return Ok(());
    }
    Err(Error::General(format!("certificate not valid for name {host:?}; its Common Name is {common_name:?}")))
}

fn common_name(certificate: &Certificate) -> String {
    let mut attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let found = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    found.map(|attribute| String::from_utf8_lossy(attribute.value.value()).into_owned()).unwrap_or_default()
}

/// A leading `*` stands for one label.
fn names_host(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => domain.eq_ignore_ascii_case(parent),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chain = Chain { server, intermediates, now };
        match &self.check {
            Check::Nothing => {}
            Check::Public(roots) => {
                self.verify_chain(&chain, roots)?;
                verify_server_name(&ParsedCertificate::try_from(server)?, host)?;
            }
            Check::Private { trusted, name } => {
                self.verify_private_chain(&chain, trusted)?;
                if *name {
                    verify_private_name(&chain, trusted, host)?;
                }
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(server) = version_1(server) else {
            return verify_tls12_signature(message, server, signed, &self.algorithms);
        };
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| algorithms.iter().copied());
        if algorithms.any(|algorithm| has_signed(&server, algorithm, message, signed.signature())) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(server) = version_1(server) else {
            return verify_tls13_signature(message, server, signed, &self.algorithms);
        };
        let key = server.tbs_certificate.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
