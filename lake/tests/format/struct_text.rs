use lake::spec::text::struct_text::repair;
use lake::spec::{Column, MAX_NESTING};
use proptest::prelude::*;

use crate::support::{column, nested, seeded};

fn record() -> Column {
    let list = nested(3, "l", "list", vec![column(4, "element", "varchar")]);
    let inner = nested(5, "s", "struct", vec![column(6, "b'", "varchar")]);
    nested(1, "c", "struct", vec![column(2, "a", "varchar"), list, inner])
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('\'', r"\'")
}

#[test]
fn sql_source_becomes_a_text_form() {
    for (source, repaired) in [
        (
            r"{'a': 'x''y\', 'l': [d\e, 'b\'c]'], 's': NULL}",
            r"{'a': 'x\'y\\', 'l': [d\e, 'b\'c]'], 's': NULL}",
        ),
        (
            r"{'a': 'b\\c', 'l': NULL, 's': {'b''': 1e+100}}",
            r"{'a': 'b\\\\c', 'l': NULL, 's': {'b\'': 1e+100}}",
        ),
        (r"{'a': CAST('\x00a' AS BLOB)}", r"{'a': '\\x00a'}"),
        ("{'a': CAST('1.5' AS DECIMAL(2,1)), 'l': []}", "{'a': '1.5', 'l': []}"),
        ("{'a': CONCAT('a', chr(0), '')}", "{'a': 'a\0'}"),
    ] {
        assert_eq!(repair(&record(), source), repaired);
    }
}

#[test]
fn text_forms_are_left_alone() {
    for text in [
        r"{'a': b\c}",
        r"{'a': 'x\'\\'}",
        r"{'a': 'CAST(\'1\' AS DATE)'}",
        "{'a': 'NULL', 's': {'b\\'': ''}}",
    ] {
        assert_eq!(repair(&record(), text), text);
    }
}

#[test]
fn nesting_beyond_the_limit_is_not_followed() {
    for (depth, is_repaired) in [(MAX_NESTING, true), (MAX_NESTING + 1, false)] {
        let deep = (0..depth).fold(column(1, "a", "varchar"), |inner, _| {
            nested(1, "a", "struct", vec![inner])
        });
        let source = format!("{}'x''y'{}", "{'a': ".repeat(depth), "}".repeat(depth));
        assert_eq!(repair(&deep, &source) != source, is_repaired);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn both_spellings_of_a_string_give_its_text_form(content in r"[a\\',:{} é]{0,8}") {
        let text_form = format!("{{'a': '{},'}}", escaped(&content));
        prop_assert_eq!(&repair(&record(), &text_form), &text_form);
        let source = format!("{{'a': CAST('{},' AS VARCHAR)}}", content.replace('\'', "''"));
        prop_assert_eq!(&repair(&record(), &source), &text_form);
    }

    #[test]
    fn any_text_stays_as_it_is_or_remains_a_struct(tail in r"('|\\|, |\}|\[|\]|é|CAST\(| AS |\)|CONCAT\(|'l': |NULL){0,10}") {
        let text = format!("{{'a': {tail}");
        let repaired = repair(&record(), &text);
        let is_struct = repaired.starts_with("{'a': ") && repaired.ends_with('}');
        prop_assert!(repaired == text || is_struct);
    }
}
