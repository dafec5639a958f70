use std::fs;

use lake::ErrorKind;

use super::*;
use crate::postgres::tls::{Roots, SslMode};

fn resolve(text: &str, defaults: &[(&str, &str)], variables: &[(&str, &str)]) -> Result<Config> {
    let defaults: Vec<_> = defaults
        .iter()
        .map(|(keyword, value)| (keyword.to_string(), value.to_string()))
        .collect();
    let lookup = |name: &str| {
        variables
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value.to_string())
    };
    Config::resolve(text, &defaults, &lookup)
}

fn hosts_of(text: &str) -> Vec<String> {
    resolve(text, &[], &[])
        .unwrap()
        .hosts
        .iter()
        .map(|host| format!("{}:{}", host.name, host.port))
        .collect()
}

#[test]
fn defaults_are_libpqs() {
    let config = resolve("", &[], &[]).unwrap();
    assert!(SOCKET_DIRECTORIES.contains(&config.hosts[0].name.as_str()));
    assert!(config.hosts[0].socket_path().unwrap().ends_with(".s.PGSQL.5432"));
    assert_eq!(config.user, whoami::username().unwrap());
    assert_eq!(config.dbname, config.user);
    assert_eq!(config.tls.mode, SslMode::Prefer);
}

#[test]
fn the_string_overrides_the_secret_then_the_service_then_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let services = "[other]\npassword=no\n\n[lake]\n# comment\nhost=c\nuser=c\ndbname=c\n[last]\nport=9\n";
    fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("PGSERVICE", "lake"),
        ("PGHOST", "d"),
        ("PGUSER", "d"),
        ("PGDATABASE", "d"),
        ("PGPASSWORD", "d"),
    ];
    let config = resolve("host=a", &[("host", "b"), ("user", "b")], &variables).unwrap();
    assert_eq!(
        [
            &config.hosts[0].name,
            &config.user,
            &config.dbname,
            &config.password.unwrap()
        ],
        ["a", "b", "c", "d"]
    );
    assert_eq!(config.hosts[0].port, 5432);
    assert!(
        resolve("service=absent", &[], &variables)
            .err()
            .unwrap()
            .message
            .contains("absent")
    );
}

#[test]
fn a_secrets_uri_yields_to_its_other_keys_and_to_the_string() {
    let config = resolve("host=a", &[("user", "b"), ("uri", "postgresql://c:hunter2@c/c")], &[]).unwrap();
    assert_eq!([&config.hosts[0].name, &config.user, &config.dbname], ["a", "b", "c"]);
    assert_eq!(config.password.unwrap(), "hunter2");
    let message = resolve("", &[("uri", "postgresql://c:hunter2%@c")], &[])
        .err()
        .unwrap()
        .message;
    assert!(
        message.contains("secret's URI") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn files_in_the_home_directory_count_when_they_exist() {
    let home = tempfile::tempdir().unwrap();
    let variables = [("HOME", home.path().to_str().unwrap())];
    assert_eq!(resolve("", &[], &variables).unwrap().tls.roots, None);
    let (root, passfile) = (home.path().join(".postgresql/root.crt"), home.path().join(".pgpass"));
    fs::create_dir(home.path().join(".postgresql")).unwrap();
    fs::write(&root, "").unwrap();
    fs::write(&passfile, "").unwrap();
    let config = resolve("", &[], &variables).unwrap();
    assert_eq!(
        (config.tls.roots, config.passfile),
        (Some(Roots::File(root)), Some(passfile))
    );
}

#[test]
fn pairs_hosts_with_ports() {
    assert_eq!(hosts_of("host=a,b port=1"), ["a:1", "b:1"]);
    assert_eq!(hosts_of("postgres://a:1,b"), ["a:1", "b:5432"]);
    assert_eq!(hosts_of("hostaddr=127.0.0.1"), ["127.0.0.1:5432"]);
    assert_eq!(hosts_of("postgres://a:1/d?host=b"), ["b:1"]);
}

#[test]
fn system_roots_imply_a_check_of_the_name() {
    assert_eq!(
        resolve("sslrootcert=system", &[], &[]).unwrap().tls.mode,
        SslMode::VerifyFull
    );
    assert!(resolve("sslrootcert=system sslmode=require", &[], &[]).is_err());
}

#[test]
fn rejects_values_that_cannot_be_honoured() {
    let kind = |text| resolve(text, &[], &[]).err().map(|error| error.kind);
    for text in [
        "host=a,b,c port=1,2",
        "port=0",
        "port=x",
        "hostaddr=a",
        "sslmode=yes",
        "connect_timeout=soon",
    ] {
        assert_eq!(kind(text), Some(ErrorKind::InvalidInput), "{text}");
    }
    assert_eq!(kind("gssencmode=require"), Some(ErrorKind::NotSupported));
    assert_eq!(kind("gssencmode=disable"), None);
    assert!(resolve("", &[], &[("PGREQUIREAUTH", "md5")]).is_err());
    assert!(resolve("", &[("colour", "red")], &[]).is_err());
}
