use std::fmt;

use super::{Column, ColumnId, ObjectId, find_by_id, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Identity,
    Year,
    Month,
    Day,
    Hour,
    Bucket(u32),
}

impl Transform {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "identity" => Self::Identity,
            "year" => Self::Year,
            "month" => Self::Month,
            "day" => Self::Day,
            "hour" => Self::Hour,
            _ => Self::Bucket(
                text.strip_prefix("bucket(")?
                    .strip_suffix(')')?
                    .parse()
                    .ok()
                    .filter(|count| *count > 0)?,
            ),
        })
    }

    /// The SQL that computes a partition value. Functions are qualified so that no macro can stand in for them.
    pub fn sql(self, column_name: &str) -> String {
        let column = quote(column_name);
        match self {
            Self::Identity => column,
            Self::Bucket(count) => format!("(system.main.murmur3_32({column}) & 2147483647) % {count}"),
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
            Self::Bucket(count) => write!(f, "bucket({count})"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionKey {
    pub column: ColumnId,
    pub transform: Transform,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioning {
    pub id: ObjectId,
    pub keys: Vec<PartitionKey>,
}

/// The `key` of each `key=value` directory.
pub fn directory_names(keys: &[PartitionKey], columns: &[Column]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for key in keys {
        let column = find_by_id(columns, key.column).map_or("", |column| &column.name);
        let name = match key.transform {
            Transform::Identity => column.to_owned(),
            Transform::Bucket(_) => "bucket".to_owned(),
            transform => transform.to_string(),
        };
        let taken = names.iter().any(|other| other.eq_ignore_ascii_case(&name));
        names.push(if taken { format!("{name}_{column}") } else { name });
    }
    names
}
