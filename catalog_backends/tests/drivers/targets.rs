//! ATTACH strings.

use catalog_backends::{Target, redact};

#[test]
fn a_prefix_or_the_meta_type_chooses_the_database() {
    let parse = |text, meta_type| Target::parse(text, meta_type).unwrap();
    assert_eq!(parse("SQLite:x.db", None), Target::Sqlite("x.db".into()));
    assert_eq!(parse("x.db", Some("sqlite_scanner")), Target::Sqlite("x.db".into()));
    assert_eq!(
        parse("postgres:dbname=a", Some("POSTGRES")),
        Target::Postgres("dbname=a".into())
    );
    assert_eq!(parse("host=::1", Some("postgres")), Target::Postgres("host=::1".into()));
    assert_eq!(
        parse("postgres:postgres://h/d", None),
        Target::Postgres("postgres://h/d".into())
    );
    assert_eq!(
        parse("postgresql://h/d", None),
        Target::Postgres("postgresql://h/d".into())
    );
    assert_eq!(parse("duckdb::memory:", None), Target::DuckDb(":memory:".into()));
    for path in [
        "x.ducklake",
        ":memory:",
        "",
        "s3://b/x",
        "https://h/x",
        r"C:\x",
        "a/b:c",
    ] {
        assert_eq!(parse(path, None), Target::DuckDb(path.into()));
    }
}

#[test]
fn other_databases_are_refused() {
    for (text, meta_type) in [("mysql:db=a", None), ("mysql://h/d", None), ("x", Some("mysql"))] {
        let message = Target::parse(text, meta_type).unwrap_err().message;
        assert!(
            ["mysql", "SQLite", "PostgreSQL", "DuckDB"]
                .iter()
                .all(|name| message.contains(name)),
            "{message}"
        );
    }
    assert!(Target::parse("sqlite:x", Some("postgres")).is_err());
}

#[test]
fn only_passwords_are_hidden() {
    for (text, shown) in [
        (
            "ducklake:postgres:host=h password = 'a b' user=u",
            "ducklake:postgres:host=h password = *** user=u",
        ),
        (
            "postgres:postgresql://u:p@h:1/d?password=q&user=v",
            "postgres:postgresql://u:***@h:1/d?password=***&user=v",
        ),
        ("postgres://u:12/b@h/d", "postgres://u:***"),
        ("postgres:password=a b host=h", "postgres:password=***"),
        ("postgres:user= password=a", "postgres:user= ***"),
    ] {
        assert_eq!(redact(text), shown);
    }
    for text in [
        "sqlite:password/x.db",
        "postgres://u@h:1/d",
        "https://h:8080/x.ducklake",
        ":memory:",
        "é",
    ] {
        assert_eq!(redact(text), text);
    }
}
