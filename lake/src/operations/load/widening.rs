//! Decides which columns the table has after an append.

use super::columns::{Widen, merge};
use super::convert::Converter;
use super::part::{self, Part};
use super::{Inspector, Request, number};
use crate::spec::Column;
use crate::{ErrorKind, Result, bail};

const FRAME_SCAN: &str = "pandas_scan";
/// What gives the same rows again. A stream of Arrow batches, for one, would be used up.
const REPEATABLE_SCANS: [&str; 7] = [
    FRAME_SCAN,
    "seq_scan",
    "ducklake_scan",
    "read_parquet",
    "parquet_scan",
    "range",
    "generate_series",
];

/// The table's own columns come first, in their order.
pub fn wanted_columns(
    inspector: &dyn Inspector,
    request: &Request<'_>,
    own: &[Column],
    parts: &[Part],
) -> Result<Vec<Column>> {
    let fields: Vec<_> = parts
        .iter()
        .flat_map(|part| &part.fields)
        .map(|(field, _)| field)
        .collect();
    let modest = merge(
        own,
        &fields,
        if request.merge_schema {
            Widen::ExceptForStandIns
        } else {
            Widen::Nothing
        },
    );
    let missing = if request.merge_schema { &[][..] } else { &modest.missing };
    if !modest.mismatched.is_empty() || !missing.is_empty() {
        let mergeable = missing
            .iter()
            .map(|item| format!("{item}: merge_schema => true changes the table to fit"));
        let differences: Vec<_> = modest.mismatched.iter().cloned().chain(mergeable).collect();
        bail!(
            Binder,
            "Cannot append to table \"{}\", because the source differs from it:\n  {}",
            request.table,
            differences.join("\n  ")
        );
    }
    if !request.merge_schema {
        return Ok(modest.columns);
    }
    let wide = merge(own, &fields, Widen::Everything);
    let choose = |(modest, wide): (Column, Column)| {
        Ok(if modest == wide || values_fit(inspector, request, parts, &modest)? {
            modest
        } else {
            wide
        })
    };
    modest.columns.into_iter().zip(wide.columns).map(choose).collect()
}

/// Whether the column is known to take every value as it is. The INSERT checks them again.
fn values_fit(inspector: &dyn Inspector, request: &Request<'_>, parts: &[Part], column: &Column) -> Result<bool> {
    let values = part::union(parts, |part| Converter::new(part, request.options).column(column));
    let scans = inspector.scans(&values)?;
    if !scans.iter().all(|scan| REPEATABLE_SCANS.contains(&scan.as_str())) {
        return Ok(false);
    }
    match inspector.query_session(&format!(
        "SELECT count(*), max(hash(value)) FROM ({values}) AS source(value)"
    )) {
        // Without rows, only the types speak, and those of a data frame say nothing.
        Ok(rows) => Ok(number(&rows[0][0]) > 0 || scans.iter().any(|scan| scan == FRAME_SCAN)),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(_) => Ok(false),
    }
}
