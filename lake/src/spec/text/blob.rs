//! DuckDB's text form of a BLOB.

/// Reads printable ASCII mixed with `\xNN` escapes. `None` for any other text.
pub fn parse(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.is_ascii().then(|| text.split('\\'))?;
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (escape, plain) = part.strip_prefix('x')?.split_at_checked(2)?;
        bytes.extend(hex::decode(escape).ok()?);
        bytes.extend(plain.bytes());
    }
    Some(bytes)
}
