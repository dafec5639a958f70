//! The text that carries a staged file from one process to another: JSON arrays, read by position.

use serde_json::{Value as Json, json};

use crate::spec::{
    ColumnId, ColumnStats, DataFile, Exactness, NewFile, ShreddedStats, StoredFile, StoredPath, Table, walk,
};

/// What a file relies on in its table.
pub(super) fn layout(table: &Table) -> Json {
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

fn encode_stats(stats: &ColumnStats) -> Json {
    let ColumnStats {
        size_bytes,
        value_count,
        null_count,
        min,
        max,
        exact,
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
        [exact.min, exact.max],
        contains_nan,
        extra,
        shredded
    ])
}

fn decode_stats(json: Json) -> Option<ColumnStats> {
    let (size_bytes, value_count, null_count, min, max, exact, contains_nan, extra, shredded) =
        serde_json::from_value::<(_, _, _, _, _, [bool; 2], _, _, Vec<_>)>(json).ok()?;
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
        exact: Exactness {
            min: exact[0],
            max: exact[1],
        },
        contains_nan,
        extra,
        shredded,
    })
}

pub(super) fn encode(table: &Table, owner: &Json, data_path: &str, new: &NewFile) -> String {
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
        stored.row_group_count,
        stored.encryption_key,
        record_count,
        values,
        stats
    ])
    .to_string()
}

pub(super) struct Staged {
    /// The UUID or the name of the table that it was written for.
    pub owner: Json,
    pub layout: Json,
    pub new: NewFile,
}

/// `None` for a text that [`encode`] has not made, or whose path would leave the data path.
pub(super) fn decode(table: &Table, data_path: &str, text: &str) -> Option<Staged> {
    type Fields = (
        Json,
        Json,
        String,
        i64,
        Option<u32>,
        Option<u32>,
        Option<Box<str>>,
        i64,
        Option<Vec<Option<String>>>,
        Vec<(i64, Json)>,
    );
    let (owner, layout, path, size, footer_size, row_group_count, encryption_key, record_count, values, stats): Fields =
        serde_json::from_str(text).ok()?;
    if path.split('/').any(|part| part == "..") {
        return None;
    }
    let path = StoredPath::under(&table.directory, &StoredPath::relative(path).resolve(data_path));
    let partition = table.partitioning.as_ref().zip(values);
    let stored = StoredFile {
        path,
        size,
        footer_size,
        row_group_count,
        encryption_key,
    };
    let stats = stats
        .into_iter()
        .map(|(id, stats)| Some((ColumnId(id), decode_stats(stats)?)))
        .collect::<Option<_>>()?;
    let new = super::inserted(super::existing_file(stored, record_count, partition), stats);
    Some(Staged { owner, layout, new })
}
