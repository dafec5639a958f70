//! Finds out whether a catalog table exists, without a round trip for that alone.

use super::{Batch, Connection};
use crate::Result;
use crate::engine::Dialect;

/// The question whether a table exists, asked along with other queries.
#[derive(Debug, Default)]
pub struct TableProbe {
    /// `None` if it was not asked.
    exists: Option<bool>,
}

impl TableProbe {
    /// DuckDB is not asked, since its driver can answer faster than its SQL.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, table: &str) {
        if connection.dialect() == Dialect::DuckDb {
            return;
        }
        let exists = self.exists.insert(false);
        let (sql, parameters) = connection.exists_query(table);
        batch.query(sql, parameters, move |_| {
            *exists = true;
            Ok(())
        });
    }

    /// The answer that the batch got. If it did not ask, the catalog is asked now.
    pub fn exists(&self, connection: &mut Connection<'_>, table: &str) -> Result<bool> {
        match self.exists {
            Some(exists) => Ok(exists),
            None => connection.has_table(table),
        }
    }
}
