//! The bounds that a table's file has in its footer, where that calls them exact.

use super::{File, file_stats};
use crate::Result;
use crate::spec::{Column, ColumnStats, Mapping};

/// A column's statistics from a footer. `None` unless the file stores the column at its top level and in its type, with
/// exact bounds in every row group. Fails as [`inspect`](super::inspect) does for an unusable file.
pub(crate) fn exact_stats(
    path: &str,
    file_size: u64,
    footer: &[u8],
    column: &Column,
    mapping: Option<&Mapping>,
) -> Result<Option<ColumnStats>> {
    let file = File::decode(path, file_size, footer)?;
    let Some(field) = position(&file, column, mapping).and_then(|position| file.fields.get(position)) else {
        return Ok(None);
    };
    let is_same_type = field
        .ty
        .is_some_and(|ty| ty == column.ty || (ty.is_integer() && column.ty.is_integer()));
    let chunks = file
        .metadata
        .row_groups()
        .iter()
        .filter_map(|group| group.columns().get(field.leaves.start));
    let mut bounded = chunks
        .filter_map(|chunk| chunk.statistics())
        .filter(|stats| stats.min_bytes_opt().is_some());
    let is_exact = bounded.all(|stats| stats.min_is_exact() && stats.max_is_exact());
    Ok((is_same_type && is_exact).then(|| file_stats::of_field(&file, field, column.ty)))
}

fn position(file: &File, column: &Column, mapping: Option<&Mapping>) -> Option<usize> {
    let Some(mapping) = mapping else {
        let nodes = file.metadata.file_metadata().schema().get_fields();
        let mut infos = nodes.iter().map(|node| node.get_basic_info());
        return infos.position(|info| info.has_id() && i64::from(info.id()) == column.id.0);
    };
    let mapped = mapping
        .fields
        .iter()
        .find(|field| field.target == column.id && !field.is_partition)?;
    file.fields.iter().position(|field| field.name == mapped.source_name)
}
