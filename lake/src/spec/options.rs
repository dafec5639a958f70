//! Lake options, which are rows of `ducklake_metadata`.

use super::{ObjectId, Table};
use crate::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Global,
    Schema(ObjectId),
    Table(ObjectId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionEntry {
    pub name: String,
    pub value: String,
    pub scope: Scope,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Fixed,
    Flag,
    Count { least: u64 },
    Size,
    Codec,
    ParquetVersion,
    Fraction,
    Interval,
}

pub(crate) const OPTIONS: [(&str, Kind, &str); 20] = [
    (
        "auto_compact",
        Kind::Flag,
        "Whether flush, merge and rewrite work on a table",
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
];

pub fn description(name: &str) -> Option<&'static str> {
    OPTIONS
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(.., description)| *description)
}

/// Reads a size as DuckDB writes them: `64MB` is decimal, and `64MiB` binary.
pub fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.trim().split_at(
        text.trim()
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.trim().len()),
    );
    let factor = match unit.trim().to_ascii_lowercase().trim_end_matches('s') {
        "" | "b" | "byte" => Some(1.0),
        "k" | "kb" | "kilobyte" => Some(1e3),
        "m" | "mb" | "megabyte" => Some(1e6),
        "g" | "gb" | "gigabyte" => Some(1e9),
        "t" | "tb" | "terabyte" => Some(1e12),
        unit => ["kib", "mib", "gib", "tib"]
            .iter()
            .zip(1..)
            .find(|(known, _)| **known == unit)
            .map(|(_, power)| 1024_f64.powi(power)),
    };
    let bytes = number
        .parse::<f64>()
        .ok()
        .zip(factor)
        .map(|(number, factor)| (number * factor) as u64);
    bytes.ok_or_else(|| {
        error!(
            InvalidInput,
            "'{text}' is not a size. Write a number and a unit, as in '64MB' or '1GiB'"
        )
    })
}

#[derive(Clone, Debug, Default)]
pub struct Options(pub Vec<OptionEntry>);

impl Options {
    pub(crate) fn set(&mut self, setting: OptionEntry) {
        self.0
            .retain(|old| (&old.name, old.scope) != (&setting.name, setting.scope));
        self.0.push(setting);
    }

    fn in_scope(&self, name: &str, scope: Scope) -> Option<&str> {
        self.0
            .iter()
            .find(|setting| setting.scope == scope && setting.name == name)
            .map(|setting| setting.value.as_str())
    }

    pub fn global(&self, name: &str) -> Option<&str> {
        self.in_scope(name, Scope::Global)
    }

    /// The value for a table: its own, its schema's or the lake's.
    pub fn get(&self, name: &str, table: &Table) -> Option<&str> {
        [Scope::Table(table.id), Scope::Schema(table.schema), Scope::Global]
            .into_iter()
            .find_map(|scope| self.in_scope(name, scope))
    }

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
