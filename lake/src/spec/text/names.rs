//! Names inside stored text: lists of quoted names, and paths.

use crate::spec::quote;
use crate::{Result, error};

/// Each name in double quotes, with commas between them.
pub fn quoted_list(names: &[String]) -> String {
    names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(",")
}

/// The inverse of [`quoted_list`]. Any other text is `Damaged`.
pub fn parse_quoted_list(text: &str) -> Result<Vec<String>> {
    let names = split_list(text).map(|item| match take_quoted(item, '"') {
        Some((name, "")) => Ok(name),
        _ => Err(error!(
            Damaged,
            "The catalog holds {text:?} where double-quoted names separated by commas belong"
        )),
    });
    names.collect()
}

/// Reads the name in double quotes at the start of the text, and returns it with what follows.
pub fn take_identifier(text: &str) -> Option<(String, &str)> {
    take_quoted(text, '"')
}

/// Reads names with dots between them. Each may be in double quotes. `None` if one is empty or wrongly quoted.
pub fn parse_path(mut text: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let (name, rest) = take_identifier(text).unwrap_or_else(|| {
            let (bare, rest) = text.split_at(text.find(['.', '"']).unwrap_or(text.len()));
            (bare.to_owned(), rest)
        });
        if name.is_empty() {
            return None;
        }
        parts.push(name);
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest.strip_prefix('.')?;
    }
}

/// Splits at the commas outside double quotes. An empty text has no items.
pub(crate) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let items = text.split(move |character| {
        if character == '"' {
            quoted = !quoted;
        }
        character == ',' && !quoted
    });
    items.filter(move |_| !text.is_empty())
}

/// Reads the SQL string or identifier at the start of the text, and returns it with what follows.
pub(crate) fn take_quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut rest = text.strip_prefix(quote)?;
    let mut content = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        content.push_str(part);
        let Some(after_doubled) = after.strip_prefix(quote) else {
            return Some((content, after));
        };
        content.push(quote);
        rest = after_doubled;
    }
}
