//! Lake options, which are rows of `ducklake_metadata`.

use super::{ObjectId, Table};
use crate::{Result, error};

/// What an option's value applies to. The narrowest scope that has a value wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// The whole lake.
    Global,
    /// The tables of one schema.
    Schema(ObjectId),
    /// One table.
    Table(ObjectId),
}

/// The value of one option in one scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionEntry {
    /// It may be one that only another writer knows.
    pub name: String,
    /// As stored. Another writer may have left a text that cannot be read.
    pub value: String,
    /// Its schema or table may have been dropped.
    pub scope: Scope,
}

/// The values that an option takes. A `Fixed` one is not for users to set.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Fixed,
    Flag,
    Count {
        least: u64,
    },
    Size,
    Codec,
    ParquetVersion,
    Fraction,
    Interval,
    /// See [`skipped_stats`](super::skipped_stats).
    Columns,
    Names,
}

pub(crate) const AUTO_COMPACT: &str = "auto_compact";
pub(crate) const AUTO_MAINTENANCE: &str = "auto_maintenance";
/// A JSON list of the names or paths of columns.
pub(crate) const ZORDER_BY: &str = "zorder_by";

/// Each known option's name, kind and description.
pub(crate) const OPTIONS: [(&str, Kind, &str); 23] = [
    (
        AUTO_COMPACT,
        Kind::Flag,
        "Whether flush, merge and rewrite work on a table",
    ),
    (
        AUTO_MAINTENANCE,
        Kind::Flag,
        "Whether writers flush, merge, rewrite and clean up by themselves",
    ),
    ("created_by", Kind::Fixed, "The program that created the lake"),
    (
        "data_inlining_row_limit",
        Kind::Count { least: 0 },
        "The most rows that a statement keeps in the catalog instead of a file",
    ),
    ("data_path", Kind::Fixed, "Where the data files are"),
    (
        "delete_older_than",
        Kind::Interval,
        "How long cleanup leaves files that are no longer needed",
    ),
    ("encrypted", Kind::Fixed, "Whether Parquet files are encrypted"),
    (
        "expire_older_than",
        Kind::Interval,
        "How long a snapshot is kept after the next has replaced it",
    ),
    (
        "hive_file_pattern",
        Kind::Flag,
        "Whether each partition gets a key=value directory",
    ),
    ("parquet_compression", Kind::Codec, "The codec of new Parquet files"),
    (
        "parquet_compression_level",
        Kind::Count { least: 0 },
        "The level of zstd compression",
    ),
    (
        "parquet_row_group_size",
        Kind::Count { least: 1 },
        "Rows in each row group",
    ),
    (
        "parquet_row_group_size_bytes",
        Kind::Size,
        "Bytes in each row group, before encoding",
    ),
    (
        "parquet_version",
        Kind::ParquetVersion,
        "The version of Parquet's encodings, 1 or 2",
    ),
    (
        "per_thread_output",
        Kind::Flag,
        "Whether each thread of an insert writes files of its own",
    ),
    ("require_commit_message", Kind::Flag, "Whether a commit needs a message"),
    (
        "rewrite_delete_threshold",
        Kind::Fraction,
        "The share of deleted rows at which a file is rewritten",
    ),
    (
        super::skipped_stats::OPTION,
        Kind::Columns,
        "The columns of a table whose least and greatest values are not recorded",
    ),
    (
        "sort_on_insert",
        Kind::Flag,
        "Whether inserts follow the table's sort order",
    ),
    (
        "target_file_size",
        Kind::Size,
        "The size at which an insert starts a new file, and up to which files are merged",
    ),
    ("version", Kind::Fixed, "The version of the DuckLake format"),
    (
        "write_deletion_vectors",
        Kind::Flag,
        "Whether deletes are stored as deletion vectors instead of Parquet",
    ),
    (
        ZORDER_BY,
        Kind::Names,
        "The columns of a table's last Z-order, by which automatic maintenance clusters new files",
    ),
];

/// One line for users. `None` for an option that we do not know.
pub fn description(name: &str) -> Option<&'static str> {
    OPTIONS
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(.., description)| *description)
}

/// Reads a size as DuckDB writes them: `64MB` is decimal, and `64MiB` binary. Anything else is `InvalidInput`.
pub fn parse_size(text: &str) -> Result<u64> {
    let trimmed = text.trim();
    let unit_start = trimmed.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = trimmed.split_at(unit_start.unwrap_or(trimmed.len()));
    match (number.parse::<f64>(), bytes_per_unit(unit.trim())) {
        (Ok(number), Some(factor)) => Ok((number * factor as f64) as u64),
        _ => Err(error!(
            InvalidInput,
            "'{text}' is not a size. Write a number and a unit, as in '64MB' or '1GiB'"
        )),
    }
}

fn bytes_per_unit(unit: &str) -> Option<u64> {
    Some(match unit.to_ascii_lowercase().trim_end_matches('s') {
        "" | "b" | "byte" => 1,
        "k" | "kb" | "kilobyte" => 1_000,
        "m" | "mb" | "megabyte" => 1_000_000,
        "g" | "gb" | "gigabyte" => 1_000_000_000,
        "t" | "tb" | "terabyte" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    })
}

/// All stored options of a lake. They are not versioned: every snapshot is read with the present ones.
#[derive(Clone, Debug, Default)]
pub struct Options(pub Vec<OptionEntry>);

impl Options {
    /// `None` removes the value.
    pub(crate) fn set(&mut self, name: &str, scope: Scope, value: Option<String>) {
        self.0.retain(|old| (old.name.as_str(), old.scope) != (name, scope));
        let name = name.to_owned();
        self.0.extend(value.map(|value| OptionEntry { name, value, scope }));
    }

    pub(crate) fn in_scope(&self, name: &str, scope: Scope) -> Option<&str> {
        self.0
            .iter()
            .find(|setting| setting.scope == scope && setting.name == name)
            .map(|setting| setting.value.as_str())
    }

    /// The value for the lake as a whole, whatever its schemas and tables have.
    pub fn global(&self, name: &str) -> Option<&str> {
        self.in_scope(name, Scope::Global)
    }

    /// The value for a table: its own, its schema's or the lake's.
    pub fn get(&self, name: &str, table: &Table) -> Option<&str> {
        [Scope::Table(table.id), Scope::Schema(table.schema), Scope::Global]
            .into_iter()
            .find_map(|scope| self.in_scope(name, scope))
    }

    /// Whether writers maintain the table by themselves.
    pub fn is_kept_up(&self, table: &Table) -> bool {
        self.get(AUTO_MAINTENANCE, table) == Some("true") && self.get(AUTO_COMPACT, table) != Some("false")
    }

    /// The value for a table, as by [`Self::get`]. One that cannot be read is `Damaged`.
    pub fn parsed<T: std::str::FromStr>(&self, name: &str, table: &Table) -> Result<Option<T>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| {
                error!(
                    Damaged,
                    "Option {name} has the value '{text}'. Correct it with set_option"
                )
            })
        };
        self.get(name, table).map(parse).transpose()
    }
}
