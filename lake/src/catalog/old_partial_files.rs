//! Files that a merge of the formats 0.1 to 0.3 wrote. Only the lists that our migration kept tell which snapshot
//! inserted each of their rows.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::rows::{CatalogRow, OldPartialFileRow};
use super::{Batch, Connection};
use crate::engine::Dialect;
use crate::spec::{DataFile, FileId, RowsBySnapshot, SnapshotId};
use crate::{Result, error};

type Lists = HashMap<FileId, Arc<RowsBySnapshot>>;

/// The lists never change, so an attachment reads them once.
#[derive(Default)]
pub struct OldPartialFiles(OnceLock<Lists>);

/// Asks whether the lake has any lists along with other queries, so that one without them pays no round trip.
#[derive(Default)]
pub struct Probe(Option<Vec<()>>);

impl OldPartialFiles {
    pub fn probe<'a>(&self, connection: &Connection<'_>, batch: &mut Batch<'a>, probe: &'a mut Probe) {
        if self.0.get().is_none() && connection.dialect() != Dialect::DuckDb {
            let (sql, parameters) = connection.exists_query(OldPartialFileRow::TABLE.name);
            batch.collect(sql, parameters, probe.0.insert(Vec::new()), |_| Ok(()));
        }
    }

    /// Gives those of the files that have a list their `partial_max` and their `rows_by_snapshot`.
    pub fn complete(&self, connection: &mut Connection<'_>, probe: &Probe, files: &mut [Arc<DataFile>]) -> Result<()> {
        let lists = self.lists(connection, probe)?;
        if lists.is_empty() {
            return Ok(());
        }
        for file in files {
            if let Some(list) = lists.get(&file.id) {
                let file = Arc::make_mut(file);
                file.partial_max = Some(list.newest());
                file.rows_by_snapshot = Some(list.clone());
            }
        }
        Ok(())
    }

    /// The files with a list that has rows of this snapshot or a later one.
    pub fn reaching(&self, connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<FileId>> {
        let lists = self.lists(connection, &Probe::default())?;
        Ok(lists
            .iter()
            .filter(|(_, list)| list.newest() >= snapshot)
            .map(|(id, _)| *id)
            .collect())
    }

    fn lists(&self, connection: &mut Connection<'_>, probe: &Probe) -> Result<&Lists> {
        if let Some(lists) = self.0.get() {
            return Ok(lists);
        }
        let exists = match &probe.0 {
            Some(found) => !found.is_empty(),
            None => connection.has_table(OldPartialFileRow::TABLE.name)?,
        };
        let lists = if exists { load(connection)? } else { Lists::new() };
        Ok(self.0.get_or_init(|| lists))
    }
}

fn load(connection: &mut Connection<'_>) -> Result<Lists> {
    let name = OldPartialFileRow::TABLE.name;
    let sql = format!("SELECT data_file_id, partial_file_info FROM {}", connection.table(name));
    let lists = connection.rows(sql, Vec::new(), |row| {
        let id: FileId = row.get()?;
        let text: String = row.get()?;
        let list = RowsBySnapshot::parse(&text).ok_or_else(|| {
            error!(
                Damaged,
                "Data file {id} has the list {text:?} in {name}. Correct it there"
            )
        })?;
        Ok((id, Arc::new(list)))
    })?;
    Ok(lists.into_iter().collect())
}
