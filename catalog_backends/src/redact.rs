//! Hides the passwords in an ATTACH string.

use crate::postgres::{is_uri, password_spans};

const MASK: &str = "***";

/// The same text with every password hidden. Where a malformed text leaves the end of one in doubt, the rest goes too.
pub fn redact(text: &str) -> String {
    let connection = without_prefixes(text);
    let mut shown = text.to_owned();
    let offset = text.len() - connection.len();
    if let Some(spans) = password_spans(connection) {
        for span in spans.into_iter().rev() {
            shown.replace_range(offset + span.start..offset + span.end, MASK);
        }
    } else if let Some(start) = after_keyword(text).into_iter().chain(within_url(text)).min() {
        shown.replace_range(start.., MASK);
    }
    shown
}

fn without_prefixes(text: &str) -> &str {
    let mut rest = text;
    for prefix in ["ducklake:", "postgres:", "postgresql:", "postgres_scanner:"] {
        if let Some((head, tail)) = rest.split_at_checked(prefix.len())
            && head.eq_ignore_ascii_case(prefix)
            && !is_uri(rest)
        {
            rest = tail;
        }
    }
    rest
}

/// Where the value of the first keyword that looks like a password's begins.
fn after_keyword(text: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let ends = ["password", "passwd", "pwd"]
        .into_iter()
        .flat_map(|word| lower.match_indices(word));
    let separated = |end: &usize| lower[*end..].starts_with(|next: char| "=:'".contains(next) || next.is_whitespace());
    let end = ends.map(|(start, word)| start + word.len()).filter(separated).min()?;
    Some(end + usize::from(lower[end..].starts_with('=')))
}

/// Where the password or the query of a URL begins.
fn within_url(text: &str) -> Option<usize> {
    let start = text.find("://")? + 3;
    let rest = &text[start..];
    let may_have_password = rest.contains('@') || text[..start].to_ascii_lowercase().contains("postgres");
    let separator = rest.find(|next| next == '?' || (next == ':' && may_have_password))?;
    Some(start + separator + 1)
}
