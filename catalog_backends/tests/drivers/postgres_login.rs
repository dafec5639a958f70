//! Passwords, sockets and TLS.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use lake::spec::Value;
use lake::{ErrorKind, Result, values};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::server::Server;
use crate::support::*;

type Authority = CertifiedIssuer<'static, KeyPair>;

const PASSWORD: &str = "hunter2 é:@";
const ROLES: &str = "DO $$ BEGIN
    CREATE USER by_scram PASSWORD 'hunter2 é:@'; CREATE USER by_password PASSWORD 'hunter2 é:@';
    SET LOCAL password_encryption = md5; CREATE USER by_md5 PASSWORD 'hunter2 é:@';
    CREATE USER by_certificate; CREATE USER only_tls; CREATE USER never_tls; CREATE TABLE t (v VARCHAR); END $$";

fn named(common_name: &str, alternatives: &[&str]) -> CertificateParams {
    let mut parameters =
        CertificateParams::new(Vec::from_iter(alternatives.iter().map(|name| name.to_string()))).unwrap();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters
}

fn authority(name: &str) -> Authority {
    let mut parameters = named(name, &[]);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

/// The certificate and its key, as PEM.
fn issue(parameters: &CertificateParams, authority: &Authority) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    (
        parameters.signed_by(&key, authority).unwrap().pem(),
        key.serialize_pem(),
    )
}

/// Starts a server that trusts `root`, and returns the keyword for trusting that too.
fn start(server: &Server, root: &Authority, (certificate, key): (String, String)) -> String {
    server.write("data/server.crt", &certificate);
    server.write("data/server.key", &key);
    let root = server.write("root.crt", &root.pem());
    server.start(&format!("ssl = on\nssl_ca_file = '{root}'"));
    format!("sslrootcert={root}")
}

fn with_roles() -> (Server, Authority, String) {
    let (server, root) = (Server::new(), authority("root"));
    let trust = start(
        &server,
        &root,
        issue(&named("common.test", &["db.test", "127.0.0.1"]), &root),
    );
    write(&open_postgres(&server.keywords("")).unwrap(), &[statement(ROLES)]).unwrap();
    (server, root, trust)
}

fn is_encrypted(server: &Server, keywords: &str) -> Result<bool> {
    let database = open_postgres(&server.keywords(&format!("hostaddr=127.0.0.1 {keywords}")))?;
    let rows = run(
        &database,
        &[select("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")],
    )?;
    Ok(rows[0][0] == Value::Bool(true))
}

fn refusal(server: &Server, keywords: &str) -> String {
    is_encrypted(server, keywords).expect_err(keywords).message
}

#[test]
fn passwords_are_checked_and_never_shown() {
    let (server, _, _) = with_roles();
    for user in ["by_scram", "by_md5", "by_password"] {
        assert!(!is_encrypted(&server, &format!("user={user} password='{PASSWORD}' sslmode=disable")).unwrap());
        let error = is_encrypted(&server, &format!("user={user} password=hunter3")).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Permission);
        assert!(error.message.contains("password authentication failed"));
        let text = all_text(&error);
        assert!(text.contains("SQLSTATE 28P01") && !text.contains("hunter"), "{text}");
    }
    let uri = format!(
        "postgresql://by_scram:hunter2%20%C3%A9%3A%40@127.0.0.1:{}/postgres",
        server.port
    );
    let reader = open_postgres(&format!("{uri}?sslmode=require&channel_binding=require")).unwrap();
    assert_eq!(
        kind(run(&reader, &[select("SELECT * FROM t")])),
        Some(ErrorKind::Permission)
    );
    assert!(refusal(&server, "user=by_md5 channel_binding=require").contains("channel binding"));

    let passfile = server.write(
        "pgpass",
        "other:*:*:*:wrong\n127.0.0.1:*:postgres:by_scram:hunter2 é\\:@\n",
    );
    assert!(is_encrypted(&server, &format!("user=by_scram passfile={passfile}")).unwrap());
    assert!(refusal(&server, &format!("user=by_md5 passfile={passfile}")).contains("asks for a password"));
    fs::set_permissions(&passfile, Permissions::from_mode(0o644)).unwrap();
    assert!(refusal(&server, &format!("user=by_scram passfile={passfile}")).contains("chmod 600"));
}

#[test]
fn each_sslmode_does_what_libpq_does() {
    let (server, root, trust) = with_roles();
    for (keywords, encrypted) in [
        ("sslmode=disable", false),
        ("sslmode=allow", false),
        ("sslmode=allow user=only_tls", true),
        ("", true),
        ("user=never_tls", false),
        ("sslrootcert=absent.crt", true),
        ("sslcert=absent.crt sslkey=absent.key", true),
        ("sslmode=require sslcert=absent.crt sslrootcert=absent.crt", true),
        (&format!("sslmode=verify-ca sslcrl=absent.crl {trust}"), true),
        ("sslmode=require ssl_max_protocol_version=TLSv1.2", true),
        (&format!("sslmode=verify-ca host=other.test {trust}"), true),
        (&format!("sslmode=verify-full host=db.test {trust}"), true),
        (&format!("sslmode=verify-full {trust}"), true),
    ] {
        assert_eq!(is_encrypted(&server, keywords).unwrap(), encrypted, "{keywords}");
    }
    let stranger = format!(
        "sslrootcert={}",
        server.write("stranger.crt", &authority("stranger").pem())
    );
    assert!(!is_encrypted(&server, &stranger).unwrap());
    for (keywords, reason) in [
        (
            format!("sslcert={}", server.write("keyless.crt", &root.pem())),
            "sslmode=disable",
        ),
        (
            format!("sslmode=verify-full host=other.test {trust}"),
            "not valid for name",
        ),
        (
            format!("sslmode=verify-full host=common.test {trust}"),
            "not valid for name",
        ),
        (format!("sslmode=verify-ca {stranger}"), "UnknownIssuer"),
        (format!("sslmode=require {stranger}"), "UnknownIssuer"),
        ("sslrootcert=system".to_owned(), "TLS"),
        ("sslmode=verify-ca sslrootcert=absent.crt".to_owned(), "absent.crt"),
        ("sslmode=require user=by_certificate".to_owned(), "client certificate"),
    ] {
        let message = refusal(&server, &keywords);
        assert!(message.contains(reason), "{keywords}: {message}");
    }
    let (certificate, key) = issue(&named("by_certificate", &[]), &root);
    let (certificate, key) = (
        server.write("client.crt", &certificate),
        server.write("client.key", &key),
    );
    assert!(
        is_encrypted(
            &server,
            &format!("user=by_certificate sslcert={certificate} sslkey={key}")
        )
        .unwrap()
    );

    let socket = format!("host={} sslmode=verify-full", server.folder().display());
    let rows = run(
        &open_postgres(&server.keywords(&socket)).unwrap(),
        &[select("SELECT inet_client_addr()")],
    )
    .unwrap();
    assert_eq!(rows, [[Value::Null]]);
}

#[test]
fn keys_on_p521_serve_in_both_versions_of_tls() {
    let server = Server::new();
    let request = |arguments: &str| {
        let all = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-521 {arguments}");
        let made = Command::new("openssl")
            .args(all.split(' '))
            .current_dir(server.folder())
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");
    };
    let read = |name| fs::read_to_string(server.folder().join(name)).unwrap();
    // Both have one name, so only the signature tells them apart.
    request("-subj /CN=root -keyout root.key -out root.crt");
    request("-subj /CN=root -keyout stranger.key -out stranger.crt");
    let trusting = |root| {
        format!(
            "sslmode=verify-full host=db.test sslrootcert={}/{root}",
            server.folder().display()
        )
    };
    for hash in ["sha256", "sha512"] {
        let issuer = "-CA root.crt -CAkey root.key -addext basicConstraints=CA:FALSE";
        request(&format!(
            "-subj /CN=db.test -keyout key -out certificate -{hash} {issuer}"
        ));
        server.write("data/server.crt", &read("certificate"));
        server.write("data/server.key", &read("key"));
        server.start(if hash == "sha256" {
            "ssl = on"
        } else {
            "ssl = on\nssl_ecdh_curve = secp521r1"
        });
        for keywords in ["", "ssl_max_protocol_version=TLSv1.2", &trusting("root.crt")] {
            assert!(is_encrypted(&server, keywords).unwrap(), "{hash} {keywords}");
        }
        assert!(refusal(&server, &trusting("stranger.crt")).contains("BadSignature"));
        assert!(server.stop());
    }
}

#[test]
fn large_batches_pass_through_tls() {
    let (server, _, _) = with_roles();
    let rows: Rows = (0..20_000).map(|key| values![format!("{key:500}")]).collect();
    let steps = [
        insert("t", rows.clone()),
        select("SELECT * FROM t"),
        insert("t", rows.clone()),
    ];
    assert!(write(&open_postgres(&server.keywords("sslmode=require")).unwrap(), &steps).unwrap() == rows);
}

#[test]
fn homemade_certificates_are_checked_by_common_name_and_date() {
    let (server, root) = (Server::new(), authority("db.test"));
    let itself = (root.pem(), root.key().serialize_pem());
    for identity in [itself, issue(&named("*.test", &[]), &root)] {
        let trust = start(&server, &root, identity);
        assert!(is_encrypted(&server, &format!("sslmode=verify-full host=db.test {trust}")).unwrap());
        assert!(refusal(&server, &format!("sslmode=verify-full host=a.db.test {trust}")).contains("certificate"));
        assert!(server.stop());
    }
    let mut expired = named("db.test", &["db.test"]);
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let trust = start(&server, &root, issue(&expired, &root));
    assert!(refusal(&server, &format!("sslmode=verify-ca host=other.test {trust}")).contains("expired"));
}
