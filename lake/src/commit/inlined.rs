//! Writes inlined rows and deletions, and removes those that a flush has moved.

use std::collections::BTreeMap;

use super::attempt::{Attempt, real_row_id};
use crate::catalog::{Batch, Connection, among, id_list, inlined};
use crate::error::conflict;
use crate::scan::Part;
use crate::spec::Value::Null;
use crate::spec::changes::Change;
use crate::spec::*;
use crate::transaction::{Changes, Context, Edit, TableChanges};
use crate::{Result, values};

impl Attempt {
    pub(super) fn create_inlined_table(&mut self, connection: &Connection<'_>, table: &Table) -> String {
        let (id, version) = (self.object_id(table.id), self.next_schema_version());
        let name = inlined::data_table_name(id, version);
        inlined::create_data_table(connection, &mut self.batch, &name, &table.columns);
        self.batch
            .insert("ducklake_inlined_data_tables", values![id, &name, version]);
        if self.versioned.last() != Some(&id) && !self.versioned.contains(&id) {
            self.versioned.push(id);
        }
        self.inlined_tables.insert(id, name.clone());
        name
    }

    fn inlined_table(&mut self, connection: &mut Connection<'_>, table: &Table) -> Result<String> {
        let id = self.object_id(table.id);
        if let Some(created) = self.inlined_tables.get(&id) {
            return Ok(created.clone());
        }
        // It is known by now, unless a rival has changed the table.
        let mut batch = Batch::default();
        inlined::query_types(connection, &mut batch, table);
        connection.run(batch)?;
        // Rows must go to the newest table, and some writers add one without a new schema version.
        let known = table
            .storage
            .inlined_tables
            .lock()
            .last()
            .map(|newest| newest.schema_version);
        let is_overtaken = self
            .stats
            .get(&id)
            .is_some_and(|stats| stats.newest_inlined_version > known);
        Ok(match table.storage.open_inlined_table(&table.columns)? {
            Some(newest) if !is_overtaken => newest,
            _ => self.create_inlined_table(connection, table),
        })
    }

    /// The official extension inserts by position into the newest inlined table. A role that changes the columns and
    /// cannot create a successor therefore leaves the table without any.
    pub(super) fn give_up_inlined_tables(
        &mut self,
        context: Context<'_>,
        connection: &mut Connection<'_>,
        changes: &Changes,
    ) -> Result<()> {
        if context.lake().may_create_tables() {
            return Ok(());
        }
        for Edit { before, after } in changes.relations.0.values() {
            let (Some(Relation::Table(before)), Some(Relation::Table(table))) = (before, after) else {
                continue;
            };
            if same_row_type(&before.columns, &table.columns) {
                continue;
            }
            let flushed = changes
                .tables
                .get(&table.id)
                .and_then(|local| local.flushed.as_deref())
                .unwrap_or_default();
            for name in inlined::registered(connection, table.id)? {
                let moved_through = if flushed.contains(&name) {
                    context.start()?.id
                } else {
                    SnapshotId(-1)
                };
                if inlined::has_row(connection, &name, "begin_snapshot > $1", moved_through)? {
                    let mine = format!(
                        "change the columns of table \"{}\" without the right to create tables",
                        table.name
                    );
                    return Err(conflict(
                        mine,
                        "inlined rows into it, which flush_inlined_data can move",
                    ));
                }
            }
            self.remove("inlined_data_tables", &format!("table_id = {}", table.id));
        }
        Ok(())
    }

    /// `start` is the snapshot that the transaction read.
    pub(super) fn write_inlined(
        &mut self,
        connection: &mut Connection<'_>,
        changes: &TableChanges,
        first_row_id: i64,
        start: SnapshotId,
    ) -> Result<()> {
        let table = self.object_id(changes.table.id);
        self.write_inlined_deletions(connection, table, changes);
        for name in changes.flushed.iter().flatten() {
            self.batch.execute(
                format!("DELETE FROM {} WHERE begin_snapshot <= $1", connection.table(name)),
                values![start],
            );
        }
        let folded: Vec<_> = changes
            .deletions
            .iter()
            .filter(|(_, deletion)| deletion.folds)
            .map(|(key, _)| key)
            .collect();
        if !folded.is_empty() {
            let name = connection.table(&inlined::delete_table_name(table));
            self.batch.execute(
                format!(
                    "DELETE FROM {name} WHERE file_id IN ({}) AND begin_snapshot <= $1",
                    id_list(folded)
                ),
                values![start],
            );
        }
        self.log
            .extend(changes.moves_inlined().then_some(Change::Flushed(table)));
        if changes.inlined.is_empty() {
            return Ok(());
        }

        let name = self.inlined_table(connection, &changes.table)?;
        for rows in changes.inlined.iter().map(|new| &new.run.rows) {
            let deleted = changes
                .deletions
                .get(&rows.key)
                .map_or(&[][..], |deletion| &deletion.positions);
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
        let mut row_ids: BTreeMap<&str, Vec<(i64, SnapshotId)>> = BTreeMap::new();
        let mut positions = Vec::new();
        for deletion in changes.deletions.values().filter(|deletion| deletion.is_inlined()) {
            match &deletion.part {
                Part::Inlined(run) if run.rows.is_committed() => {
                    let row = |index: &i64| (run.rows.row_ids[*index as usize], run.rows.inserted_at[*index as usize]);
                    row_ids
                        .entry(&run.rows.table_name)
                        .or_default()
                        .extend(deletion.positions.iter().map(row));
                }
                Part::Inlined(_) => {}
                file => positions.extend(
                    deletion
                        .positions
                        .iter()
                        .map(|position| values![file.key(), *position, self.snapshot.id]),
                ),
            }
        }
        // Rivals take the other entry for deletions, next to a flush, for those that it only moved.
        let is_beside_flush = changes.moves_inlined() && changes.deletes_rows();
        if is_beside_flush || !(row_ids.is_empty() && positions.is_empty()) {
            self.log.push(Change::InlinedDelete(table));
        }
        // A writer that sets `next_row_id` back can leave two rows with one id, so the snapshot is part of a row's name.
        for (name, rows) in row_ids {
            let (condition, parameters) = match rows[..] {
                [(id, begin)] => (
                    "row_id = $2 AND begin_snapshot = $3".to_owned(),
                    values![self.snapshot.id, id, begin],
                ),
                _ => {
                    let ids = among("row_id", rows.iter().map(|(id, _)| *id));
                    let pairs = id_list(rows.iter().map(|(id, begin)| format!("'{id} {begin}'")));
                    (
                        format!("{ids} AND row_id || ' ' || begin_snapshot IN ({pairs})"),
                        values![self.snapshot.id],
                    )
                }
            };
            let name = connection.table(name);
            let sql = format!("UPDATE {name} SET end_snapshot = $1 WHERE {condition} AND end_snapshot IS NULL");
            self.batch.execute(sql, parameters);
        }
        if !positions.is_empty()
            && !changes
                .table
                .storage
                .has_inlined_deletes
                .load(std::sync::atomic::Ordering::Relaxed)
        {
            inlined::create_delete_table(connection, &mut self.batch, table);
        }
        positions
            .into_iter()
            .for_each(|row| self.batch.insert(&inlined::delete_table_name(table), row));
    }
}
