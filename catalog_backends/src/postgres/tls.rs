//! libpq's `ssl…` keywords as a TLS configuration.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use lake::{Error, Result, bail, error};
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, ClientConfig, RootCertStore, SupportedProtocolVersion};
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::config::Host;
use super::keywords::Keywords;
use super::p521;
use super::socket::Socket;
use super::verify::{Trust, Verifier};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Roots {
    System,
    File(PathBuf),
}

pub struct TlsSettings {
    pub mode: SslMode,
    pub roots: Option<Roots>,
    revocations: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
}

impl TlsSettings {
    pub fn new(keywords: &Keywords) -> Result<Self> {
        let modes = [
            ("disable", SslMode::Disable),
            ("allow", SslMode::Allow),
            ("prefer", SslMode::Prefer),
            ("require", SslMode::Require),
            ("verify-ca", SslMode::VerifyCa),
            ("verify-full", SslMode::VerifyFull),
        ];
        let roots = match keywords.get("sslrootcert") {
            Some("system") => Some(Roots::System),
            _ => keywords.file("sslrootcert", ".postgresql/root.crt").map(Roots::File),
        };
        let mode = match (keywords.choice("sslmode", &modes)?, &roots) {
            (None | Some(SslMode::VerifyFull), Some(Roots::System)) => SslMode::VerifyFull,
            // Anybody can get a certificate for some name from a public authority.
            (_, Some(Roots::System)) => bail!(InvalidInput, "sslrootcert=system needs sslmode=verify-full"),
            (mode, _) => mode.unwrap_or(SslMode::Prefer),
        };
        let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
        let oldest = keywords.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
        let newest = keywords.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
        let versions = [(2, &TLS12), (3, &TLS13)]
            .into_iter()
            .filter(|(minor, _)| (oldest..=newest).contains(minor));
        Ok(Self {
            mode,
            roots,
            revocations: keywords.file("sslcrl", ".postgresql/root.crl"),
            certificate: keywords.file("sslcert", ".postgresql/postgresql.crt"),
            key: keywords.file("sslkey", ".postgresql/postgresql.key"),
            sends_name: keywords.number::<u8>("sslsni")? != Some(0),
            versions: versions.map(|(_, version)| version).collect(),
        })
    }

    /// The files are read for every connection, so that certificates can be renewed while a lake is attached.
    fn client(&self) -> Result<ClientConfig> {
        let provider = Arc::new(p521::provider());
        let verifier = Verifier {
            trust: self.trust(&provider)?,
            checks_name: self.mode == SslMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let identity = self.identity(&provider)?;
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&self.versions);
        let builder = builder
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        Ok(config)
    }

    /// As in libpq, a root certificate is used whenever there is one, even if the mode does not demand it.
    fn trust(&self, provider: &Arc<CryptoProvider>) -> Result<Option<Trust>> {
        let roots = match &self.roots {
            Some(Roots::System) => rustls_native_certs::load_native_certs().certs,
            Some(Roots::File(path)) if self.mode < SslMode::VerifyCa && is_missing(path) => return Ok(None),
            Some(Roots::File(path)) => read_all::<CertificateDer<'_>>(path)?,
            None if self.mode < SslMode::VerifyCa => return Ok(None),
            None => bail!(
                InvalidInput,
                "checking the server's certificate needs ~/.postgresql/root.crt, sslrootcert=FILE or sslrootcert=system"
            ),
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revocations = self.revocations.as_deref().filter(|path| !is_missing(path));
        let revocations = revocations.map(read_all).transpose()?.unwrap_or_default();
        let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(store), provider.clone());
        Ok(Some(Trust {
            chains: chains.with_crls(revocations).build().map_err(unusable)?,
            roots,
        }))
    }

    fn identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
        let Some(certificate) = self.certificate.as_deref().filter(|path| !is_missing(path)) else {
            return Ok(None);
        };
        let Some(path) = &self.key else {
            bail!(InvalidInput, "the client certificate needs its key in sslkey")
        };
        // A PEM error may quote the key, so it is neither shown nor kept as the cause.
        let key = PrivateKeyDer::from_pem_file(path).map_err(|_| {
            error!(
                InvalidInput,
                "cannot read an unencrypted PEM key from \"{}\"",
                path.display()
            )
        })?;
        let key = provider.key_provider.load_private_key(key).map_err(unusable)?;
        Ok(Some(CertifiedKey::new(read_all(certificate)?, key)))
    }
}

/// How far TLS has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handshake {
    NotBegun,
    Failed,
    /// The server's certificate leads to none of the roots.
    UnknownIssuer,
    Done,
}

/// Reads no file until the server has agreed to TLS, and remembers how the handshake ended.
pub struct Connector<'a> {
    settings: &'a TlsSettings,
    host: &'a Host,
    pub handshake: Handshake,
}

impl<'a> Connector<'a> {
    pub fn new(settings: &'a TlsSettings, host: &'a Host) -> Self {
        Self {
            settings,
            host,
            handshake: Handshake::NotBegun,
        }
    }
}

impl<'a> TlsConnect<Socket> for &'a mut Connector<'_> {
    type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
    type Error = Box<dyn std::error::Error + Send + Sync>;
    type Future = LocalBoxFuture<'a, Result<Self::Stream, Self::Error>>;

    fn connect(self, socket: Socket) -> Self::Future {
        let handshake = async move {
            self.handshake = Handshake::Failed;
            let mut tls = MakeRustlsConnect::new(self.settings.client()?);
            let outcome = MakeTlsConnect::<Socket>::make_tls_connect(&mut tls, &self.host.name)?
                .connect(socket)
                .await;
            self.handshake = match &outcome {
                Ok(_) => Handshake::Done,
                Err(cause) if is_unknown_issuer(cause) => Handshake::UnknownIssuer,
                Err(_) => Handshake::Failed,
            };
            Ok(outcome?)
        };
        handshake.boxed_local()
    }
}

fn is_unknown_issuer(cause: &io::Error) -> bool {
    matches!(
        cause.get_ref().and_then(|inner| inner.downcast_ref()),
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer))
    )
}

/// libpq does without such a file, unless the mode needs it. Images often set the variables whether or not it is there.
fn is_missing(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|cause| matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    match T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => bail!(InvalidInput, "\"{}\" lacks the PEM data expected", path.display()),
        found => {
            found.map_err(|cause| error!(InvalidInput, "cannot read \"{}\": {cause}", path.display()).caused_by(cause))
        }
    }
}

fn unusable(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    error!(InvalidInput, "cannot set up TLS: {cause}").caused_by(cause)
}
