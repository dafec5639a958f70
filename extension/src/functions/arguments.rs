//! The arguments of one call, by name.

use std::str::FromStr;
use std::sync::Arc;

use lake::operations::history;
use lake::spec::text::time;
use lake::spec::{SchemaName, Snapshot, Table};
use lake::state::parse_moment;
use lake::transaction::Context;
use lake::{Result, bail, error};

use super::Typed;
use crate::bridge::ffi::Argument;

pub const TIME: &str = "TIMESTAMP WITH TIME ZONE";

pub const TABLE: &[Typed] = &[&[("table", "VARCHAR")]];
pub const OPTIONAL_TABLE: &[Typed] = &[&[], &[("table", "VARCHAR")]];
/// Each means what it would in `AT (…)`.
pub const MOMENT: [(&str, &str); 2] = [("snapshot_version", "ANY"), ("snapshot_time", "ANY")];
/// The same, under the names that the official extension's draft of tags has.
pub const SHORT_MOMENT: [(&str, &str); 2] = [("version", "ANY"), ("timestamp", "ANY")];

pub fn null_argument(name: &str) -> lake::Error {
    error!(Binder, "The argument {name} cannot be NULL")
}

#[derive(Clone)]
pub struct Arguments {
    pub lake: String,
    /// The schema through which a short form was called.
    pub own_schema: Option<SchemaName>,
    /// Whether the call spells that out, and did not only find it on the search path.
    pub names_own_schema: bool,
    pub given: Vec<Argument>,
    /// Whether the user has begun a transaction, which the call must then stay within.
    pub in_transaction: bool,
}

impl Arguments {
    pub fn find(&self, name: &str) -> Option<&Argument> {
        self.given
            .iter()
            .find(|argument| argument.name.eq_ignore_ascii_case(name))
    }

    /// NULL counts as left out.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.find(name)?.values.first()?.get()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| null_argument(name))
    }

    /// `None` if the argument is left out. Fails if it is NULL.
    pub fn unless_left_out(&self, name: &str) -> Result<Option<&str>> {
        match self.find(name) {
            Some(_) => self.required(name).map(Some),
            None => Ok(None),
        }
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)
            .map(|text| {
                text.parse()
                    .map_err(|_| error!(Binder, "The argument {name} is out of range: {text}"))
            })
            .transpose()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name) == Some("true")
    }

    pub fn time(&self, name: &str) -> Result<Option<i64>> {
        self.text(name)
            .map(|text| time::parse(text).ok_or_else(|| error!(Binder, "The argument {name} is not a time: {text}")))
            .transpose()
    }

    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        let values = self.find(name).into_iter().flat_map(|argument| &argument.values);
        values
            .map(|value| {
                value
                    .owned()
                    .ok_or_else(|| error!(Binder, "The argument {name} cannot hold NULL"))
            })
            .collect()
    }

    /// Fails if the user has begun a transaction. `reason` says why the function cannot run in one.
    pub fn require_no_transaction(&self, function: &str, reason: &str) -> Result<()> {
        if self.in_transaction {
            bail!(
                Binder,
                "{function} cannot run inside a transaction, since {reason}. Commit first"
            );
        }
        Ok(())
    }

    /// The text that names the schema of a table.
    pub fn schema(&self) -> String {
        match (self.text("schema").or(self.text("schema_name")), &self.own_schema) {
            (Some(""), _) | (None, None) => "main".to_owned(),
            (Some(text), _) => text.to_owned(),
            (None, Some(own)) => own.as_argument(),
        }
    }

    /// The one schema that a function over many tables is to cover, if any.
    pub fn chosen_schema(&self, context: Context<'_>) -> Result<Option<SchemaName>> {
        match self.text("schema").or(self.text("schema_name")) {
            Some(text) => context.schema_meant(text).map(Some),
            None => Ok(self.own_schema.clone().filter(|_| self.names_own_schema)),
        }
    }

    pub fn table(&self, context: Context<'_>, at: Option<Snapshot>) -> Result<Arc<Table>> {
        let (schema, table) = self.table_name(context)?;
        context.require_table(&schema, &table, at)
    }

    /// The names of the schema and the table that the argument `table` stands for.
    pub fn table_name(&self, context: Context<'_>) -> Result<(SchemaName, String)> {
        history::split_table_name(context, &self.lake, &self.schema(), self.required("table")?)
    }

    /// The snapshot that `snapshot_version` or `snapshot_time` names, if either is given. It fails for NULL, which
    /// would stand for the newest snapshot.
    pub fn moment(&self, context: Context<'_>) -> Result<Option<Snapshot>> {
        for (name, _) in MOMENT.iter().chain(&SHORT_MOMENT) {
            self.unless_left_out(name)?;
        }
        self.snapshot(context)
    }

    /// The snapshot that `snapshot_version` or `snapshot_time` names, in either spelling. NULL counts as left out.
    pub fn snapshot(&self, context: Context<'_>) -> Result<Option<Snapshot>> {
        let names = MOMENT.iter().chain(&SHORT_MOMENT).map(|(name, _)| *name);
        let units = ["version", "timestamp"].into_iter().cycle();
        let mut given = (names.zip(units)).filter_map(|(name, unit)| Some((name, unit, self.text(name)?)));
        let Some((name, unit, value)) = given.next() else {
            return Ok(None);
        };
        if let Some((other, ..)) = given.next() {
            bail!(InvalidInput, "Either {name} OR {other} must be specified - not both");
        }
        history::resolve(context, &parse_moment(context.engine, unit, value)?, false).map(Some)
    }
}
