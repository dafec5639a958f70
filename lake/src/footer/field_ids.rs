//! What the field ids of a file say about the columns that it was written for.

use parquet::schema::types::Type as Node;

use super::{File, Request};
use crate::spec::{ColumnId, find_by_id};
use crate::{Result, bail};

/// Files are matched by name, so the values of a dropped column would come back as those of its namesake.
///
/// An id that the table has never had is from some other table, and means nothing here.
pub fn require_none_dropped(request: &Request, file: &File) -> Result<()> {
    let is_dropped =
        |id: ColumnId| id.0 > 0 && id < request.next_column_id && find_by_id(request.columns, id).is_none();
    let mut nodes: Vec<&Node> = children(file.metadata.file_metadata().schema()).collect();
    while let Some(node) = nodes.pop() {
        let info = node.get_basic_info();
        if info.has_id() && is_dropped(ColumnId(info.id().into())) {
            bail!(
                InvalidInput,
                "Column \"{}\" of file \"{}\" has the field ID {}, that of a column which was dropped from table \"{}\". Copy \
                 the rows with INSERT",
                node.name(),
                file.path,
                info.id(),
                request.table_name
            );
        }
        nodes.extend(children(node));
    }
    Ok(())
}

fn children(node: &Node) -> impl Iterator<Item = &Node> {
    let fields = if node.is_group() { node.get_fields() } else { &[] };
    fields.iter().map(|field| &**field)
}
