//! Checks a server's certificate as libpq does.
//!
//! The rules of the web reject two things that PostgreSQL's manual tells people to make: a self-signed certificate
//! that is its own root, and one that has its host only in the common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;

#[derive(Debug)]
pub struct Verifier {
    /// Without it the connection is encrypted, but anybody may be at the other end.
    pub trust: Option<Trust>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub struct Trust {
    pub chains: Arc<WebPkiServerVerifier>,
    pub roots: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        if trust.roots.contains(certificate) {
            check_validity(certificate, now)?;
        } else {
            match trust
                .chains
                .verify_server_cert(certificate, intermediates, name, ocsp, now)
            {
                // The name is checked after the chain, so the chain is good.
                Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                )) => {}
                outcome => return outcome,
            }
        }
        if self.checks_name && !common_name_matches(&parse(certificate)?, &name.to_str()) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    /// Goes by the bare key, so that a version 1 certificate will do where its chain is not checked.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}

fn check_validity(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let validity = parse(certificate)?.tbs_certificate.validity;
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The common name counts only in a certificate without alternative names.
fn common_name_matches(certificate: &Certificate, host: &str) -> bool {
    let contents = &certificate.tbs_certificate;
    let mut attributes = contents.subject.0.iter().flat_map(|name| name.0.iter());
    let name = attributes
        .find(|attribute| attribute.oid == rfc4519::CN)
        .map(|attribute| attribute.value.value());
    let matches = |name: &[u8]| match name.strip_prefix(b"*.") {
        Some(domain) => host
            .split_once('.')
            .is_some_and(|(_, rest)| rest.as_bytes().eq_ignore_ascii_case(domain)),
        None => name.eq_ignore_ascii_case(host.as_bytes()),
    };
    matches!(contents.get::<SubjectAltName>(), Ok(None)) && name.is_some_and(matches)
}
