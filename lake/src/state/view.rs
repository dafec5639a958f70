//! The committed state that one transaction reads.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Access, DefinitionCache, Definitions, Lake, Start, TableCache, TableData, Timeline};
use crate::Result;
use crate::catalog::{self, snapshots};
use crate::engine::Engine;
use crate::prune::Predicate;
use crate::spec::options::Options;
use crate::spec::{ObjectId, Snapshot, SnapshotId, Table};

/// A snapshot, fixed by the first use, and what has been read of it.
pub(crate) struct View {
    pub lake: Arc<Lake>,
    start: OnceLock<Start>,
    /// Those of the start. DuckDB joins its listings by the identity of each table, which must outlast the cache's.
    definitions: OnceLock<Arc<Definitions>>,
    /// For time travel to snapshots after the start.
    later_definitions: DefinitionCache,
    options: Mutex<Option<Arc<Options>>>,
    /// Maintenance changes which files hold a snapshot's rows, and deletions name files, so the first view is kept.
    tables: Mutex<HashMap<(ObjectId, SnapshotId), Arc<TableData>>>,
}

impl View {
    pub fn new(lake: Arc<Lake>, start: Option<Start>) -> Self {
        Self {
            lake,
            start: start.map(OnceLock::from).unwrap_or_default(),
            definitions: OnceLock::new(),
            later_definitions: DefinitionCache::default(),
            options: Mutex::default(),
            tables: Mutex::default(),
        }
    }

    pub fn with<'a>(&'a self, engine: &'a dyn Engine) -> Reader<'a> {
        Reader { view: self, engine }
    }

    /// For a transaction that has set one.
    pub fn replace_options(&self, options: Options) {
        *self.options.lock() = Some(Arc::new(options));
    }
}

/// A transaction's committed state, and the engine connection that is reading it.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    view: &'a View,
    pub(crate) engine: &'a dyn Engine,
}

impl<'a> Reader<'a> {
    pub(crate) fn lake(self) -> &'a Lake {
        &self.view.lake
    }

    pub(crate) fn access(self) -> Access<'a> {
        Access {
            lake: self.lake(),
            engine: self.engine,
        }
    }

    /// The snapshot that the transaction reads.
    pub(crate) fn start(self) -> Result<Snapshot> {
        Ok(self.beginning()?.snapshot)
    }

    pub(crate) fn timeline(self) -> Result<&'a Timeline> {
        Ok(&self.beginning()?.timeline)
    }

    pub(crate) fn beginning(self) -> Result<&'a Start> {
        if let Some(start) = self.view.start.get() {
            return Ok(start);
        }
        let (start, options) = self.access().probe()?;
        self.view.options.lock().get_or_insert(options);
        Ok(self.view.start.get_or_init(|| start))
    }

    pub(crate) fn options(self) -> Result<Arc<Options>> {
        self.start()?;
        if let Some(options) = &*self.view.options.lock() {
            return Ok(options.clone());
        }
        let options = Arc::new(catalog::options::load(&mut self.access().connect()?)?);
        Ok(self.view.options.lock().get_or_insert(options).clone())
    }

    /// The table's data at the start, if a statement has read all of its list of files.
    pub(crate) fn view_of(self, table: &Table) -> Result<Option<Arc<TableData>>> {
        let start = self.start()?.id;
        Ok(self.view.tables.lock().get(&(table.id, start)).cloned())
    }

    /// With a predicate, the result may lack files that cannot satisfy it.
    pub(crate) fn table_data(
        self,
        table: &Table,
        snapshot: Snapshot,
        predicate: Option<&Predicate>,
    ) -> Result<Arc<TableData>> {
        if table.id.is_local() {
            return Ok(Arc::default());
        }
        let key = (table.id, snapshot.id);
        if let Some(view) = self.view.tables.lock().get(&key) {
            return Ok(view.clone());
        }
        let data = if self.lake().fixed_snapshot.is_none() && snapshot == self.start()? {
            self.timeline()?.tables.get(self.access(), table, snapshot, predicate)?
        } else {
            Arc::new(TableCache::read(self.access(), table, snapshot, predicate)?)
        };
        Ok(if data.is_narrowed {
            data
        } else {
            self.view.tables.lock().entry(key).or_insert(data).clone()
        })
    }

    /// The committed definitions at a snapshot, or at the start, with that snapshot.
    pub(crate) fn definitions(self, at: Option<Snapshot>) -> Result<(Arc<Definitions>, Snapshot)> {
        let snapshot = at.map_or_else(|| self.start(), Ok)?;
        let start = self.start()?;
        if snapshot.id == start.id && snapshot != start {
            return Err(snapshots::lost(start.id));
        }
        // The timeline has not seen a later snapshot, and so would not notice its loss.
        let is_later = snapshot.id > start.id || snapshot.time > start.time;
        let cache = if is_later {
            &self.view.later_definitions
        } else {
            &self.timeline()?.definitions
        };
        if at.is_some() {
            return Ok((cache.get(self.access(), &snapshot)?, snapshot));
        }
        let own = &self.view.definitions;
        let definitions = own
            .get()
            .cloned()
            .map_or_else(|| cache.get(self.access(), &snapshot), Ok)?;
        Ok((own.get_or_init(|| definitions).clone(), snapshot))
    }
}
