//! Files that a merge of the formats 0.1 to 0.3 wrote. Only the lists that our migration kept tell which snapshot
//! inserted each of their rows.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::rows::{CatalogRow, OldPartialFileRow};
use super::table_probe::TableProbe;
use super::{Batch, Connection};
use crate::spec::{DataFile, FileId, RowsBySnapshot, SnapshotId};
use crate::{Result, error};

const TABLE: &str = OldPartialFileRow::TABLE.name;

type Lists = BTreeMap<FileId, Arc<RowsBySnapshot>>;

/// The lists never change, so an attachment reads them once. That fails with `Damaged` if one cannot be parsed.
#[derive(Default)]
pub struct OldPartialFiles(OnceLock<Lists>);

impl OldPartialFiles {
    /// Asks along with other queries whether the lake has any lists, so that one without them pays no round trip.
    pub fn probe<'a>(&self, connection: &Connection<'_>, batch: &mut Batch<'a>, probe: &'a mut TableProbe) {
        if self.0.get().is_none() {
            probe.query(connection, batch, TABLE);
        }
    }

    /// Gives those of the files that have a list their `partial_max` and their `rows_by_snapshot`.
    pub fn complete(
        &self,
        connection: &mut Connection<'_>,
        probe: &TableProbe,
        files: &mut [Arc<DataFile>],
    ) -> Result<()> {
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

    /// The files with a list that has rows of this snapshot or a later one, in order.
    pub fn with_rows_since(&self, connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<FileId>> {
        let lists = self.lists(connection, &TableProbe::default())?;
        let recent = lists.iter().filter(|(_, list)| list.newest() >= snapshot);
        Ok(recent.map(|(id, _)| *id).collect())
    }

    fn lists(&self, connection: &mut Connection<'_>, probe: &TableProbe) -> Result<&Lists> {
        if let Some(lists) = self.0.get() {
            return Ok(lists);
        }
        let lists = if probe.exists(connection, TABLE)? {
            load(connection)?
        } else {
            Lists::new()
        };
        Ok(self.0.get_or_init(|| lists))
    }
}

fn load(connection: &mut Connection<'_>) -> Result<Lists> {
    let sql = format!(
        "SELECT data_file_id, partial_file_info FROM {}",
        connection.table(TABLE)
    );
    let lists = connection.rows(sql, Vec::new(), |row| {
        let id: FileId = row.get()?;
        let text: String = row.get()?;
        match RowsBySnapshot::parse(&text) {
            Some(list) => Ok((id, Arc::new(list))),
            None => Err(error!(
                Damaged,
                "Data file {id} has the list {text:?} in {TABLE}. Correct it there"
            )),
        }
    })?;
    Ok(lists.into_iter().collect())
}
