use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::postgres::config::Config;
use crate::{Target, redact};

/// Stands at both ends of every password tried, so that a leak of either end shows.
const MARK: &str = "zq9";

fn parsed(text: &str) -> Vec<String> {
    parse(text)
        .unwrap()
        .into_iter()
        .map(|pair| format!("{}={}", pair.keyword, pair.value))
        .collect()
}

fn messages(text: &str) -> String {
    let resolved = Config::resolve(text, &[], &|_| None).err();
    format!("{} {resolved:?} {:?}", redact(text), Target::parse(text, None))
}

#[test]
fn reads_keywords_and_values() {
    assert_eq!(parsed(" host = a\tport=1 "), ["host=a", "port=1"]);
    assert_eq!(
        parsed(r"password='a \'b\\' user=c\ d dbname=''"),
        [r"password=a 'b\", "user=c d", "dbname="]
    );
    assert_eq!(parsed("options='-c a=b'user=é"), ["options=-c a=b", "user=é"]);
    assert!(parsed("").is_empty());
}

#[test]
fn reads_uris() {
    assert!(parsed("postgresql://").is_empty());
    assert_eq!(
        parsed("postgres://u:p%40@h:1/d"),
        ["user=u", "password=p@", "host=h", "port=1", "dbname=d"]
    );
    assert_eq!(parsed("postgres://u:a@b?c@h"), ["user=u", "password=a@b?c", "host=h"]);
    assert_eq!(
        parsed("postgres://[::1]:1,b/?ssl=true"),
        ["host=::1,b", "port=1,", "sslmode=require"]
    );
    assert_eq!(
        parsed("postgres://%2Frun/d?user=a@b&options=-c%20a%3Db")[..2],
        ["host=/run", "dbname=d"]
    );
    assert_eq!(
        parsed("postgres:///d?host=/run&port=2"),
        ["dbname=d", "host=/run", "port=2"]
    );
}

#[test]
fn rejects_malformed_text() {
    let long = format!("dbname={}", "x".repeat(LONGEST));
    let uris = [
        "postgres://h:x",
        "postgres://[::1",
        "postgres://h/%zz",
        "postgres://h/%00",
        "postgres://h?user",
    ];
    for text in ["lake", "host='a", "=a", "a b=c", "user=a\0", &long]
        .into_iter()
        .chain(uris)
    {
        assert_eq!(
            parse(text).err().map(|error| error.kind),
            Some(lake::ErrorKind::InvalidInput),
            "{text}"
        );
    }
    assert!(parse("hots=a").err().unwrap().message.contains("\"hots\""));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_password_survives_quoting_and_is_hidden(password in "[^\0]{1,12}") {
        let quoted = password.replace('\\', r"\\").replace('\'', r"\'");
        let pairs = format!("password='{quoted}' host=h");
        prop_assert_eq!(&parse(&pairs).unwrap()[0].value, &password);
        prop_assert_eq!(redact(&pairs), "password=*** host=h");

        let uri = format!("postgres://u:{}@h/d", utf8_percent_encode(&password, NON_ALPHANUMERIC));
        prop_assert_eq!(&parse(&uri).unwrap()[1].value, &password);
        prop_assert_eq!(redact(&uri), "postgres://u:***@h/d");
    }

    #[test]
    fn a_password_without_its_quoting_is_hidden_too(middle in r"[ a1é'\\=:/?&#%,\[\]@]{0,6}") {
        let password = format!("{MARK}{middle}{MARK}");
        let mut texts = vec![
            format!("host=h password={password} user=u"),
            format!("postgres:host=h password='{password}"),
            format!("postgres://u@h/d?password={password}"),
            format!("mysql:host=h passwd={password}"),
            format!("mysql://u:{password}@h/d"),
        ];
        // With both, the text is a well-formed URI that has another password.
        if !(middle.contains('@') && middle.contains('/')) {
            texts.push(format!("postgres://u:{password}@h/d"));
        }
        for text in texts {
            let shown = messages(&text);
            prop_assert!(!shown.contains(MARK), "{text} gives {shown}");
        }
    }

    #[test]
    fn spans_are_ordered_and_lie_in_any_text(
        text in r"(postgres://|postgres:)?(password=|host=|user=|port=|ssl=true|[ a1é'\\=:/?&#%,\[\]@\x00]){0,14}",
    ) {
        prop_assert!(!messages(&text).is_empty());
        let spans = password_spans(&text).unwrap_or_default();
        prop_assert!(spans.iter().all(|span| text.get(span.clone()).is_some()));
        prop_assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
