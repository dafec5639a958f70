//! How a lake's text is stored in a database whose encoding is not UTF-8.
//!
//! The official extension stores the bytes of UTF-8 as they are, and so do we. Other clients have the server convert
//! their text, and a lake that has such names keeps to that.

use lake::engine::Step;
use lake::spec::{Value, quote};
use lake::{Result, bail, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The server converts, if there is anything to convert.
    Converted,
    Verbatim,
    /// Here a stray converted value can be read as well, since each byte is its own code point.
    VerbatimInLatin1,
}

/// The tables of definitions. Those that grow with files, rows or snapshots would take too long to search.
const SMALL_TABLES: &str = "SELECT relname FROM pg_catalog.pg_class t
    JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE nspname = CAST($1 AS name) AND relkind = 'r' AND has_table_privilege(t.oid, 'SELECT')
      AND relname ~ '^ducklake_' AND relname !~ 'file|inlined|snapshot|stats'";

impl Encoding {
    /// `query` runs with conversion, and returns the first column.
    pub fn detect(database: &str, schema: &str, mut query: impl FnMut(Step) -> Result<Vec<Value>>) -> Result<Self> {
        let verbatim = match database {
            "UTF8" | "SQL_ASCII" => return Ok(Self::Converted),
            "LATIN1" => Self::VerbatimInLatin1,
            _ => Self::Verbatim,
        };
        let tables = query(Step::Query(SMALL_TABLES.to_owned(), values![schema]));
        if !schema.is_ascii() {
            // The query fails on a name that cannot be converted.
            return Ok(if tables.is_ok_and(|tables| !tables.is_empty()) {
                Self::Converted
            } else {
                verbatim
            });
        }
        let mut samples = Vec::new();
        for table in tables? {
            let Value::Text(table) = table else { continue };
            samples.push(format!(
                "(SELECT convert_to(r::text, getdatabaseencoding()) FROM {}.{} r WHERE r::text ~ '[^[:ascii:]]' LIMIT 9)",
                quote(schema),
                quote(&table)
            ));
        }
        if samples.is_empty() {
            return Ok(verbatim);
        }
        let is_converted = |row: &Value| matches!(row, Value::Bytes(bytes) if str::from_utf8(bytes).is_err());
        let rows = query(Step::Query(samples.join(" UNION ALL "), Vec::new()))?;
        Ok(if rows.iter().any(is_converted) {
            Self::Converted
        } else {
            verbatim
        })
    }

    /// What a transaction adds to its settings. The server converts nothing for a client in `SQL_ASCII`.
    pub fn setting(self) -> &'static str {
        if self == Self::Converted {
            ""
        } else {
            "; SET LOCAL client_encoding = 'SQL_ASCII'"
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(text.to_owned()),
            Err(_) if self == Self::VerbatimInLatin1 => Ok(bytes.iter().copied().map(char::from).collect()),
            Err(_) => bail!(
                Io,
                "The PostgreSQL catalog holds text that is not UTF-8. To have the server convert it, add client_encoding=UTF8 to the connection string"
            ),
        }
    }
}
