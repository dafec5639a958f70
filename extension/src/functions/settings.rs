//! Settings, lake options, commit messages and secrets.

use lake::engine::{Isolation, SETTINGS, Setting, SettingType};
use lake::operations::{history, listings};
use lake::spec::options::{self, Scope};
use lake::spec::{CommitMessage, FormatVersion};
use lake::transaction::Context;
use lake::{Result, values};

use super::arguments::Arguments;
use super::{Body, Function, Rows, SUCCESS};
use crate::bridge::ffi::{Argument, Pair, SettingDeclaration, SettingKind, Text};
use crate::bridge::{Outcome, guard};
use crate::values::pair;

pub fn setting_declarations() -> Outcome<Vec<SettingDeclaration>> {
    let declare = |setting: &Setting| {
        let (type_name, kind) = match setting.ty {
            SettingType::Flag => ("BOOLEAN", SettingKind::Plain),
            SettingType::Count => ("UBIGINT", SettingKind::Plain),
            SettingType::Factor => ("DOUBLE", SettingKind::Plain),
            SettingType::Size => ("VARCHAR", SettingKind::Size),
            SettingType::Isolation => ("VARCHAR", SettingKind::Isolation),
            SettingType::Version => ("VARCHAR", SettingKind::Version),
        };
        SettingDeclaration {
            name: setting.name.to_owned(),
            type_name: type_name.to_owned(),
            default_text: setting.default.into(),
            description: setting.description.to_owned(),
            kind,
        }
    };
    guard(|| Ok(SETTINGS.iter().map(declare).collect()))
}

/// The options of ATTACH that a secret can hold. The first is required.
pub fn secret_parameters() -> Outcome<Vec<Pair>> {
    let texts = [
        "metadata_path",
        "data_path",
        "metadata_schema",
        "metadata_catalog",
        "ducklake_version",
    ]
    .map(|name| pair(name, "VARCHAR"));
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
    guard(|| {
        if !text.is_empty() && options::parse_size(text)? == 0 {
            lake::bail!(InvalidInput, "The size cannot be 0");
        }
        Ok(())
    })
}

pub fn check_isolation(text: &str) -> Outcome<()> {
    guard(|| Isolation::parse(text).map(drop))
}

pub fn check_version(text: &str) -> Outcome<()> {
    guard(|| FormatVersion::requested(text).map(drop))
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
    let row = |(setting, entry): (options::OptionEntry, Option<String>)| {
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
    let (schema, table) = match arguments.text("table_name") {
        Some(text) => {
            let (schema, table) = history::split_table_name(context, &arguments.lake, &arguments.schema(), text)?;
            (Some(schema), Some(table))
        }
        None => (arguments.chosen_schema(context)?, None),
    };
    context.set_option(
        arguments.required("option")?,
        &arguments.list("value")?,
        schema.as_ref(),
        table.as_deref(),
    )?;
    Ok(Vec::new())
}
