//! Registers existing Parquet files as rows of a table.

use std::collections::HashSet;
use std::sync::Arc;

use super::added_files::files_in_table;
use crate::catalog::mappings;
use crate::engine::parallel;
use crate::footer::{self, Inspected, Request};
use crate::operations::load::{refuse_delta_files, refuse_delta_folder};
use crate::spec::*;
use crate::state::home::working_directory;
use crate::transaction::Context;
use crate::{Result, bail, error};

/// How closely the files given to [`add_files`] must match their table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Registration {
    /// A column that a file lacks is no error, and has its default there.
    pub allow_missing: bool,
    /// A column that the table lacks is no error, and is not read.
    pub ignore_extra_columns: bool,
    /// Whether `key=value` folders give columns their values. `None` decides by the path.
    pub hive_partitioning: Option<bool>,
}

struct Candidate {
    path: String,
    canonical_path: String,
    /// It is not merely among the matches of a glob.
    is_named: bool,
}

/// Most footers fit, so that one read is enough.
const TAIL_BYTES: u64 = 32 * 1024;

/// Adds all files that the patterns match and the table does not have yet, or none. They stay where they are, also
/// after a rollback.
///
/// Fails if a pattern matches nothing or names a file that the table has, if a file does not suit the table, and in an
/// encrypted lake. The commit requires that no rival has added one of them.
pub fn add_files(context: Context<'_>, table: &Arc<Table>, patterns: &[String], options: Registration) -> Result<()> {
    context.require_home()?;
    if context.lake().encrypted {
        bail!(
            InvalidInput,
            "Plain files cannot be added to an encrypted lake. Use INSERT INTO ... FROM read_parquet(...)"
        );
    }
    let candidates = new_files(context, table, patterns)?;
    let working_directory = working_directory();
    let absolute = |file: &Candidate| paths::absolute(&file.path, &working_directory);
    context.shield_files(&Vec::from_iter(candidates.iter().map(absolute)));
    let engine = context.engine;
    let request = Request {
        table_name: &table.name,
        columns: &table.columns,
        next_column_id: table.next_column_id,
        partition_keys: table
            .partitioning
            .as_ref()
            .map_or(&[], |partitioning| &partitioning.keys),
        allow_missing: options.allow_missing,
        ignore_extra_columns: options.ignore_extra_columns,
        hive_partitioning: options.hive_partitioning,
        needs_folders: true,
        // Every DuckDB with that type does, and no other sign tells them from 1.5.5.
        reads_nanoseconds: engine.has_type(Type::TimestampTzNs),
        cast: &|text, column| engine.cast(text, column),
    };
    let data_path = engine.canonical_path(&context.lake().data_path)?;
    let data_path = format!("{}/", data_path.trim_end_matches('/'));
    let inspected = parallel::map(&candidates, |file| {
        // There the folders are the lake's layout, which other tools go by.
        let needs_folders = file.canonical_path.starts_with(&data_path);
        inspect(
            context,
            table,
            &Request {
                needs_folders,
                ..request
            },
            &file.path,
        )
    })?;

    let mut mappings = known_mappings(context, table)?;
    for (stored, found) in inspected {
        if found.record_count == 0 {
            continue;
        }
        let partition = table.partitioning.as_ref().zip(found.partition_values);
        let file = DataFile {
            mapping: Some(find_or_add_mapping(context, &mut mappings, found.mapping)),
            ..super::existing_file(stored, found.record_count, partition)
        };
        context.add_existing_file(table, super::inserted(file, found.stats));
    }
    context.check_statement()
}

/// Those of the table's committed files, and of those that the transaction has added.
fn known_mappings(context: Context<'_>, table: &Table) -> Result<Vec<Arc<Mapping>>> {
    let mut mappings = Vec::new();
    if !table.id.is_local() {
        mappings = mappings::load(&mut context.access().connect()?, table.id)?;
    }
    let local = context.changes_to(table.id);
    let own_files = local.iter().flat_map(|local| &local.files);
    for mapping in own_files.filter_map(|new| new.file.mapping.as_ref()) {
        if !mappings.iter().any(|known| known.id == mapping.id) {
            mappings.push(mapping.clone());
        }
    }
    Ok(mappings)
}

fn find_or_add_mapping(context: Context<'_>, known: &mut Vec<Arc<Mapping>>, fields: Vec<NameMapping>) -> Arc<Mapping> {
    if let Some(equal) = known.iter().find(|mapping| mapping.fields == fields) {
        return equal.clone();
    }
    let id = context.new_id();
    let mapping = Arc::new(Mapping { id, fields });
    known.push(mapping.clone());
    mapping
}

/// A glob passes over the files that the table has. To name such a file is an error.
fn new_files(context: Context<'_>, table: &Arc<Table>, patterns: &[String]) -> Result<Vec<Candidate>> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for pattern in patterns {
        let matches = context.engine.glob(pattern)?;
        if matches.is_empty() {
            refuse_delta_folder(context.engine, pattern)?;
            bail!(Io, "No files found that match the pattern \"{pattern}\"");
        }
        refuse_delta_files(context.engine, &matches)?;
        let is_named = !pattern.contains(['*', '?', '[']);
        for path in matches {
            let canonical_path = context.engine.canonical_path(&path)?;
            if seen.insert(canonical_path.clone()) {
                files.push(Candidate {
                    path,
                    canonical_path,
                    is_named,
                });
            }
        }
    }
    let canonical_paths: Vec<_> = files.iter().map(|file| file.canonical_path.clone()).collect();
    let present = files_in_table(context, table, &canonical_paths)?;
    let mut new = Vec::new();
    for (index, file) in files.into_iter().enumerate() {
        if !present.contains(&index) {
            new.push(file);
        } else if file.is_named {
            bail!(
                InvalidInput,
                "Table \"{}\" already has the rows of file \"{}\". Leave it out, or use a glob, which skips such files",
                table.name,
                file.path
            );
        }
    }
    Ok(new)
}

fn inspect(context: Context<'_>, table: &Table, request: &Request<'_>, path: &str) -> Result<(StoredFile, Inspected)> {
    context.access().check_interrupt()?;
    let size = context
        .engine
        .file_size(path)?
        .ok_or_else(|| error!(Io, "File \"{path}\" does not exist"))?;
    let mut tail = context
        .engine
        .read_range(path, size, size.saturating_sub(TAIL_BYTES), size.min(TAIL_BYTES))?;
    let footer_size = footer::footer_length(path, size, &tail[tail.len().saturating_sub(8)..])?;
    if footer_size + 8 > tail.len() as u64 {
        tail = context
            .engine
            .read_range(path, size, size - footer_size - 8, footer_size + 8)?;
    }
    let footer = &tail[tail.len() - 8 - footer_size as usize..tail.len() - 8];
    let inspected = footer::inspect(request, path, size, footer)?;
    let given = path;
    let path = context.lake().home.path_to_store(&table.directory, given);
    let as_read = path.with_folders(&table.directory_as_typed);
    let mut keys = inspected
        .mapping
        .iter()
        .filter(|field| field.is_partition)
        .map(|field| &field.source_name);
    if let Some(key) = keys.find(|key| footer::hive_value(given, key) != footer::hive_value(&as_read, key)) {
        bail!(
            InvalidInput,
            "File \"{given}\" would be read as \"{as_read}\", whose folders do not give \"{key}\" the same value. Move it, \
             or pass hive_partitioning => false"
        );
    }
    Ok((
        StoredFile {
            path,
            size: size as i64,
            footer_size: footer_size.try_into().ok(),
            row_group_count: inspected.row_group_count.try_into().ok(),
            encryption_key: None,
        },
        inspected,
    ))
}
