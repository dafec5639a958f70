//! How a table's rows are divided among files.

use std::fmt;

use super::{Column, ColumnId, ObjectId, find_by_id, quote};

/// What a partition key computes from its column. It displays as the catalog spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// The value itself.
    Identity,
    /// The calendar year, not a count from 1970.
    Year,
    /// The month of the year, 1 to 12.
    Month,
    /// The day of the month, 1 to 31.
    Day,
    /// The hour of the day, 0 to 23.
    Hour,
    /// The [whole units since 1970](super::key::since_epoch), as in Iceberg.
    Epoch(EpochUnit),
    /// The value's [hash](super::bucket), modulo a number above zero.
    Bucket(u32),
}

/// What an epoch transform counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochUnit {
    /// Calendar years.
    Year,
    /// Calendar months.
    Month,
    /// Days of 24 hours.
    Day,
    /// Hours.
    Hour,
}

impl EpochUnit {
    /// Reads a name such as `month`.
    pub fn parse(name: &str) -> Option<Self> {
        let units = [Self::Year, Self::Month, Self::Day, Self::Hour];
        units.into_iter().find(|unit| unit.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Year => "year",
            Self::Month => "month",
            Self::Day => "day",
            Self::Hour => "hour",
        }
    }
}

impl Transform {
    /// As `PARTITIONED BY` spells it.
    pub fn applied_to(self, column: &str) -> String {
        match self {
            Self::Identity => column.to_owned(),
            Self::Bucket(count) => format!("bucket({count}, {column})"),
            function => format!("{function}({column})"),
        }
    }

    /// Reads the catalog's spelling. `None` for a transform that we do not know.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(unit) = text.strip_prefix("epoch_") {
            return EpochUnit::parse(unit).map(Self::Epoch);
        }
        match text {
            "identity" => Some(Self::Identity),
            "year" => Some(Self::Year),
            "month" => Some(Self::Month),
            "day" => Some(Self::Day),
            "hour" => Some(Self::Hour),
            _ => {
                let count = text.strip_prefix("bucket(")?.strip_suffix(')')?.parse().ok()?;
                (count > 0).then_some(Self::Bucket(count))
            }
        }
    }

    /// The place of its result among [`calendar_fields`](super::key::calendar_fields), if it is one of them.
    pub fn calendar_field(self) -> Option<usize> {
        match self {
            Self::Year => Some(0),
            Self::Month => Some(1),
            Self::Day => Some(2),
            Self::Hour => Some(3),
            Self::Identity | Self::Epoch(_) | Self::Bucket(_) => None,
        }
    }

    /// The SQL that computes a partition value. Functions are qualified so that no macro can stand in for them.
    pub fn sql(self, column_name: &str) -> String {
        let column = quote(column_name);
        match self {
            Self::Identity => column,
            Self::Bucket(count) => format!("(system.main.murmur3_32({column}) & 2147483647) % {count}"),
            Self::Epoch(unit) => format!("system.main.ducklake_since_epoch('{}', {column})", unit.name()),
            _ => format!("system.main.{self}({column})"),
        }
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity => f.write_str("identity"),
            Self::Year => f.write_str("year"),
            Self::Month => f.write_str("month"),
            Self::Day => f.write_str("day"),
            Self::Hour => f.write_str("hour"),
            Self::Epoch(unit) => write!(f, "epoch_{}", unit.name()),
            Self::Bucket(count) => write!(f, "bucket({count})"),
        }
    }
}

/// One value that all rows of a file share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionKey {
    /// In an earlier partitioning, it may have been dropped since.
    pub column: ColumnId,
    /// What is computed from the column.
    pub transform: Transform,
}

/// A table's partition keys during some span of snapshots. Changing them makes a new one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioning {
    /// Files name it. Local until it is committed.
    pub id: ObjectId,
    /// In the order of a file's partition values and directories.
    pub keys: Vec<PartitionKey>,
}

/// The `key` of each `key=value` directory. One that is taken gets its column's name, and then a number from 2.
pub(crate) fn directory_names(keys: &[PartitionKey], columns: &[Column]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for key in keys {
        let column = find_by_id(columns, key.column).map_or("", |column| &column.name);
        let name = match key.transform {
            Transform::Identity => column.to_owned(),
            Transform::Bucket(_) => "bucket".to_owned(),
            transform => transform.to_string(),
        };
        let mut unique = name.clone();
        let mut attempts = 0;
        while names.iter().any(|other| other.eq_ignore_ascii_case(&unique)) {
            attempts += 1;
            unique = match attempts {
                1 => format!("{name}_{column}"),
                _ => format!("{name}_{column}_{attempts}"),
            };
        }
        names.push(unique);
    }
    names
}
