//! The settings of a connection that steer the lake: how they are declared, and their typed values.
//!
//! A *setting* belongs to a connection and is changed with `SET`. An *option* is stored in the lake.

use std::str::FromStr;

use super::Client;
use crate::spec::FormatVersion;
use crate::spec::options::parse_size;
use crate::{Result, bail};

/// The values that a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingType {
    /// `true` or `false`.
    Flag,
    /// A whole number, zero or more.
    Count,
    /// A floating-point number.
    Factor,
    /// A text that [`parse_size`] reads.
    Size,
    /// A text that [`Isolation::parse`] reads.
    Isolation,
    /// A text that [`FormatVersion::requested`] reads.
    Version,
}

/// A setting that the engine must offer its users, and answer for in [`Client::setting`].
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// As users write it after `SET`.
    pub name: &'static str,
    /// The engine refuses other values when they are set.
    pub ty: SettingType,
    /// The text form of its value until a user sets it. The engine applies it; the lake does not.
    pub default: Option<&'static str>,
    /// One line for users.
    pub description: &'static str,
}

const ISOLATION: Setting = Setting {
    name: "ducklake_isolation",
    ty: SettingType::Isolation,
    default: Some("snapshot"),
    description: "With 'serializable', a transaction that writes fails if what it read has changed",
};
const DEFER_KEYS: Setting = Setting {
    name: "ducklake_defer_keys",
    ty: SettingType::Flag,
    default: Some("false"),
    description: "Check primary, unique and foreign keys at COMMIT, and not after each statement",
};
const MAX_RETRY_COUNT: Setting = Setting {
    name: "ducklake_max_retry_count",
    ty: SettingType::Count,
    default: Some("10"),
    description: "How often a commit waits and tries again after losing to writers that take no lock",
};
const RETRY_WAIT_MS: Setting = Setting {
    name: "ducklake_retry_wait_ms",
    ty: SettingType::Count,
    default: Some("100"),
    description: "The first wait before a commit tries again, in milliseconds",
};
const RETRY_BACKOFF: Setting = Setting {
    name: "ducklake_retry_backoff",
    ty: SettingType::Factor,
    default: Some("1.5"),
    description: "The factor by which each further wait of a commit grows",
};
const DEFAULT_INLINING_LIMIT: Setting = Setting {
    name: "ducklake_default_data_inlining_row_limit",
    ty: SettingType::Count,
    default: Some("10"),
    description: "The most rows that a statement keeps in the catalog, where no option says",
};
const TARGET_FILE_SIZE: Setting = Setting {
    name: "ducklake_target_file_size",
    ty: SettingType::Size,
    default: None,
    description: "The size of data files, in place of the option target_file_size",
};
const WRITE_DELETION_VECTORS: Setting = Setting {
    name: "ducklake_write_deletion_vectors",
    ty: SettingType::Flag,
    default: Some("false"),
    description: "Whether lakes attached from now on store deletes as deletion vectors",
};
const METADATA_CACHE_SIZE: Setting = Setting {
    name: "ducklake_metadata_cache_size",
    ty: SettingType::Size,
    default: Some("1GB"),
    description: "How much memory each attached lake may keep file lists, bounds and inlined rows in",
};
const DEFAULT_VERSION: Setting = Setting {
    name: "ducklake_default_version",
    ty: SettingType::Version,
    default: None,
    description: "The format, '1.0' or '1.1', of lakes that are created or migrated without DUCKLAKE_VERSION",
};

/// Every setting that the lake reads.
pub const SETTINGS: [Setting; 10] = [
    ISOLATION,
    DEFER_KEYS,
    MAX_RETRY_COUNT,
    RETRY_WAIT_MS,
    RETRY_BACKOFF,
    DEFAULT_INLINING_LIMIT,
    TARGET_FILE_SIZE,
    WRITE_DELETION_VECTORS,
    METADATA_CACHE_SIZE,
    DEFAULT_VERSION,
];

/// Which changes of other transactions make a commit fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// Those to what the transaction changes.
    Snapshot,
    /// Also those to what it has read.
    Serializable,
}

impl Isolation {
    /// Ignores case. Any other word is `InvalidInput`.
    pub fn parse(level: &str) -> Result<Self> {
        match level.to_ascii_lowercase().as_str() {
            "snapshot" => Ok(Self::Snapshot),
            "serializable" => Ok(Self::Serializable),
            _ => bail!(
                InvalidInput,
                "{} must be 'snapshot' or 'serializable', not '{level}'",
                ISOLATION.name
            ),
        }
    }
}

/// How a commit goes on after losing a race.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RetryPolicy {
    /// Zero means that the first loss is final.
    pub max_retries: u64,
    first_wait_ms: f64,
    backoff: f64,
}

impl RetryPolicy {
    /// The wait before a retry, in milliseconds and without jitter. The first retry is number 1.
    pub fn wait_ms(self, retry: u64) -> f64 {
        self.first_wait_ms * self.backoff.powi(retry as i32 - 1)
    }
}

/// The present values of one connection's settings.
///
/// Each method asks the engine anew, and only for what it returns, so a statement pays for no setting that it does not use.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    client: &'a dyn Client,
}

impl<'a> Settings<'a> {
    /// Reads nothing yet.
    pub fn of(client: &'a dyn Client) -> Self {
        Self { client }
    }

    fn text(self, setting: Setting) -> Option<String> {
        self.client.setting(setting.name)
    }

    fn parsed<T: FromStr>(self, setting: Setting) -> Option<T> {
        self.text(setting)?.parse().ok()
    }

    /// NULL means [`Isolation::Snapshot`].
    pub(crate) fn isolation(self) -> Result<Isolation> {
        match self.text(ISOLATION) {
            Some(level) => Isolation::parse(&level),
            None => Ok(Isolation::Snapshot),
        }
    }

    pub(crate) fn defers_keys(self) -> bool {
        self.parsed(DEFER_KEYS).unwrap_or(false)
    }

    /// NULL counts as zero in each of the three settings.
    pub(crate) fn retry_policy(self) -> RetryPolicy {
        RetryPolicy {
            max_retries: self.parsed(MAX_RETRY_COUNT).unwrap_or(0),
            first_wait_ms: self.parsed(RETRY_WAIT_MS).unwrap_or(0.0),
            backoff: self.parsed(RETRY_BACKOFF).unwrap_or(0.0),
        }
    }

    /// The most rows to inline where neither an option nor the ATTACH says. NULL counts as zero.
    pub(crate) fn default_inlining_limit(self) -> u64 {
        self.parsed(DEFAULT_INLINING_LIMIT).unwrap_or(0)
    }

    /// In bytes. `None`, for NULL or an empty text, leaves the choice to the lake's option.
    pub(crate) fn target_file_size(self) -> Result<Option<u64>> {
        match self.text(TARGET_FILE_SIZE) {
            Some(size) if !size.is_empty() => parse_size(&size).map(Some),
            _ => Ok(None),
        }
    }

    /// Whether a lake that is attached now stores deletes as vectors, where no option says. NULL means no.
    pub fn write_deletion_vectors(self) -> bool {
        self.parsed(WRITE_DELETION_VECTORS).unwrap_or(false)
    }

    /// The format for an ATTACH that names none. NULL asks for none either.
    pub(crate) fn default_version(self) -> Result<Option<FormatVersion>> {
        let label = self.text(DEFAULT_VERSION);
        label.as_deref().map(FormatVersion::requested).transpose()
    }

    /// In bytes, for each attached lake. NULL means no limit.
    pub(crate) fn metadata_cache_size(self) -> Result<usize> {
        match self.text(METADATA_CACHE_SIZE) {
            Some(size) => Ok(parse_size(&size)? as usize),
            None => Ok(usize::MAX),
        }
    }
}
