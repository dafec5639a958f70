//! Names and strings inside SQL.

/// Quotes an identifier for any of the three dialects.
pub fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// Quotes a string for DuckDB, where a statement is handed to it as text and cannot have parameters.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
