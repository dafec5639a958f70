//! Names inside stored text: lists of quoted names, and the lake's own name in the SQL of a view.

use crate::database::quote;
use crate::{Result, error};

const LAKE_PLACEHOLDER: &str = "{DUCKLAKE_CATALOG}";

pub fn quoted_list(names: &[String]) -> String {
    names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(",")
}

pub fn parse_quoted_list(text: &str) -> Result<Vec<String>> {
    let names = split_list(text).map(|item| match take_quoted(item, '"') {
        Some((name, "")) => Ok(name),
        _ => Err(error!(Damaged, "The catalog holds {text:?} where double-quoted names separated by commas belong")),
    });
    names.collect()
}

/// Reads the name in double quotes at the start of the text, and returns it with what follows.
pub fn take_identifier(text: &str) -> Option<(String, &str)> {
    take_quoted(text, '"')
}

/// Reads names with dots between them. Each may be in double quotes.
pub fn parse_path(mut text: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let bare = || {
            text.split_at_checked(text.find(['.', '"']).unwrap_or(text.len()))
                .map(|(name, rest)| (name.to_owned(), rest))
        };
        let (name, rest) = take_identifier(text).or_else(bare).filter(|(name, _)| !name.is_empty())?;
        parts.push(name);
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest.strip_prefix('.')?;
    }
}

/// Replaces the lake's name, so that the view works under whichever name the lake is attached.
pub fn store_view_sql(sql: &str, lake_name: &str) -> String {
    let tokens: Vec<_> = tokens(sql).collect();
    let spells_lake = |token: &str| match take_quoted(token, '"') {
        Some((name, _)) => name.eq_ignore_ascii_case(lake_name),
        None => token.starts_with(is_word_character) && token.eq_ignore_ascii_case(lake_name),
    };
    let qualifies = |index: usize| tokens.get(index + 1) == Some(&".");
    // If a table or alias has the lake's name too, `name.x` in an expression is one of its columns.
    let shadowed = (0..tokens.len()).any(|index| spells_lake(tokens[index]) && !qualifies(index));
    let stored = tokens.iter().enumerate().map(|(index, token)| {
        let before = &tokens[..index];
        let is_lake = spells_lake(token) && qualifies(index) && before.last() != Some(&".");
        if is_lake && (!shadowed || table_follows(before)) { LAKE_PLACEHOLDER } else { token }
    });
    stored.collect()
}

pub fn load_view_sql(sql: &str, lake_name_as_sql: &str) -> String {
    tokens(sql).map(|token| if token == LAKE_PLACEHOLDER { lake_name_as_sql } else { token }).collect()
}

/// Splits at the commas outside double quotes. An empty text has no items.
pub(super) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let items = text.split(move |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    });
    items.filter(move |_| !text.is_empty())
}

/// Reads the SQL string or identifier at the start of the text, and returns it with what follows.
pub(super) fn take_quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut rest = text.strip_prefix(quote)?;
    let mut content = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        content.push_str(part);
        let Some(after_doubled) = after.strip_prefix(quote) else { return Some((content, after)) };
        content.push(quote);
        rest = after_doubled;
    }
}

/// DuckDB prints the comma of a cross join, and no other, with a space in front.
fn table_follows(before: &[&str]) -> bool {
    match before {
        [before @ .., "("] => {
            table_follows(&before[..before.iter().rposition(|token| *token != "(").map_or(0, |at| at + 1)])
        }
        [.., "DISTINCT", " ", "FROM", " "] => false,
        [.., "FROM" | "JOIN", " "] | [.., " ", ",", " "] => true,
        _ => false,
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

/// Cuts SQL into words, quoted texts, placeholders and single characters.
fn tokens(mut sql: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match sql.chars().next()? {
            quote @ ('"' | '\'') => sql.len() - take_quoted(sql, quote).map_or(0, |(_, rest)| rest.len()),
            first if is_word_character(first) => sql.len() - sql.trim_start_matches(is_word_character).len(),
            _ if sql.starts_with(LAKE_PLACEHOLDER) => LAKE_PLACEHOLDER.len(),
            _ => 1,
        };
        let token;
        (token, sql) = sql.split_at(length);
        Some(token)
    })
}
