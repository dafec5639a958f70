//! A type for each kind of id, so that one cannot be taken for another.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;

/// Ids from here up stand for things that a transaction has created. They get their real ids when it commits.
pub const FIRST_LOCAL_ID: i64 = 1 << 62;

/// Uncommitted rows have row ids from here up.
pub const FIRST_LOCAL_ROW_ID: i64 = 1_000_000_000_000_000_000;

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl $name {
            /// Whether it stands for something that the current transaction has made, and changes at the commit.
            pub fn is_local(self) -> bool {
                self.0 >= FIRST_LOCAL_ID
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<$name> for Value {
            fn from(id: $name) -> Self {
                Self::Int(id.0)
            }
        }

        impl From<i64> for $name {
            fn from(id: i64) -> Self {
                Self(id)
            }
        }
    };
}

id_type!(
    /// A snapshot. Later commits have greater ids.
    SnapshotId
);
id_type!(
    /// A schema, table, view, macro, partitioning or sort order. They share one counter.
    ObjectId
);
id_type!(
    /// A data file, delete file or name mapping. They share one counter.
    FileId
);
id_type!(
    /// A column or nested field within its table, and its field id in Parquet.
    #[derive(Serialize, Deserialize)]
    ColumnId
);
