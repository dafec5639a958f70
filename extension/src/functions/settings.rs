//! Settings, lake options, commit messages and secrets.

use lake::operations::listings;
use lake::spec::CommitMessage;
use lake::spec::options::{self, Scope};
use lake::transaction::Context;
use lake::{Result, values};

use super::arguments::Arguments;
use super::{Body, Function, Rows, SUCCESS};
use crate::bridge::ffi::{Argument, Pair, SettingDeclaration, SettingKind, Text};
use crate::bridge::{Outcome, guard};
use crate::convert::pair;

/// Each one's name after `ducklake_`, type, default and description.
const SETTINGS: [(&str, &str, Option<&str>, &str); 8] = [
    (
        "isolation",
        "VARCHAR",
        Some("snapshot"),
        "With 'serializable', a transaction that writes fails if what it read has changed",
    ),
    (
        "max_retry_count",
        "UBIGINT",
        Some("10"),
        "How often a commit waits and tries again after losing to writers that take no lock",
    ),
    (
        "retry_wait_ms",
        "UBIGINT",
        Some("100"),
        "The first wait before a commit tries again, in milliseconds",
    ),
    (
        "retry_backoff",
        "DOUBLE",
        Some("1.5"),
        "The factor by which each further wait of a commit grows",
    ),
    (
        "default_data_inlining_row_limit",
        "UBIGINT",
        Some("10"),
        "The most rows that a statement keeps in the catalog, where no option says",
    ),
    (
        "target_file_size",
        "VARCHAR",
        None,
        "The size of data files, in place of the option target_file_size",
    ),
    (
        "write_deletion_vectors",
        "BOOLEAN",
        Some("false"),
        "Whether lakes attached from now on store deletes as deletion vectors",
    ),
    (
        "metadata_cache_size",
        "VARCHAR",
        Some("1GB"),
        "How much memory each attached lake may keep file lists, bounds and inlined rows in",
    ),
];

pub fn setting_declarations() -> Outcome<Vec<SettingDeclaration>> {
    let declare = |(name, type_name, default, description): &(&str, &str, Option<&str>, &str)| SettingDeclaration {
        name: format!("ducklake_{name}"),
        type_name: (*type_name).to_owned(),
        default_text: (*default).into(),
        description: (*description).to_owned(),
        kind: match *name {
            "isolation" => SettingKind::Isolation,
            _ if name.ends_with("_size") => SettingKind::Size,
            _ => SettingKind::Plain,
        },
    };
    guard(|| Ok(SETTINGS.iter().map(declare).collect()))
}

/// The options of ATTACH that a secret can hold. The first is required.
pub fn secret_parameters() -> Outcome<Vec<Pair>> {
    let texts = ["metadata_path", "data_path", "metadata_schema", "metadata_catalog"].map(|name| pair(name, "VARCHAR"));
    guard(|| {
        Ok(texts
            .into_iter()
            .chain([pair("metadata_parameters", "MAP"), pair("encrypted", "BOOLEAN")])
            .collect())
    })
}

pub fn may_hold_password(option: &Argument) -> Outcome<bool> {
    let in_value = |value: &Text| catalog_backends::redact(&value.value) != value.value;
    let in_key = |key: &String| {
        ["password", "key", "token"]
            .iter()
            .any(|word| key.to_ascii_lowercase().contains(word))
    };
    guard(|| Ok(option.values.iter().any(in_value) || option.keys.iter().any(in_key)))
}

pub fn check_size(text: &str) -> Outcome<()> {
    guard(|| match text.is_empty() || options::parse_size(text)? > 0 {
        true => Ok(()),
        false => lake::bail!(InvalidInput, "The size cannot be 0"),
    })
}

pub fn check_isolation(text: &str) -> Outcome<()> {
    guard(|| lake::transaction::parse_isolation(text).map(drop))
}

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "options",
        description: "The options that are stored in the lake",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(
            &[
                ("option_name", "VARCHAR"),
                ("description", "VARCHAR"),
                ("value", "VARCHAR"),
                ("scope", "VARCHAR"),
                ("scope_entry", "VARCHAR"),
            ],
            list_options,
        ),
    },
    Function {
        name: "settings",
        description: "The kind of catalog, the extension's version and the data path",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(
            &[
                ("catalog_type", "VARCHAR"),
                ("extension_version", "VARCHAR"),
                ("data_path", "VARCHAR"),
            ],
            |context, _| {
                Ok(vec![values![
                    context.lake().database.dialect().name(),
                    env!("CARGO_PKG_VERSION"),
                    &context.lake().home.as_typed
                ]])
            },
        ),
    },
    Function {
        name: "set_option",
        description: "Stores an option for the lake, a schema or a table",
        example: "'parquet_compression', 'zstd'",
        positional: &[&[("option", "VARCHAR"), ("value", "ANY")]],
        named: &[("schema", "VARCHAR"), ("table_name", "VARCHAR")],
        writes: true,
        body: Body::Rows(SUCCESS, set_option),
    },
    Function {
        name: "set_commit_message",
        description: "Sets the author and message of the snapshot that this transaction commits",
        example: "'etl', 'Load the orders'",
        positional: &[&[("author", "VARCHAR"), ("commit_message", "VARCHAR")]],
        named: &[("extra_info", "VARCHAR")],
        writes: true,
        body: Body::Rows(SUCCESS, |context, arguments| {
            let text = |name| arguments.text(name).map(str::to_owned);
            context.set_commit_message(CommitMessage {
                author: text("author"),
                message: text("commit_message"),
                extra_info: text("extra_info"),
            })?;
            Ok(Vec::new())
        }),
    },
];

fn list_options(context: Context<'_>, _: &Arguments) -> Result<Rows> {
    let row = |(setting, entry): (options::Setting, Option<String>)| {
        let scope = match setting.scope {
            Scope::Global => "GLOBAL",
            Scope::Schema(_) => "SCHEMA",
            Scope::Table(_) => "TABLE",
        };
        values![
            &setting.name,
            options::description(&setting.name),
            setting.value,
            scope,
            entry
        ]
    };
    Ok(listings::list_options(context)?.into_iter().map(row).collect())
}

fn set_option(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let table = arguments.text("table_name");
    let schema = if table.is_some() {
        Some(arguments.schema())
    } else {
        arguments.text("schema")
    };
    context.set_option(
        arguments.required("option")?,
        arguments.required("value")?,
        schema,
        table,
    )?;
    Ok(Vec::new())
}
