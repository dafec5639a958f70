//! The rows that a commit inserts.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::inlined::{self, InlinedDeleteRow, StoredRow};
use crate::catalog::rows::*;
use crate::catalog::{Batch, Connection};
use crate::spec::{Column, ObjectId};

/// The new rows of each catalog table.
#[derive(Debug, Default, PartialEq)]
pub struct NewRows {
    pub schemas: Vec<SchemaRow>,
    pub tables: Vec<TableRow>,
    pub views: Vec<ViewRow>,
    pub columns: Vec<ColumnRow>,
    pub tags: Vec<TagRow>,
    pub column_tags: Vec<ColumnTagRow>,
    pub view_column_tags: Vec<ViewColumnTagRow>,
    pub partitionings: Vec<PartitionInfoRow>,
    pub partition_keys: Vec<PartitionColumnRow>,
    pub sort_orders: Vec<SortInfoRow>,
    pub sort_keys: Vec<SortExpressionRow>,
    pub macros: Vec<MacroRow>,
    pub macro_overloads: Vec<MacroImplRow>,
    pub macro_parameters: Vec<MacroParameterRow>,
    pub inlined_tables: Vec<InlinedDataTableRow>,
    pub schema_versions: Vec<SchemaVersionRow>,
    pub table_stats: Vec<TableStatsRow>,
    pub table_column_stats: Vec<TableColumnStatsRow>,
    pub mappings: Vec<ColumnMappingRow>,
    pub mapped_fields: Vec<NameMappingRow>,
    pub data_files: Vec<DataFileRow>,
    pub partition_values: Vec<FilePartitionValueRow>,
    pub file_column_stats: Vec<FileColumnStatsRow>,
    pub file_variant_stats: Vec<FileVariantStatsRow>,
    pub delete_files: Vec<DeleteFileRow>,
    pub scheduled_files: Vec<ScheduledFileRow>,
    /// By the lake's table.
    pub inlined_deletes: BTreeMap<ObjectId, Vec<InlinedDeleteRow>>,
    pub inlined: Vec<InlinedInsert>,
}

/// Rows of a lake's table that go to the catalog instead of a file.
#[derive(Debug, PartialEq)]
pub struct InlinedInsert {
    /// The inlined table, which exists or is created by the same commit.
    pub table_name: String,
    pub columns: Arc<Vec<Column>>,
    /// Their cells are not yet in the database's form.
    pub rows: Vec<StoredRow>,
}

impl NewRows {
    pub(super) fn queue(self, connection: &Connection<'_>, batch: &mut Batch<'_>) {
        // Named one by one, so that the compiler reports a field that is not written.
        let Self {
            schemas,
            tables,
            views,
            columns,
            tags,
            column_tags,
            view_column_tags,
            partitionings,
            partition_keys,
            sort_orders,
            sort_keys,
            macros,
            macro_overloads,
            macro_parameters,
            inlined_tables,
            schema_versions,
            table_stats,
            table_column_stats,
            mappings,
            mapped_fields,
            data_files,
            partition_values,
            file_column_stats,
            file_variant_stats,
            delete_files,
            scheduled_files,
            inlined_deletes,
            inlined,
        } = self;
        batch.insert_rows(connection, schemas);
        batch.insert_rows(connection, tables);
        batch.insert_rows(connection, views);
        batch.insert_rows(connection, columns);
        batch.insert_rows(connection, tags);
        batch.insert_rows(connection, column_tags);
        batch.insert_rows(connection, view_column_tags);
        batch.insert_rows(connection, partitionings);
        batch.insert_rows(connection, partition_keys);
        batch.insert_rows(connection, sort_orders);
        batch.insert_rows(connection, sort_keys);
        batch.insert_rows(connection, macros);
        batch.insert_rows(connection, macro_overloads);
        batch.insert_rows(connection, macro_parameters);
        batch.insert_rows(connection, inlined_tables);
        batch.insert_rows(connection, schema_versions);
        batch.insert_rows(connection, table_stats);
        batch.insert_rows(connection, table_column_stats);
        batch.insert_rows(connection, mappings);
        batch.insert_rows(connection, mapped_fields);
        batch.insert_rows(connection, data_files);
        batch.insert_rows(connection, partition_values);
        batch.insert_rows(connection, file_column_stats);
        batch.insert_rows(connection, file_variant_stats);
        batch.insert_rows(connection, delete_files);
        batch.insert_rows(connection, scheduled_files);
        for (table, rows) in inlined_deletes {
            inlined::insert_deletes(batch, table, rows);
        }
        for new in inlined {
            inlined::insert_rows(connection, batch, &new.table_name, &new.columns, new.rows);
        }
    }
}
