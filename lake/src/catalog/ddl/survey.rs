//! Which tables and columns a catalog really has.

use crate::engine::{Database, Dialect, Interrupt, Session, Step};
use crate::spec::Value;
use crate::{ErrorKind, Result, values};

/// The names of a table's columns in order, or none if there is no such table.
///
/// It takes a session of its own, because on DuckDB a missing table is an error, which would end a transaction.
pub fn columns_of(db: &dyn Database, interrupt: Interrupt, table: &str) -> Result<Vec<String>> {
    let qualified = format!("{}{table}", db.prefix());
    let query = match db.dialect() {
        Dialect::Sqlite => Step::Query(
            "SELECT name FROM pragma_table_info($1) ORDER BY cid".into(),
            values![table],
        ),
        Dialect::Postgres => Step::Query(
            "SELECT attname::text FROM pg_catalog.pg_attribute \
             WHERE attrelid = to_regclass($1::text) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
                .into(),
            values![qualified],
        ),
        Dialect::DuckDb => Step::Query(format!("SELECT column_name FROM (DESCRIBE {qualified})"), Vec::new()),
    };
    match texts(db.session(interrupt)?.as_mut(), &[query]) {
        Err(error) if error.kind == ErrorKind::MissingTable => Ok(Vec::new()),
        columns => columns,
    }
}

/// The first cell of each row, where it is a text.
pub fn texts(session: &mut dyn Session, steps: &[Step]) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    session.run(steps, &mut |_, row| {
        if let [Value::Text(text), ..] = row {
            texts.push(std::mem::take(text));
        }
        Ok(())
    })?;
    Ok(texts)
}
