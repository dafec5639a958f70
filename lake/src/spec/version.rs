//! The versions of the DuckLake format.

use std::fmt;

use crate::{Result, bail};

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
    /// Read and written. Only DuckDB 2 has an official extension for it.
    V1_1,
}

impl FormatVersion {
    /// The first version that there was.
    pub const OLDEST: Self = Self::V0_1;
    /// What a new or migrated lake gets unless its user asks for another, since every reader opens it.
    pub const DEFAULT: Self = Self::V1_0;

    /// Reads the option `version` of a catalog, or gives `None` for an unknown one. The label of a development build
    /// stands for the version that it led to, though such a catalog may lack some of that version's columns.
    pub fn parse(label: &str) -> Option<Self> {
        match label {
            "0.1" => Some(Self::V0_1),
            "0.2" => Some(Self::V0_2),
            "0.3" | "0.3-dev1" => Some(Self::V0_3),
            "0.4" | "0.4-dev1" => Some(Self::V0_4),
            "1.0" => Some(Self::V1_0),
            "1.1" | "1.1-dev1" => Some(Self::V1_1),
            _ => None,
        }
    }

    /// The version of a lake with this label, or `None` unless such a lake can be used as it is.
    pub fn usable(label: &str) -> Option<Self> {
        [Self::V1_0, Self::V1_1]
            .into_iter()
            .find(|version| version.label() == label)
    }

    /// Reads the version that a user asks for. Any but a usable one is `InvalidInput`.
    pub fn requested(label: &str) -> Result<Self> {
        match Self::usable(label) {
            Some(version) => Ok(version),
            None => bail!(
                InvalidInput,
                "Unsupported DuckLake version '{label}'. Ask for '1.0' or '1.1'"
            ),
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
            Self::V1_1 => "1.1",
        }
    }

    /// Fails with `NotSupported` in a lake before 1.1. `feature` is what the user asked for, such as `nested schemas`.
    pub fn require_1_1(self, feature: &str) -> Result<()> {
        if self < Self::V1_1 {
            bail!(
                NotSupported,
                "DuckLake {self} does not support {feature}. To migrate the lake, attach it once with \
                 (DUCKLAKE_VERSION '1.1', AUTOMATIC_MIGRATION true). Readers that know only {self} can then no longer open it"
            );
        }
        Ok(())
    }
}

impl fmt::Display for FormatVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())
    }
}
