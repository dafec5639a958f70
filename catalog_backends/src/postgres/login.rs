//! The start-up exchange and authentication.

use lake::{Result, bail, error};
use postgres::config::ChannelBinding;
use postgres::fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{self, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use postgres_protocol::message::backend::{AuthenticationSaslBody, Message};
use postgres_protocol::message::frontend;

use super::config::{Config, Host};
use super::errors::{ServerError, broken, unencodable, unexpected_message};
use super::passfile::password;
use super::verify::end_point_hash;
use super::wire::Wire;
use crate::wait::Wait;

/// Returns once the server has accepted the user.
pub fn log_in(wire: &mut Wire, config: &Config, host: &Host, wait: &Wait<'_>) -> Result<()> {
    let parameters = [
        ("user", config.user.as_str()),
        ("database", &config.dbname),
        ("application_name", &config.application_name),
        ("client_encoding", "UTF8"),
    ];
    let options = config.options.as_deref().map(|options| ("options", options));
    frontend::startup_message(parameters.into_iter().chain(options), &mut wire.output).map_err(unencodable)?;
    match receive(wire, wait)? {
        Message::AuthenticationSasl(offer) => scram(wire, &offer, config, host, wait)?,
        _ if config.channel_binding == ChannelBinding::Require => return Err(no_channel_binding()),
        Message::AuthenticationOk => return Ok(()),
        Message::AuthenticationCleartextPassword => send_password(wire, &password(config, host)?)?,
        Message::AuthenticationMd5Password(challenge) => {
            let hash = md5_hash(config.user.as_bytes(), password(config, host)?.as_bytes(), challenge.salt());
            send_password(wire, &hash)?;
        }
        _ => bail!(NotSupported, "the server asks for a kind of authentication other than a password or certificate"),
    }
    match receive(wire, wait)? {
        Message::AuthenticationOk => Ok(()),
        _ => Err(unexpected_message()),
    }
}

pub fn receive(wire: &mut Wire, wait: &Wait<'_>) -> Result<Message> {
    match wire.receive(wait)? {
        Message::ErrorResponse(body) => Err(ServerError::read(&body).during_login()),
        message => Ok(message),
    }
}

fn send_password(wire: &mut Wire, password: &str) -> Result<()> {
    frontend::password_message(password.as_bytes(), &mut wire.output).map_err(unencodable)
}

fn scram(wire: &mut Wire, offer: &AuthenticationSaslBody, config: &Config, host: &Host, wait: &Wait<'_>) -> Result<()> {
    let offered: Vec<_> = offer.mechanisms().collect().map_err(broken)?;
    let certificate = wire.tls().and_then(|tls| tls.peer_certificates()?.first());
    let hash = certificate.filter(|_| config.channel_binding != ChannelBinding::Disable).and_then(end_point_hash);
    let (mechanism, binding) = match hash {
        Some(hash) if offered.contains(&SCRAM_SHA_256_PLUS) => {
            (SCRAM_SHA_256_PLUS, sasl::ChannelBinding::tls_server_end_point(hash))
        }
        _ if config.channel_binding == ChannelBinding::Require => return Err(no_channel_binding()),
        _ if !offered.contains(&SCRAM_SHA_256) => bail!(NotSupported, "the server does not offer {SCRAM_SHA_256}"),
        Some(_) => (SCRAM_SHA_256, sasl::ChannelBinding::unrequested()),
        None => (SCRAM_SHA_256, sasl::ChannelBinding::unsupported()),
    };
    let failed = |cause| error!(Permission, "SCRAM authentication failed: {cause}");
    let mut scram = ScramSha256::new(password(config, host)?.as_bytes(), binding);
    frontend::sasl_initial_response(mechanism, scram.message(), &mut wire.output).map_err(unencodable)?;
    let Message::AuthenticationSaslContinue(challenge) = receive(wire, wait)? else { return Err(unexpected_message()) };
    scram.update(challenge.data()).map_err(failed)?;
    frontend::sasl_response(scram.message(), &mut wire.output).map_err(unencodable)?;
    let Message::AuthenticationSaslFinal(proof) = receive(wire, wait)? else { return Err(unexpected_message()) };
    scram.finish(proof.data()).map_err(failed)
}

fn no_channel_binding() -> lake::Error {
    error!(Permission, "channel_binding=require needs SCRAM authentication over TLS, which the server did not offer")
}
