//! From what DuckDB's Parquet writer reports to the rows of `ducklake_file_column_stats`.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::geometry::{AXES, Extent};
use super::{bounds, variant};
use crate::spec::{Column, ColumnId, ColumnStats, Type, quote};

/// The report on one Parquet leaf, such as `"point"."x"`.
#[derive(Clone, Debug, PartialEq)]
pub struct WriterStats {
    /// Quoted names with dots between them.
    pub path: String,
    /// Names such as `min`, `max`, `null_count` and `num_values`, each with a text form. `num_values` counts NULLs too.
    pub entries: Vec<(String, String)>,
}

/// By path.
pub(super) type Reports<'a> = BTreeMap<&'a str, &'a WriterStats>;

/// The statistics of each leaf of `columns` that the writer reported on, in column order.
pub fn from_writer(columns: &[Column], written: &[WriterStats]) -> Vec<(ColumnId, ColumnStats)> {
    let reports = written.iter().map(|report| (report.path.as_str(), report)).collect();
    let mut rows = Vec::new();
    for column in columns {
        collect_leaves(column, &quote(&column.name), &reports, &mut rows);
    }
    rows
}

fn collect_leaves(column: &Column, path: &str, reports: &Reports, rows: &mut Vec<(ColumnId, ColumnStats)>) {
    let stats = match column.ty {
        Type::Variant => variant::from_writer(path, reports),
        ty if ty.is_nested() => None,
        ty => reports.get(path).map(|report| report.to_stats(ty)),
    };
    rows.extend(stats.map(|stats| (column.id, stats)));
    for child in &column.children {
        collect_leaves(child, &format!("{path}.{}", quote(&child.name)), reports, rows);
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

    pub(super) fn to_stats(&self, ty: Type) -> ColumnStats {
        let bound = |name| bounds::parse_stored(ty, self.text(name)?).filter(|key| !key.is_nan());
        let range = bound("min").zip(bound("max")).filter(|(min, max)| min <= max);
        let (min, max) = range.and_then(|(min, max)| bounds::to_stored(ty, &min, &max)).unzip();
        let (value_count, null_count) = self.counts().unzip();
        ColumnStats {
            // For some types the writer gathers nothing, and reports zeros.
            size_bytes: self.parsed("column_size_bytes").filter(|size| *size > 0),
            value_count,
            null_count,
            min,
            max,
            contains_nan: self.parsed("has_nan").filter(|_| ty.is_float()),
            extra: (ty == Type::Geometry).then(|| self.extent().to_json()),
            shredded: Vec::new(),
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
