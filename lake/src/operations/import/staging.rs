//! Hands data files from the transaction that wrote them to another, so that many processes can write one snapshot.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::catalog::file_paths;
use crate::engine::parallel;
use crate::spec::paths::file_name;
use crate::spec::*;
use crate::transaction::Context;
use crate::{Result, bail, error};

/// What a file relies on in its table.
fn layout(table: &Table) -> Json {
    let columns: Vec<_> = walk(&table.columns)
        .map(|column| {
            json!([
                column.id.0,
                column.name.to_ascii_lowercase(),
                column.ty.to_string(),
                column.nullable
            ])
        })
        .collect();
    let keys = table.partitioning.iter().flat_map(|partitioning| &partitioning.keys);
    json!([
        columns,
        keys.map(|key| json!([key.column.0, key.transform.to_string()]))
            .collect::<Vec<_>>()
    ])
}

/// The two ways in which a staged file can name the table that it was written for.
struct Identity {
    uuid: Json,
    /// For a table that the staging transaction created: each worker, and the one that adds the files, creates its own.
    name: Json,
}

fn encode_stats(stats: &ColumnStats) -> Json {
    let ColumnStats {
        size_bytes,
        value_count,
        null_count,
        min,
        max,
        contains_nan,
        extra,
        shredded,
    } = stats;
    let shredded: Vec<_> = shredded
        .iter()
        .map(|leaf| json!([leaf.path, leaf.shredded_type, encode_stats(&leaf.stats)]))
        .collect();
    json!([
        size_bytes,
        value_count,
        null_count,
        min,
        max,
        contains_nan,
        extra,
        shredded
    ])
}

fn decode_stats(json: Json) -> Option<ColumnStats> {
    let (size_bytes, value_count, null_count, min, max, contains_nan, extra, shredded): (_, _, _, _, _, _, _, Vec<_>) =
        serde_json::from_value(json).ok()?;
    let leaf = |(path, shredded_type, stats)| {
        Some(ShreddedStats {
            path,
            shredded_type,
            stats: decode_stats(stats)?,
        })
    };
    let shredded = shredded.into_iter().map(leaf).collect::<Option<_>>()?;
    Some(ColumnStats {
        size_bytes,
        value_count,
        null_count,
        min,
        max,
        contains_nan,
        extra,
        shredded,
    })
}

fn encode(table: &Table, owner: &Json, data_path: &str, new: &NewFile) -> String {
    let DataFile {
        stored,
        record_count,
        partition,
        ..
    } = &*new.file;
    let path = StoredPath::under(data_path, &stored.path.resolve(&table.directory));
    let stats: Vec<_> = new
        .stats
        .iter()
        .map(|(id, stats)| json!([id.0, encode_stats(stats)]))
        .collect();
    let values = partition.as_ref().map(|partition| &partition.values);
    json!([
        owner,
        layout(table),
        path.text,
        stored.size,
        stored.footer_size,
        stored.encryption_key,
        record_count,
        values,
        stats
    ])
    .to_string()
}

struct Staged {
    /// One side of an [`Identity`].
    owner: Json,
    layout: Json,
    new: NewFile,
}

fn decode(table: &Table, data_path: &str, text: &str) -> Option<Staged> {
    type Fields = (
        Json,
        Json,
        String,
        i64,
        Option<u32>,
        Option<Box<str>>,
        i64,
        Option<Vec<Option<String>>>,
        Vec<(i64, Json)>,
    );
    let (owner, layout, path, size, footer_size, encryption_key, record_count, values, stats): Fields =
        serde_json::from_str(text).ok()?;
    if path.split('/').any(|part| part == "..") {
        return None;
    }
    let path = StoredPath::under(&table.directory, &StoredPath::relative(path).resolve(data_path));
    let partition = table.partitioning.as_ref().zip(values);
    let file = DataFile {
        lifetime: Lifetime {
            begin: UNCOMMITTED,
            end: None,
        },
        stored: StoredFile {
            path,
            size,
            footer_size,
            encryption_key,
        },
        record_count,
        partition: partition.map(|(by, values)| {
            Arc::new(Partition {
                partitioning: by.id,
                values,
            })
        }),
        is_ours: true,
        ..DataFile::default()
    };
    let stats = stats
        .into_iter()
        .map(|(id, stats)| Some((ColumnId(id), decode_stats(stats)?)))
        .collect::<Option<_>>()?;
    let new = NewFile {
        file: Arc::new(file),
        origin: Origin::Insert,
        stats,
        deleted: Deletes::default(),
    };
    Some(Staged { owner, layout, new })
}

/// Takes the files that this transaction has inserted out of it, and leaves them on disk. Returns each one's path,
/// and a text for [`Self::add_staged_files`].
pub fn stage_files(context: Context<'_>, table: &Arc<Table>) -> Result<Vec<(String, String)>> {
    let Some(local) = context.changes_to(table.id) else {
        return Ok(Vec::new());
    };
    let partitioning = table.partitioning.as_ref().map(|partitioning| partitioning.id);
    let is_plain = |new: &Arc<NewFile>| {
        let has_present_layout = new
            .stats
            .iter()
            .all(|(id, _)| find_by_id(&table.columns, *id).is_some())
            && new.file.partition.as_ref().map(|partition| partition.partitioning) == partitioning;
        new.origin == Origin::Insert && new.file.mapping.is_none() && has_present_layout
    };
    let data_path = &context.lake().data_path;
    if !(local.inlined.is_empty()
        && local.deletions.is_empty()
        && local.files.iter().all(is_plain)
        && table.directory.starts_with(data_path))
    {
        bail!(
            InvalidInput,
            "Only plain inserts into files under the data path can be staged, and this transaction has done more to table \"{}\". \
             Set data_inlining_row_limit to 0, and make other changes where the files are added",
            table.name
        );
    }
    let identity = identity(context, table)?;
    let owner = if table.id.is_local() {
        &identity.name
    } else {
        &identity.uuid
    };
    let describe = |new: &Arc<NewFile>| {
        (
            new.file.stored.path.resolve(&table.directory),
            encode(table, owner, data_path, new),
        )
    };
    let staged: Vec<_> = local.files.iter().map(describe).collect();
    context.hand_over_files(table)?;
    Ok(staged)
}

/// Inserts the files' rows. A rollback leaves the files, so that the call can be repeated.
pub fn add_staged_files(context: Context<'_>, table: &Arc<Table>, staged: &[String]) -> Result<()> {
    context.require_home()?;
    let (layout, mut files) = (layout(table), Vec::new());
    let mut taken = taken_file_names(context, table)?;
    let identity = identity(context, table)?;
    for text in staged {
        let Staged {
            owner,
            layout: written_with,
            new,
        } = decode(table, &context.lake().data_path, text).ok_or_else(|| {
            error!(
                InvalidInput,
                "add_staged_files takes only texts from the column staged of stage_files"
            )
        })?;
        let path = new.file.stored.path.resolve(&table.directory);
        if owner != identity.uuid && owner != identity.name {
            bail!(
                InvalidInput,
                "File \"{path}\" was written for another table than \"{}\", or for one that it has replaced. Write it again",
                table.name
            );
        }
        if written_with != layout || new.file.stored.encryption_key.is_some() != context.lake().encrypted {
            bail!(
                InvalidInput,
                "File \"{path}\" was written for other columns or partitions than table \"{}\" has. Write it again",
                table.name
            );
        }
        if !taken.insert(file_name(&path).to_owned()) {
            bail!(
                InvalidInput,
                "File \"{path}\" is in the lake already. Add each staged file once"
            );
        }
        files.push((path, new));
    }
    parallel::map(&files, |(path, new)| match context.engine.file_size(path)? {
        Some(size) if size as i64 == new.file.stored.size => Ok(()),
        _ => bail!(Io, "The staged file \"{path}\" is gone or has changed. Write it again"),
    })?;
    for (path, new) in files {
        context.shield_files(&[path]);
        context.add_existing_file(table, new);
    }
    Ok(())
}

fn identity(context: Context<'_>, table: &Table) -> Result<Identity> {
    let schema = context.schema_by_id(table.schema, None)?;
    let name = json!([schema.name.to_ascii_lowercase(), table.name.to_ascii_lowercase()]);
    Ok(Identity {
        uuid: json!(table.uuid),
        name,
    })
}

/// Of the files that the table has or has had, and that open transactions hold.
fn taken_file_names(context: Context<'_>, table: &Table) -> Result<HashSet<String>> {
    let open = context.lake().pending_paths();
    let paths = file_paths::of_table_or_scheduled(&mut context.access().connect()?, table.id)?;
    Ok(paths
        .iter()
        .chain(&open)
        .map(|path| file_name(path).to_owned())
        .collect())
}
