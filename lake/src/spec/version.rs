//! The versions of the DuckLake format.

use std::fmt;

/// A version of the format, which decides what tables and columns a catalog has. Older versions compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FormatVersion {
    /// Must be migrated before use.
    V0_1,
    /// Must be migrated before use.
    V0_2,
    /// Must be migrated before use.
    V0_3,
    /// Must be migrated before use.
    V0_4,
    /// Read and written.
    V1_0,
}

impl FormatVersion {
    /// The first version that there was.
    pub const OLDEST: Self = Self::V0_1;
    /// What a new lake gets, and what a migration leads to.
    pub const NEWEST: Self = Self::V1_0;

    /// Reads the option `version` of a catalog, or gives `None` for an unknown one. The label of a development build
    /// stands for the version that it led to, though such a catalog may lack some of that version's columns.
    pub fn parse(label: &str) -> Option<Self> {
        match label {
            "0.1" => Some(Self::V0_1),
            "0.2" => Some(Self::V0_2),
            "0.3" | "0.3-dev1" => Some(Self::V0_3),
            "0.4" | "0.4-dev1" => Some(Self::V0_4),
            "1.0" => Some(Self::V1_0),
            _ => None,
        }
    }

    /// As the catalog stores it, such as `1.0`.
    pub fn label(self) -> &'static str {
        match self {
            Self::V0_1 => "0.1",
            Self::V0_2 => "0.2",
            Self::V0_3 => "0.3",
            Self::V0_4 => "0.4",
            Self::V1_0 => "1.0",
        }
    }

    /// Whether a lake of this version can be attached only by migrating it.
    pub fn needs_migration(self) -> bool {
        self < Self::V1_0
    }
}

impl fmt::Display for FormatVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())
    }
}
