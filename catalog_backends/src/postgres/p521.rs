//! Adds the curve P-521 to the algorithms of `ring`, which lacks it.

use std::sync::LazyLock;

use p521::ecdh::diffie_hellman;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::ecdsa::{Signature, VerifyingKey};
use p521::elliptic_curve::sec1::ToSec1Point;
use p521::{PublicKey, SecretKey};
use ring::digest;
use ring::rand::{SecureRandom, SystemRandom};
use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup, WebPkiSupportedAlgorithms};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use rustls::{Error, NamedGroup, PeerMisbehaved, SignatureScheme};

const FIELD_BYTES: usize = 66;

static WITH_SHA512: Ecdsa = Ecdsa {
    hash: &digest::SHA512,
    id: alg_id::ECDSA_SHA512,
};
static WITH_SHA384: Ecdsa = Ecdsa {
    hash: &digest::SHA384,
    id: alg_id::ECDSA_SHA384,
};
static WITH_SHA256: Ecdsa = Ecdsa {
    hash: &digest::SHA256,
    id: alg_id::ECDSA_SHA256,
};

pub fn provider() -> CryptoProvider {
    static PROVIDER: LazyLock<CryptoProvider> = LazyLock::new(|| {
        #[allow(deprecated, reason = "the post-quantum provider takes far longer to compile")]
        let mut provider = rustls::crypto::ring::default_provider();
        provider.kx_groups.push(&Ecdh);
        provider.signature_verification_algorithms = extended(provider.signature_verification_algorithms);
        provider
    });
    PROVIDER.clone()
}

/// In TLS 1.2 a scheme names only the hash, so a key may sign under another curve's. TLS 1.3 takes a scheme's first.
fn extended(known: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    let mut mapping = known.mapping.to_vec();
    mapping.push((SignatureScheme::ECDSA_NISTP521_SHA512, &[]));
    for (scheme, algorithms) in &mut mapping {
        let added: &dyn SignatureVerificationAlgorithm = match *scheme {
            SignatureScheme::ECDSA_NISTP521_SHA512 => &WITH_SHA512,
            SignatureScheme::ECDSA_NISTP384_SHA384 => &WITH_SHA384,
            SignatureScheme::ECDSA_NISTP256_SHA256 => &WITH_SHA256,
            _ => continue,
        };
        *algorithms = [*algorithms, &[added]].concat().leak();
    }
    let all = [known.all, &[&WITH_SHA512, &WITH_SHA384, &WITH_SHA256]].concat();
    WebPkiSupportedAlgorithms {
        all: all.leak(),
        mapping: mapping.leak(),
    }
}

#[derive(Debug)]
struct Ecdsa {
    hash: &'static digest::Algorithm,
    id: AlgorithmIdentifier,
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let key = VerifyingKey::from_sec1_bytes(public_key).map_err(|_| InvalidSignature)?;
        let signature = Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify_prehash(digest::digest(self.hash, message).as_ref(), &signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

/// In TLS 1.2, a server uses its certificate only if the client also offers its curve for the exchange of keys.
#[derive(Debug)]
struct Ecdh;

struct Exchange {
    secret: SecretKey,
    public: Vec<u8>,
}

impl SupportedKxGroup for Ecdh {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let mut bytes = [0; FIELD_BYTES];
        SystemRandom::new()
            .fill(&mut bytes)
            .map_err(|_| Error::FailedToGetRandomBytes)?;
        // 521 bits, which exceed the group's order once in 2^260 times.
        bytes[0] &= 1;
        let secret = SecretKey::from_slice(&bytes).map_err(|_| Error::FailedToGetRandomBytes)?;
        let public = secret.public_key().to_sec1_point(false).as_bytes().to_vec();
        Ok(Box::new(Exchange { secret, public }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let peer = PublicKey::from_sec1_bytes(peer).map_err(|_| PeerMisbehaved::InvalidKeyShare)?;
        let shared = diffie_hellman(self.secret.to_nonzero_scalar(), peer.as_affine());
        Ok(SharedSecret::from(&shared.raw_secret_bytes()[..]))
    }

    fn pub_key(&self) -> &[u8] {
        &self.public
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}
