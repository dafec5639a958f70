//! What only a PostgreSQL catalog needs.

/// One statement that runs PL/pgSQL statements. It is a transaction of its own if none is open.
pub fn block(statements: &str) -> String {
    format!("DO E'BEGIN {} END'", statements.replace('\\', "\\\\").replace('\'', "''"))
}
