//! Splits a libpq connection string into keywords and values.
//!
//! No error quotes the text, since any part of a malformed string may be a piece of the password.

use std::ops::Range;

use lake::{Error, Result, bail, error};

use super::{keywords, uri};

const LONGEST: usize = 16 * 1024;

pub struct Pair {
    pub keyword: String,
    pub value: String,
    /// Where the value is written.
    pub span: Range<usize>,
}

pub fn parse(text: &str) -> Result<Vec<Pair>> {
    if text.len() > LONGEST {
        return Err(malformed(&format!("it is longer than {LONGEST} bytes")));
    }
    let pairs = if uri::is_uri(text) {
        uri::parse(text)?
    } else {
        parse_pairs(text)?
    };
    let mut follows_password = false;
    for Pair { keyword, value, .. } in &pairs {
        if value.contains('\0') {
            return Err(malformed("it contains a NUL byte"));
        }
        if !keywords::is_known(keyword) {
            if follows_password || !is_word(keyword) {
                return Err(malformed("it has an unknown keyword"));
            }
            bail!(InvalidInput, "Invalid PostgreSQL connection option \"{keyword}\"");
        }
        follows_password |= keywords::is_secret(keyword);
    }
    Ok(pairs)
}

/// Where the passwords are, in order, if the text is well-formed.
pub fn password_spans(text: &str) -> Option<Vec<Range<usize>>> {
    let pairs = parse(text).ok()?;
    // In `user= password=x`, libpq takes `password=x` for the user's name.
    let is_secret = |pair: &Pair| keywords::is_secret(&pair.keyword) || pair.value.contains("password=");
    let mut spans: Vec<_> = pairs.into_iter().filter(is_secret).map(|pair| pair.span).collect();
    spans.dedup();
    Some(spans)
}

pub fn malformed(reason: &str) -> Error {
    error!(InvalidInput, "Invalid PostgreSQL connection string: {reason}")
}

fn is_word(keyword: &str) -> bool {
    keyword.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn parse_pairs(text: &str) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (keyword, after) = rest
            .split_once('=')
            .ok_or_else(|| malformed("expected keyword=value"))?;
        let written = after.trim_ascii_start();
        let (value, after) = read_value(written)?;
        let span = text.len() - written.len()..text.len() - after.len();
        pairs.push(Pair {
            keyword: keyword.trim_ascii_end().to_owned(),
            value,
            span,
        });
        rest = after.trim_ascii_start();
    }
    Ok(pairs)
}

/// Returns the value and what follows it.
fn read_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        let rest = characters.as_str();
        match characters.next() {
            Some('\\') => value.extend(characters.next()),
            Some('\'') if quoted.is_some() => return Ok((value, characters.as_str())),
            None if quoted.is_some() => return Err(malformed("a quoted value has no end")),
            Some(next) if quoted.is_some() || !next.is_ascii_whitespace() => value.push(next),
            _ => return Ok((value, rest)),
        }
    }
}

#[cfg(test)]
#[path = "conninfo_tests.rs"]
mod tests;
