//! Lake options and commit messages, as a transaction sees and sets them.

use std::sync::Arc;

use super::Context;
use crate::catalog::{inlined, upkeep};
use crate::engine::Settings;
use crate::spec::options::{Options, Scope};
use crate::spec::{CommitMessage, FormatVersion, Relation, SchemaName, Table};
use crate::{Result, bail};

pub(super) const INLINING_LIMIT: &str = "data_inlining_row_limit";
const DEFAULT_FILE_SIZE: u64 = 1 << 29;

impl Context<'_> {
    /// The most rows that a statement inlines. The lake's option counts first, then that of ATTACH, then the setting.
    pub(crate) fn inlining_limit(self, table: &Table) -> Result<u64> {
        self.inlining_limit_under(&*self.options()?, table)
    }

    pub(super) fn inlining_limit_under(self, options: &Options, table: &Table) -> Result<u64> {
        Ok(options
            .parsed(INLINING_LIMIT, table)?
            .or(self.lake().attached_with.inlining_limit)
            .unwrap_or_else(|| Settings::of(self.engine).default_inlining_limit()))
    }

    /// In bytes. The connection's setting counts before the lake's option.
    pub(crate) fn target_file_size(self, table: &Table) -> Result<u64> {
        match Settings::of(self.engine).target_file_size()? {
            Some(size) => Ok(size),
            None => Ok(self
                .options()?
                .parsed("target_file_size", table)?
                .unwrap_or(DEFAULT_FILE_SIZE)),
        }
    }

    /// Sets an option of the lake, a schema or a table. It takes effect in this transaction at once, and for others
    /// when it commits.
    ///
    /// Fails for a name or value that is not supported, and for a schema or table that the transaction has created.
    pub fn set_option(
        self,
        name: &str,
        values: &[String],
        schema: Option<&SchemaName>,
        table: Option<&str>,
    ) -> Result<()> {
        self.require_writable()?;
        let name = name.to_ascii_lowercase();
        let table = table
            .map(|table| self.require_table(schema.unwrap_or(&SchemaName::main()), table, None))
            .transpose()?;
        let value = super::option_values::normalize(self.engine, &name, values, table.as_deref())?;
        let scope = match (&table, schema) {
            (Some(table), _) => Scope::Table(table.id),
            (None, Some(schema)) => Scope::Schema(self.require_schema(schema, None)?.id),
            (None, None) => Scope::Global,
        };
        if matches!(scope, Scope::Table(id) | Scope::Schema(id) if id.is_local()) {
            bail!(
                NotSupported,
                "Options cannot be set for a transaction-local table or schema. Commit its creation first, or use ALTER TABLE ... SET (option = value)"
            );
        }
        if name == INLINING_LIMIT && value != "0" {
            let mut options = Options::clone(&*self.options()?);
            options.set(&name, scope, Some(value.clone()));
            let tables = match table {
                Some(table) => vec![table],
                None => self.tables_in(scope)?,
            };
            for table in &tables {
                if options.get(INLINING_LIMIT, table) != Some("0") {
                    require_no_reserved_name(self.lake().version, table)?;
                }
            }
        }
        self.store_option(name, scope, Some(value))
    }

    /// `None` removes the value. Checks nothing.
    pub(crate) fn store_option(self, name: String, scope: Scope, value: Option<String>) -> Result<()> {
        let mut options = Options::clone(&*self.options()?);
        options.set(&name, scope, value.clone());
        self.transaction.view.replace_options(options);
        self.transaction.changes.lock().settings.insert((name, scope), value);
        Ok(())
    }

    fn tables_in(self, scope: Scope) -> Result<Vec<Arc<Table>>> {
        let relations = self.relations(None, None)?;
        let tables = relations.iter().filter_map(Relation::table);
        let is_in_scope = |table: &&Arc<Table>| scope == Scope::Global || scope == Scope::Schema(table.schema);
        Ok(tables.filter(is_in_scope).cloned().collect())
    }

    /// Labels the snapshot as one of automatic maintenance, which `last_committed_snapshot` then passes over.
    pub(crate) fn mark_as_automatic(self, turn: upkeep::TurnId) {
        let mut changes = self.transaction.changes.lock();
        changes.turn = Some(turn);
        changes.message = Some(CommitMessage {
            author: Some("ducklake".to_owned()),
            message: Some(upkeep::MESSAGE.to_owned()),
            extra_info: None,
        });
    }

    /// Replaces the message for the transaction's snapshot. Fails if the catalog cannot store its text.
    pub fn set_commit_message(self, message: CommitMessage) -> Result<()> {
        for text in [&message.author, &message.message, &message.extra_info]
            .into_iter()
            .flatten()
        {
            self.check_text("A commit message", text)?;
        }
        self.transaction.changes.lock().message = Some(message);
        Ok(())
    }
}

pub(super) fn require_no_reserved_name(version: FormatVersion, table: &Table) -> Result<()> {
    if let Some(column) = table
        .columns
        .iter()
        .find(|column| inlined::is_reserved(version, &column.name))
    {
        bail!(
            Binder,
            "Cannot enable data inlining for table \"{}\". Column \"{}\" has a name that inlining reserves: rename or drop it first",
            table.name,
            column.name
        );
    }
    Ok(())
}
