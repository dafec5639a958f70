//! The options of DuckDB's readers that `append` takes.

use super::list_literal;
use super::part::Reader;
use super::text::{Forms, Notation};
use crate::spec::literal;
use crate::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
}

use Format::{Csv, Json, Parquet};

/// Each option, its type, and the formats that it applies to.
pub const OPTIONS: [(&str, &str, &[Format]); 24] = [
    ("format", "VARCHAR", &[Csv, Json, Parquet]),
    ("hive_partitioning", "BOOLEAN", &[Csv, Json, Parquet]),
    ("compression", "VARCHAR", &[Csv, Json]),
    ("dateformat", "VARCHAR", &[Csv, Json]),
    ("timestampformat", "VARCHAR", &[Csv, Json]),
    ("decimal_separator", "VARCHAR", &[Csv, Json]),
    ("thousands", "VARCHAR", &[Csv, Json]),
    ("nullstr", "ANY", &[Csv, Json]),
    ("ignore_errors", "BOOLEAN", &[Csv, Json]),
    ("maximum_object_size", "UINTEGER", &[Json]),
    ("delim", "VARCHAR", &[Csv]),
    ("sep", "VARCHAR", &[Csv]),
    ("quote", "VARCHAR", &[Csv]),
    ("escape", "VARCHAR", &[Csv]),
    ("comment", "VARCHAR", &[Csv]),
    ("new_line", "VARCHAR", &[Csv]),
    ("encoding", "VARCHAR", &[Csv]),
    ("skip", "BIGINT", &[Csv]),
    ("header", "BOOLEAN", &[Csv]),
    ("names", "VARCHAR[]", &[Csv]),
    ("allow_quoted_nulls", "BOOLEAN", &[Csv]),
    ("null_padding", "BOOLEAN", &[Csv]),
    ("strict_mode", "BOOLEAN", &[Csv]),
    ("max_line_size", "BIGINT", &[Csv]),
];

/// What `read_json` calls its formats.
const JSON_LAYOUTS: [&str; 4] = ["array", "newline_delimited", "nd", "unstructured"];

/// Those that were given, each with the text of its values.
#[derive(Default)]
pub struct ReadOptions(Vec<(&'static str, Vec<String>)>);

impl ReadOptions {
    /// Takes names from [`OPTIONS`]. Fails for a value that no reader could use.
    pub fn new(given: Vec<(&'static str, Vec<String>)>) -> Result<Self> {
        let options = Self(given);
        let decimal = options.text("decimal_separator");
        if decimal.is_some_and(|mark| mark != "." && mark != ",") {
            bail!(Binder, "The argument decimal_separator must be '.' or ','");
        }
        if let Some(mark) = options.text("thousands")
            && (Some(mark) == decimal || mark.chars().count() != 1 || mark.chars().any(char::is_alphanumeric))
        {
            bail!(
                Binder,
                "The argument thousands must be one mark that differs from decimal_separator, such as ','"
            );
        }
        if options.text("skip").is_some_and(|count| count.starts_with('-')) {
            bail!(Binder, "The argument skip cannot be negative");
        }
        if let Some(name) = options.text("format")
            && options.format().is_none()
        {
            bail!(
                Binder,
                "The argument format must be 'csv', 'json' or 'parquet', and not '{name}'"
            );
        }
        Ok(options)
    }

    pub(super) fn list(&self, name: &str) -> Option<&[String]> {
        self.0
            .iter()
            .find(|(given, _)| *given == name)
            .map(|(_, values)| &values[..])
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.list(name)?.first().map(String::as_str)
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.text(name).map(|text| text == "true")
    }

    pub(super) fn format(&self) -> Option<Format> {
        match self.text("format")?.to_lowercase().as_str() {
            "csv" => Some(Csv),
            "parquet" => Some(Parquet),
            "json" => Some(Json),
            _ => self.json_layout().map(|_| Json),
        }
    }

    pub(super) fn json_layout(&self) -> Option<&'static str> {
        let name = self.text("format")?;
        JSON_LAYOUTS
            .into_iter()
            .find(|layout| layout.eq_ignore_ascii_case(name))
    }

    /// An option that does nothing would leave the user believing that it had.
    pub(super) fn require_use(&self, formats: &[Format]) -> Result<()> {
        for (name, _, applies_to) in OPTIONS {
            if self.list(name).is_some() && !applies_to.iter().any(|format| formats.contains(format)) {
                let kinds: Vec<_> = applies_to
                    .iter()
                    .map(|format| format!("{format:?}").to_uppercase())
                    .collect();
                bail!(
                    Binder,
                    "The argument {name} is for {} files, and the source has none",
                    kinds.join(" or ")
                );
            }
        }
        Ok(())
    }

    /// Hands those of some options that were given to a reader, which casts them to their types.
    pub(super) fn pass(&self, reader: Reader, names: &[&str]) -> Reader {
        names.iter().fold(reader, |reader, name| match self.text(name) {
            Some(value) => reader.with(name, literal(value)),
            None => reader,
        })
    }

    pub(super) fn null_texts(&self) -> Option<String> {
        self.list("nullstr").filter(|texts| !texts.is_empty()).map(list_literal)
    }

    /// SQL for the forms of a text, in which a date or timestamp of the user's format counts as one.
    pub(super) fn forms_of(&self, text: &str) -> String {
        let mut forms = format!("system.main.ducklake_text_form({text})");
        for (option, form) in [("timestampformat", Forms::TIMESTAMP), ("dateformat", Forms::DATE)] {
            let Some(format) = self.text(option) else { continue };
            let form = if format.contains("%z") || format.contains("%Z") {
                Forms::ZONED
            } else {
                form
            };
            let format = literal(format);
            forms = format!(
                "CASE WHEN try_strptime({text}, {format}) IS NULL THEN {forms} ELSE {} END",
                form.0
            );
        }
        forms
    }

    /// The notation that the options state, or else the usual one.
    pub(super) fn notation(&self, has_decimal_comma: bool) -> Notation {
        let stated = match (self.text("decimal_separator"), self.text("thousands")) {
            (Some(mark), _) => Some(mark == ","),
            (None, Some(mark @ ("." | ","))) => Some(mark == "."),
            _ => None,
        };
        Notation {
            has_decimal_comma: stated.unwrap_or(has_decimal_comma),
            is_stated: stated.is_some(),
            is_assumed: stated.is_none(),
            ..Notation::default()
        }
    }
}
