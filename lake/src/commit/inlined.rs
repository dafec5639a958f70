//! Writes inlined rows and deletions, and removes those that a flush has moved.

use std::collections::BTreeMap;

use super::attempt::{Attempt, real_row_id};
use crate::catalog::{Connection, id_list, inlined};
use crate::database::Value::Null;
use crate::format::changes::Change;
use crate::model::*;
use crate::scan::Part;
use crate::transaction::TableChanges;
use crate::{Result, values};

impl Attempt {
    pub(super) fn create_inlined_table(&mut self, connection: &Connection<'_>, table: &Table) -> String {
        let (id, version) = (self.object_id(table.id), self.next_schema_version());
        let name = inlined::data_table_name(id, version);
        inlined::create_data_table(connection, &mut self.batch, &name, &table.columns);
        self.batch.insert("ducklake_inlined_data_tables", values![id, &name, version]);
        if self.versioned.last() != Some(&id) && !self.versioned.contains(&id) {
            self.versioned.push(id);
        }
        self.inlined_tables.insert(id, name.clone());
        name
    }

    fn inlined_table(&mut self, connection: &Connection<'_>, table: &Table) -> Result<String> {
        let id = self.object_id(table.id);
        if let Some(created) = self.inlined_tables.get(&id) {
            return Ok(created.clone());
        }
        Ok(match table.storage.open_inlined_table(&table.columns)? {
            Some(newest) => newest,
            None => self.create_inlined_table(connection, table),
        })
    }

    /// `start` is the snapshot that the transaction read.
    pub(super) fn write_inlined(
        &mut self,
        connection: &Connection<'_>,
        changes: &TableChanges,
        first_row_id: i64,
        start: SnapshotId,
    ) -> Result<()> {
        let table = self.object_id(changes.table.id);
        self.write_inlined_deletions(connection, table, changes);
        for name in changes.flushed.iter().flatten() {
            self.batch
                .execute(format!("DELETE FROM {} WHERE begin_snapshot <= $1", connection.table(name)), values![start]);
        }
        let folded: Vec<_> =
            changes.deletions.iter().filter(|(_, deletion)| deletion.folds).map(|(key, _)| key).collect();
        if !folded.is_empty() {
            let name = connection.table(&inlined::delete_table_name(table));
            self.batch.execute(
                format!("DELETE FROM {name} WHERE file_id IN ({}) AND begin_snapshot <= $1", id_list(folded)),
                values![start],
            );
        }
        self.log.extend(changes.moves_inlined().then_some(Change::Flushed(table)));
        if changes.inlined.is_empty() {
            return Ok(());
        }

        let name = self.inlined_table(connection, &changes.table)?;
        for rows in changes.inlined.iter().map(|new| &new.run.rows) {
            let deleted = changes.deletions.get(&rows.key).map_or(&[][..], |deletion| &deletion.positions);
            for index in (0..rows.len()).filter(|index| deleted.binary_search(&(*index as i64)).is_err()) {
                let mut row = values![real_row_id(rows.row_ids[index], first_row_id), self.snapshot.id, Null];
                row.extend(
                    rows.columns
                        .iter()
                        .zip(rows.row(index))
                        .map(|(column, cell)| inlined::encode(connection.dialect(), column, cell)),
                );
                self.batch.insert(&name, row);
            }
        }
        self.log.push(Change::InlinedInsert(table));
        Ok(())
    }

    fn write_inlined_deletions(&mut self, connection: &Connection<'_>, table: ObjectId, changes: &TableChanges) {
        let mut row_ids: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
        let mut positions = Vec::new();
        for deletion in changes.deletions.values().filter(|deletion| deletion.is_inlined()) {
            match &deletion.part {
                Part::Inlined(run) if run.rows.is_committed() => {
                    row_ids
                        .entry(&run.rows.table_name)
                        .or_default()
                        .extend(deletion.positions.iter().map(|index| run.rows.row_ids[*index as usize]));
                }
                Part::Inlined(_) => {}
                file => positions
                    .extend(deletion.positions.iter().map(|position| values![file.key(), *position, self.snapshot.id])),
            }
        }
        // Rivals take the other entry for deletions, next to a flush, for those that it only moved.
        let is_beside_flush = changes.moves_inlined() && changes.deletes_rows();
        if is_beside_flush || !(row_ids.is_empty() && positions.is_empty()) {
            self.log.push(Change::InlinedDelete(table));
        }
        for (name, ids) in row_ids {
            let (ids, parameters) = match ids[..] {
                [only] => ("$2".to_owned(), values![self.snapshot.id, only]),
                _ => (id_list(ids), values![self.snapshot.id]),
            };
            let sql = format!(
                "UPDATE {} SET end_snapshot = $1 WHERE row_id IN ({ids}) AND end_snapshot IS NULL AND begin_snapshot < $1",
                connection.table(name)
            );
            self.batch.execute(sql, parameters);
        }
        if !positions.is_empty()
            && !changes.table.storage.has_inlined_deletes.load(std::sync::atomic::Ordering::Relaxed)
        {
            inlined::create_delete_table(connection, &mut self.batch, table);
        }
        positions.into_iter().for_each(|row| self.batch.insert(&inlined::delete_table_name(table), row));
    }
}
