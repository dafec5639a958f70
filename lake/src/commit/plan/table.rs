//! The definition of one table that is created or altered. `before` is absent for a new one.

use super::{Planner, SQL_DIALECT};
use crate::catalog::declarations::stored_tags;
use crate::catalog::inlined;
use crate::catalog::rows::{ColumnTagRow, PartitionColumnRow, PartitionInfoRow, SortExpressionRow, SortInfoRow};
use crate::catalog::writes::Ended;
use crate::spec::changes::Change;
use crate::spec::{COMMENT_TAG, Table, find_by_id, same_row_type};
use crate::transaction::Changes;

impl Planner<'_> {
    /// Plans all but the table's name.
    pub(super) fn plan_table(&mut self, before: Option<&Table>, table: &Table, changes: &Changes) {
        let id = self.ids.object(table.id);
        let columns_changed = self.plan_columns(before, table);
        if changes
            .tables
            .get(&table.id)
            .is_some_and(|local| !local.files.is_empty())
        {
            self.record_passing_columns(before, table);
        }
        self.forget_unsound_stats(before, table);
        self.plan_stats_of_added_columns(before, table, changes);
        let partitioning_changed = self.plan_partitioning(before, table);
        let sort_order_changed = self.plan_sort_order(before, table);
        let comments_changed = self.plan_column_comments(before, table);
        let old_tags = before.map(stored_tags).unwrap_or_default();
        let new_tags = stored_tags(table);
        self.plan_tags(id, &old_tags, &new_tags);

        let is_reshaped = partitioning_changed
            || before.is_none_or(|before| before.name != table.name || !same_row_type(&before.columns, &table.columns));
        if is_reshaped || columns_changed {
            self.versioned.insert(id);
        }
        // The official extension inserts by position into the newest inlined table, so one that exists must be succeeded.
        if is_reshaped && self.facts.inlining.contains(&table.id) && self.can_create_inlined_table(table) {
            self.create_inlined_table(table);
        }
        let is_altered = (before.is_some() && columns_changed)
            || partitioning_changed
            || sort_order_changed
            || comments_changed
            || old_tags != new_tags;
        if is_altered {
            self.log.push(Change::AlteredTable(id));
        }
    }

    fn can_create_inlined_table(&self, table: &Table) -> bool {
        self.facts.may_create_tables && inlined::can_inline(self.facts.dialect, self.facts.version, &table.columns)
    }

    /// Returns whether it changed.
    fn plan_partitioning(&mut self, before: Option<&Table>, table: &Table) -> bool {
        if before.and_then(|before| before.partitioning.as_ref()) == table.partitioning.as_ref() {
            return false;
        }
        let table_id = self.ids.object(table.id);
        if before.is_some() {
            self.ended.push(Ended::PartitioningOf(table_id));
        }
        if let Some(partitioning) = &table.partitioning {
            let partition_id = self.ids.object(partitioning.id);
            self.rows.partitionings.push(PartitionInfoRow {
                partition_id,
                table_id,
                begin_snapshot: self.snapshot,
                end_snapshot: None,
            });
            for (partition_key_index, key) in (0..).zip(&partitioning.keys) {
                self.rows.partition_keys.push(PartitionColumnRow {
                    partition_id,
                    table_id,
                    partition_key_index,
                    column_id: key.column,
                    transform: key.transform.to_string(),
                });
            }
        }
        true
    }

    /// Returns whether it changed.
    fn plan_sort_order(&mut self, before: Option<&Table>, table: &Table) -> bool {
        if before.map_or(&[][..], |before| &before.sort_keys) == table.sort_keys {
            return false;
        }
        let table_id = self.ids.object(table.id);
        if before.is_some() {
            self.ended.push(Ended::SortOrderOf(table_id));
        }
        if !table.sort_keys.is_empty() {
            let sort_id = self.ids.new_object();
            self.rows.sort_orders.push(SortInfoRow {
                sort_id,
                table_id,
                begin_snapshot: self.snapshot,
                end_snapshot: None,
            });
            for (sort_key_index, key) in (0..).zip(&table.sort_keys) {
                let direction = if key.descending { "DESC" } else { "ASC" };
                let null_order = if key.nulls_first { "NULLS_FIRST" } else { "NULLS_LAST" };
                self.rows.sort_keys.push(SortExpressionRow {
                    sort_id,
                    table_id,
                    sort_key_index,
                    expression: key.expression.clone(),
                    dialect: SQL_DIALECT.to_owned(),
                    sort_direction: Some(direction.to_owned()),
                    null_order: Some(null_order.to_owned()),
                });
            }
        }
        true
    }

    /// Returns whether the comment changed on any column that the table still has.
    fn plan_column_comments(&mut self, before: Option<&Table>, table: &Table) -> bool {
        let table_id = self.ids.object(table.id);
        let old_columns = before.map_or(&[][..], |before| &before.columns);
        for old in old_columns {
            // A comment that was cleared still has a row, and other writers have other keys.
            if find_by_id(&table.columns, old.id).is_none() {
                self.ended.push(Ended::ColumnTags {
                    table: table_id,
                    column: old.id,
                });
            }
        }
        let mut changed = false;
        for column in &table.columns {
            let old = old_columns.iter().find(|old| old.id == column.id);
            if old.and_then(|old| old.comment.as_ref()) == column.comment.as_ref() {
                continue;
            }
            self.ended.push(Ended::ColumnComment {
                table: table_id,
                column: column.id,
            });
            self.rows.column_tags.push(ColumnTagRow {
                table_id,
                column_id: column.id,
                begin_snapshot: self.snapshot,
                end_snapshot: None,
                key: COMMENT_TAG.to_owned(),
                value: column.comment.clone(),
            });
            changed = true;
        }
        changed
    }
}
