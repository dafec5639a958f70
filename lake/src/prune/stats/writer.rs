//! From what DuckDB's Parquet writer reports to the rows of `ducklake_file_column_stats`.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::geometry::{AXES, Extent};
use super::{bounds, variant};
use crate::spec::key::Key;
use crate::spec::{Column, ColumnId, ColumnStats, Exactness, Type, quote};

/// The report on one Parquet leaf, such as `"point"."x"`.
#[derive(Clone, Debug, PartialEq)]
pub struct WriterStats {
    /// Quoted names with dots between them.
    pub path: String,
    /// Names such as `min`, `max`, `null_count` and `num_values`, each with a text form. `num_values` counts NULLs too.
    pub entries: Vec<(String, String)>,
}

/// The greatest among the texts or BLOBs of one row group and leaf that are too long to be a bound. DuckDB 1.5 cuts such
/// bounds without reporting it.
#[derive(Clone, Debug, PartialEq)]
pub struct LongValue {
    /// The leaf.
    pub column: ColumnId,
    /// Its first [`MAX_BOUND_BYTES`](super::MAX_BOUND_BYTES).
    pub start: Vec<u8>,
}

impl LongValue {
    /// Which of a file's bounds cannot have come from cutting this or a lesser long value.
    fn spares(&self, min: &Key, max: &Key) -> Exactness {
        const MOST_CHARACTER_BYTES: usize = 4;
        let (Key::Bytes(min), Key::Bytes(max)) = (min, max) else {
            return Exactness::BOTH;
        };
        // An upper bound is cut to a start of the value, whose last byte is then raised.
        let may_be_raised = max.split_last().is_some_and(|(last, front)| {
            self.start.starts_with(front) && self.start.get(front.len()) == Some(&last.wrapping_sub(1))
        });
        Exactness {
            min: min.len() + MOST_CHARACTER_BYTES <= bounds::MAX_BOUND_BYTES,
            max: !may_be_raised,
        }
    }
}

/// By path.
pub(super) type Reports<'a> = BTreeMap<&'a str, &'a WriterStats>;

/// The statistics of each leaf of `columns` that the writer reported on, in column order.
pub fn from_writer(columns: &[Column], written: &[WriterStats], long: &[LongValue]) -> Vec<(ColumnId, ColumnStats)> {
    let reports = written.iter().map(|report| (report.path.as_str(), report)).collect();
    let mut rows = Vec::new();
    for column in columns {
        collect_leaves(column, &quote(&column.name), &reports, long, &mut rows);
    }
    rows
}

fn collect_leaves(
    column: &Column,
    path: &str,
    reports: &Reports,
    long: &[LongValue],
    rows: &mut Vec<(ColumnId, ColumnStats)>,
) {
    let reached = |min: &Key, max: &Key| {
        let own = long.iter().filter(|value| value.column == column.id);
        own.fold(Exactness::BOTH, |reached, value| reached.and(value.spares(min, max)))
    };
    let stats = match column.ty {
        Type::Variant => variant::from_writer(path, reports),
        ty if ty.is_nested() => None,
        ty => reports.get(path).map(|report| report.to_stats(ty, reached)),
    };
    rows.extend(stats.map(|stats| (column.id, stats)));
    for child in &column.children {
        collect_leaves(child, &format!("{path}.{}", quote(&child.name)), reports, long, rows);
    }
}

impl WriterStats {
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.entries
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// `reached` tells which of the reported bounds are values.
    pub(super) fn to_stats(&self, ty: Type, reached: impl Fn(&Key, &Key) -> Exactness) -> ColumnStats {
        let bound = |name| bounds::parse_stored(ty, self.text(name)?).filter(|key| !key.is_nan());
        let range = bound("min").zip(bound("max")).filter(|(min, max)| min <= max);
        let bounds = range.map(|(min, max)| bounds::between(ty, &min, &max, reached(&min, &max)));
        let (value_count, null_count) = self.counts().unzip();
        ColumnStats {
            // For some types the writer gathers nothing, and reports zeros.
            size_bytes: self.parsed("column_size_bytes").filter(|size| *size > 0),
            value_count,
            null_count,
            contains_nan: self.parsed("has_nan").filter(|_| ty.is_float()),
            extra: (ty == Type::Geometry).then(|| self.extent().to_json()),
            ..bounds.unwrap_or_default()
        }
    }

    /// How many values there are, and how many NULLs.
    pub(super) fn counts(&self) -> Option<(i64, i64)> {
        let total = self.parsed::<i64>("num_values").filter(|total| *total > 0)?;
        let nulls = self.parsed("null_count").filter(|nulls| (0..=total).contains(nulls))?;
        // Under lists the writer can count a NULL parent twice.
        (nulls < total || self.text("min").is_none()).then_some((total - nulls, nulls))
    }

    fn extent(&self) -> Extent {
        let types = self.text("geo_types").unwrap_or_default().split(['[', ']', ',', ' ']);
        Extent {
            ranges: AXES.map(|axis| {
                self.parsed(&format!("bbox_{axis}min"))
                    .zip(self.parsed(&format!("bbox_{axis}max")))
            }),
            types: types.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        }
    }
}
