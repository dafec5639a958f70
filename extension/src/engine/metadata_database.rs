//! A catalog that is itself a DuckDB database.

use std::sync::Arc;

use catalog_backends::duckdb::{Engine as CatalogEngine, EngineTransaction};
use cxx::UniquePtr;
use lake::prune::RUN_LENGTH;
use lake::spec::Value;
use lake::{Error, ErrorKind, Result};

use crate::bridge::ffi::{self, Cell};
use crate::bridge::{from_engine, vectors};

/// An attached DuckDB database, as the backend for DuckDB catalogs drives it.
pub struct MetadataDatabase(pub Arc<UniquePtr<ffi::MetadataDatabase>>);

/// The classes of DuckDB's errors mean something else when they are about the catalog's own tables.
fn from_catalog<T>(result: std::result::Result<T, cxx::Exception>) -> Result<T> {
    from_engine(result).map_err(|error| match error.kind {
        ErrorKind::Catalog => Error::new(ErrorKind::MissingTable, error.message),
        ErrorKind::Conflict => Error::new(ErrorKind::Contended, error.message),
        _ => error.context("The lake's catalog failed"),
    })
}

impl CatalogEngine for MetadataDatabase {
    fn identity(&self) -> usize {
        self.0.Identity()
    }

    fn name(&self) -> String {
        self.0.Name()
    }

    fn last_commit(&self) -> u64 {
        self.0.LastCommit()
    }

    fn begin(&self) -> Result<Box<dyn EngineTransaction>> {
        Ok(Box::new(MetadataTransaction(from_catalog(self.0.Begin())?)))
    }
}

struct MetadataTransaction(UniquePtr<ffi::MetadataTransaction>);

impl EngineTransaction for MetadataTransaction {
    fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        rows: &mut dyn FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()> {
        let cells: Vec<_> = parameters.iter().map(Cell::from).collect();
        from_catalog(self.0.pin_mut().Query(sql, &cells))?;
        vectors::drain(self.0.pin_mut(), rows)
    }

    fn append(&mut self, schema: &str, table: &str, rows: &[Vec<Value>]) -> Result<()> {
        for run in rows.chunks(RUN_LENGTH) {
            let mut cells = Vec::with_capacity(run.len() * run[0].len());
            for column in 0..run[0].len() {
                cells.extend(run.iter().map(|row| Cell::from(&row[column])));
            }
            from_catalog(self.0.pin_mut().Append(schema, table, run.len(), &cells))?;
        }
        Ok(())
    }

    fn stored_rows(&mut self, schema: &str, table: &str) -> Result<Option<u64>> {
        let count = from_catalog(self.0.pin_mut().StoredRows(schema, table))?;
        Ok(count.try_into().ok())
    }

    fn commit(&mut self) -> Result<()> {
        from_catalog(self.0.pin_mut().Commit())
    }
}
