//! Hands data files from the transaction that wrote them to another, so that many processes can write one snapshot.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::staged_text::{Staged, decode, encode, layout};
use crate::catalog::file_paths;
use crate::engine::parallel;
use crate::spec::paths::file_name;
use crate::spec::{NewFile, Origin, Table, find_by_id};
use crate::transaction::Context;
use crate::{Result, bail, error};

/// The two ways in which a staged file can name the table that it was written for.
struct Identity {
    uuid: Json,
    /// For a table that the staging transaction created: each worker, and the one that adds the files, creates its own.
    name: Json,
}

/// Takes the files that this transaction has inserted out of it, and leaves them durably on disk. Returns each one's
/// path, and a text for [`add_staged_files`].
///
/// Fails if the transaction has done more to the table's rows than insert files under the data path.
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
    let has_only_plain_files =
        local.inlined.is_empty() && local.deletions.is_empty() && local.files.iter().all(is_plain);
    if !has_only_plain_files || !table.directory.starts_with(data_path) {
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

/// Inserts the rows of all of the files, or of none. A rollback leaves the files, so that the call can be repeated.
///
/// Fails for a file that is gone, is in the lake already, or was written for another table or other columns. The commit
/// requires that no rival has added one of them.
pub fn add_staged_files(context: Context<'_>, table: &Arc<Table>, staged: &[String]) -> Result<()> {
    context.require_home()?;
    let layout = layout(table);
    let mut files = Vec::new();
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
    context.check_statement()
}

fn identity(context: Context<'_>, table: &Table) -> Result<Identity> {
    let schema = context.schema_by_id(table.schema, None)?;
    let parts = schema.name.parts().iter().chain([&table.name]);
    let name = parts.map(|part| part.to_ascii_lowercase()).collect();
    Ok(Identity {
        uuid: json!(table.uuid),
        name,
    })
}

/// Of the files that the table has or has had, and that open transactions hold.
fn taken_file_names(context: Context<'_>, table: &Table) -> Result<HashSet<String>> {
    let open = context.lake().pending_paths();
    let paths = file_paths::of_table_or_scheduled(&mut context.access().connect()?, &table.uuid)?;
    Ok(paths
        .iter()
        .chain(&open)
        .map(|path| file_name(path).to_owned())
        .collect())
}
