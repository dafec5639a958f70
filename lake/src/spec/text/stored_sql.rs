//! The lake's own name in the SQL that it stores, which must mean the lake under whichever name it is attached.
//!
//! The format has a placeholder for it in views only. In macros, defaults and sort keys the name stays, for other readers,
//! with a comment in front that tells us what it stands for. All of this SQL is as DuckDB prints it.

use super::names::{parse_path, take_quoted};
use super::quoting::{literal, quote};

const PLACEHOLDER: &str = "{DUCKLAKE_CATALOG}";
const MARK: &str = "/*this lake*/";

/// What a name stands for, as far as its place tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A table or view: it stands where a table does.
    Relation,
    /// It stands where a table does, and is called.
    TableFunction,
    /// It is called in an expression.
    Function,
    /// A column, alias, type or keyword.
    Other,
}

/// A name, with any that qualify it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Whether it begins with the lake, which is then not among `parts`.
    pub is_in_lake: bool,
    /// The names between the dots, without their quotes. There is at least one.
    pub parts: Vec<String>,
    /// What the last of them names.
    pub role: Role,
}

/// A view's SQL as it is stored, with the placeholder wherever `lake_name` means the lake.
pub fn store_view(sql: &str, lake_name: &str) -> String {
    replace_lake(sql, lake_name, &[], |_| PLACEHOLDER.to_owned())
}

/// For the SQL of anything but a view. `variables` are the parameters or columns that it can refer to.
pub fn mark(sql: &str, lake_name: &str, variables: &[&str]) -> String {
    let marked = replace_lake(sql, lake_name, variables, |token| format!("{MARK}{token}"));
    map_sequence_names(&marked, |name| match &name.parts[..] {
        [first, _, ..] if first.eq_ignore_ascii_case(lake_name) => Some(format!("{MARK}{}", name.literal)),
        _ => None,
    })
}

/// Restores the marks of `original`, which printing it anew has lost.
pub(crate) fn mark_like(printed: &str, original: &str) -> String {
    let lake_name = tokens(original).find_map(|token| identifier(token.strip_prefix(MARK)?));
    lake_name.map_or_else(|| printed.to_owned(), |name| mark(printed, &name, &[]))
}

/// Stored SQL as it can be run. The name is put in as it is given, so it must be quoted where it needs to be.
pub fn load(sql: &str, lake_name_as_sql: &str) -> String {
    let mut loaded = String::with_capacity(sql.len());
    for token in tokens(&load_sequences(sql, Some(lake_name_as_sql))) {
        loaded += if stands_for_lake(token) {
            lake_name_as_sql
        } else {
            token
        };
    }
    loaded
}

/// Puts what `qualify` returns in the place of a reference's `<lake>.`, or else in front of it.
pub fn requalify<E>(sql: &str, mut qualify: impl FnMut(&Reference) -> Result<String, E>) -> Result<String, E> {
    rewrite(sql, |reference, parts| Ok(qualify(reference)? + &parts.concat()))
}

/// Moves each reference for which `schema_for` returns a name, as SQL, into that schema of the lake.
pub fn move_references<E>(
    sql: &str,
    mut schema_for: impl FnMut(&Reference) -> Result<Option<String>, E>,
) -> Result<String, E> {
    rewrite(sql, |reference, parts| {
        Ok(match (schema_for(reference)?, parts.last()) {
            (Some(schema), Some(name)) => format!("{PLACEHOLDER}.{schema}.{name}"),
            _ if reference.is_in_lake => format!("{PLACEHOLDER}.{}", parts.concat()),
            _ => parts.concat(),
        })
    })
}

/// The argument of a call of `nextval`, `currval` or `setval`.
struct SequenceName<'a> {
    /// Whether it has a mark, which says that its first part is the lake.
    is_marked: bool,
    /// With its quotes, and without a mark.
    literal: &'a str,
    parts: Vec<String>,
}

fn map_sequence_names(sql: &str, mut replace: impl FnMut(SequenceName<'_>) -> Option<String>) -> String {
    let tokens: Vec<_> = tokens(sql).collect();
    let mut result = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_argument = matches!(tokens[..index], [.., "nextval" | "currval" | "setval", "("]);
        let literal = token.strip_prefix(MARK).unwrap_or(token);
        let text = take_quoted(literal, '\'').filter(|_| is_argument);
        let name = text.and_then(|(text, _)| parse_path(&text)).map(|parts| SequenceName {
            is_marked: token.starts_with(MARK),
            literal,
            parts,
        });
        result += name.and_then(&mut replace).as_deref().unwrap_or(token);
    }
    result
}

/// The parts of the name of each sequence that the SQL calls, without the lake.
pub(crate) fn sequences_in(sql: &str) -> Vec<Vec<String>> {
    let mut names = Vec::new();
    map_sequence_names(sql, |name| {
        names.push(name.parts.into_iter().skip(name.is_marked.into()).collect());
        None
    });
    names
}

/// Spells the marked names of sequences for the lake's present name, or without any.
pub fn load_sequences(sql: &str, lake_name_as_sql: Option<&str>) -> String {
    map_sequence_names(sql, |name| {
        let in_lake = name.parts.iter().skip(1).map(|part| quote(part));
        let path: Vec<_> = lake_name_as_sql.map(str::to_owned).into_iter().chain(in_lake).collect();
        name.is_marked.then(|| literal(&path.join(".")))
    })
}

/// The parts of the name of each function that the SQL calls, without the lake.
pub(crate) fn functions_in(sql: &str) -> Vec<Vec<String>> {
    let tokens: Vec<_> = tokens(sql).collect();
    let references = (0..tokens.len()).filter_map(|index| reference_at(&tokens, index));
    let calls = references.filter(|(reference, _)| reference.role == Role::Function);
    calls.map(|(reference, _)| reference.parts).collect()
}

/// The parts of the name of each type that the SQL casts to.
pub(crate) fn types_in(sql: &str) -> Vec<Vec<String>> {
    let tokens: Vec<_> = tokens(sql).collect();
    let after_as = (0..tokens.len()).filter(|index| matches!(tokens[..*index], [.., "AS", " "]));
    let references = after_as.filter_map(|index| reference_at(&tokens, index));
    references.map(|(reference, _)| reference.parts).collect()
}

/// Replaces each whole reference. `spell` also gets its tokens, without any `<lake>.`.
fn rewrite<E>(sql: &str, mut spell: impl FnMut(&Reference, &[&str]) -> Result<String, E>) -> Result<String, E> {
    let tokens: Vec<_> = tokens(sql).collect();
    let mut result = String::new();
    let mut next = 0;
    while next < tokens.len() {
        let Some((reference, end)) = reference_at(&tokens, next) else {
            result += tokens[next];
            next += 1;
            continue;
        };
        let first = if reference.is_in_lake { next + 2 } else { next };
        result += &spell(&reference, &tokens[first..end])?;
        next = end;
    }
    Ok(result)
}

/// Also returns the index of the token after it.
fn reference_at(tokens: &[&str], start: usize) -> Option<(Reference, usize)> {
    if start > 0 && tokens[start - 1] == "." {
        return None;
    }
    let is_in_lake = stands_for_lake(tokens[start]);
    let mut parts = if is_in_lake {
        Vec::new()
    } else {
        vec![identifier(tokens[start])?]
    };
    let mut end = start + 1;
    while let [".", next, ..] = tokens[end..] {
        parts.push(identifier(next).unwrap_or_else(|| next.to_owned()));
        end += 2;
    }
    let role = match (table_follows(&tokens[..start]), tokens.get(end) == Some(&"(")) {
        (true, false) => Role::Relation,
        (true, true) => Role::TableFunction,
        (false, true) => Role::Function,
        (false, false) => Role::Other,
    };
    if parts.is_empty() {
        return None;
    }
    let reference = Reference {
        is_in_lake,
        parts,
        role,
    };
    Some((reference, end))
}

fn replace_lake(sql: &str, lake_name: &str, variables: &[&str], replacement: impl Fn(&str) -> String) -> String {
    let tokens: Vec<_> = tokens(sql).collect();
    let spells_lake = |token: &str| identifier(token).is_some_and(|name| name.eq_ignore_ascii_case(lake_name));
    let qualifies = |index: usize| tokens.get(index + 1) == Some(&".");
    // If a table, alias or variable has the lake's name too, `name.x` in an expression is one of its columns or fields.
    let shadowed = variables.iter().any(|name| name.eq_ignore_ascii_case(lake_name))
        || (0..tokens.len()).any(|index| spells_lake(tokens[index]) && !qualifies(index));
    let stored = tokens.iter().enumerate().map(|(index, token)| {
        let before = &tokens[..index];
        let may_be_lake = spells_lake(token) && qualifies(index) && before.last() != Some(&".");
        let calls_in_schema = matches!(tokens[index..], [_, ".", _, ".", _, "(", ..]);
        let is_lake = may_be_lake && (!shadowed || calls_in_schema || table_follows(before));
        if is_lake {
            replacement(token)
        } else {
            (*token).to_owned()
        }
    });
    stored.collect()
}

fn stands_for_lake(token: &str) -> bool {
    token == PLACEHOLDER || token.strip_prefix(MARK).is_some_and(|name| !name.starts_with('\''))
}

fn identifier(token: &str) -> Option<String> {
    let bare = || token.starts_with(is_word_character).then(|| token.to_owned());
    take_quoted(token, '"').map(|(name, _)| name).or_else(bare)
}

/// DuckDB prints the comma of a cross join, and no other, with a space in front.
fn table_follows(before: &[&str]) -> bool {
    match before {
        [before @ .., "("] => {
            let parentheses = before.iter().rev().take_while(|token| **token == "(").count();
            table_follows(&before[..before.len() - parentheses])
        }
        [.., "DISTINCT", " ", "FROM", " "] => false,
        [.., "FROM" | "JOIN", " "] | [.., " ", ",", " "] => true,
        _ => false,
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

/// Cuts SQL into words, quoted texts, placeholders and single characters. A mark belongs to the name after it.
fn tokens(mut sql: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let text = sql.strip_prefix(MARK).filter(|name| !name.is_empty()).unwrap_or(sql);
        let rest = match text.chars().next()? {
            quote @ ('"' | '\'') => take_quoted(text, quote).map_or("", |(_, rest)| rest),
            first if is_word_character(first) => text.trim_start_matches(is_word_character),
            _ => text.strip_prefix(PLACEHOLDER).unwrap_or(&text[1..]),
        };
        let token = &sql[..sql.len() - rest.len()];
        sql = rest;
        Some(token)
    })
}
