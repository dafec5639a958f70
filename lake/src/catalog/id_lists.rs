//! Lists of ids in SQL. They are spelt out, since databases limit the number of parameters.

use std::fmt::Display;

/// Ids for an `IN (…)`, which matches nothing if there are none.
pub fn id_list<T: Display>(ids: impl IntoIterator<Item = T>) -> String {
    let ids: Vec<String> = ids.into_iter().map(|id| id.to_string()).collect();
    if ids.is_empty() {
        "NULL".to_owned()
    } else {
        ids.join(",")
    }
}

/// A test that a column has one of the ids. They mostly come in ranges, which cost less to plan and to test.
pub fn among(column: &str, ids: impl IntoIterator<Item = i64>) -> String {
    const MOST_RANGES: usize = 8;
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    let ranges: Vec<_> = ids.chunk_by(|left, right| right.abs_diff(*left) <= 1).collect();
    if ids.len() <= MOST_RANGES || ranges.len() > MOST_RANGES {
        return format!("{column} IN ({})", id_list(ids));
    }
    let between = |range: &&[i64]| format!("{column} BETWEEN {} AND {}", range[0], range[range.len() - 1]);
    format!("({})", ranges.iter().map(between).collect::<Vec<_>>().join(" OR "))
}
