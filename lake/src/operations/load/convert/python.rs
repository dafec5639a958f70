//! Tells Python's text for a list or a dict, which pandas writes into CSV cells, from DuckDB's.
//!
//! The two look alike, and DuckDB's cast takes both. But it reads `None` as a word, `\n` as `n`, and the elements of a
//! NumPy array, which have no commas between them, as one.

use crate::spec::literal;

pub const REASON: &str = "which looks like Python's text for a list or a dict, whose None, escapes or elements would \
                          change. Write the column with json.dumps, or append the data frame itself";

const QUOTED: &str = r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
/// All that Python writes with letters outside quotes: constants, calls and numbers.
const WORDS: &str = r"\b(?:None|True|False|nan|inf)\b|[\w.]+\(|\b\d[\d.]*(?:e[-+]?\d+)?";

/// SQL for whether the cast would misread the text.
pub fn would_be_misread(text: &str) -> String {
    let matches = |text: &str, pattern: &str| format!("regexp_matches({text}, {})", literal(pattern));
    let quoted = literal(QUOTED);
    let inside = format!(r"replace(array_to_string(regexp_extract_all({text}, {quoted}), ''), '\\', '')");
    let outside = format!("regexp_replace({text}, {quoted}, '\"', 'g')");
    let other_words = format!("regexp_replace({outside}, {}, '', 'g')", literal(WORDS));
    format!(
        "CASE WHEN NOT {} THEN false WHEN json_valid({text}) THEN false ELSE {} OR {} OR ({} AND NOT {}) END",
        matches(text, r#"None|\\|['"]\s+['"]"#),
        matches(&inside, r#"\\[^'"]"#),
        matches(&outside, r#""\s+(?:"|None)|None\s+""#),
        matches(&outside, r"[\[(,:]\s*None\s*[\]),}]"),
        // Text without quotes shows that DuckDB wrote it, and then None is text too.
        matches(&other_words, r"\pL")
    )
}
