//! The options that CREATE TABLE and ALTER TABLE set or remove. Like those of `set_option`, they need no snapshot.

use super::settings::{INLINING_LIMIT, require_no_reserved_name};
use super::{Context, option_values};
use crate::spec::Table;
use crate::spec::options::{Options, Scope};
use crate::{Result, bail};

/// No table's own value of these would ever be read.
const OF_WHOLE_LAKE: [&str; 3] = ["delete_older_than", "expire_older_than", "require_commit_message"];

/// One `name = value` of a statement.
#[derive(Clone, Debug)]
pub struct TableOption {
    /// In any letter case.
    pub name: String,
    /// The elements of a list, or else the one value.
    pub values: Vec<String>,
}

impl Context<'_> {
    /// Sets all of the options, or fails and sets none. The transaction may have created the table.
    pub fn set_table_options(self, table: &Table, options: &[TableOption]) -> Result<()> {
        let mut edits = Vec::new();
        for option in options {
            let name = option.name.to_ascii_lowercase();
            if OF_WHOLE_LAKE.contains(&name.as_str()) {
                bail!(
                    InvalidInput,
                    "Option {name} can only be set for the whole lake. Call set_option without a table"
                );
            }
            let value = option_values::normalize(self.engine, &name, &option.values, Some(table))?;
            edits.push((name, Some(value)));
        }
        self.edit_table_options(table, edits)
    }

    /// Removes the table's own values, so that those of its schema or the lake count. It need not have any.
    pub fn reset_table_options(self, table: &Table, names: &[String]) -> Result<()> {
        let options = self.options()?;
        let mut edits = Vec::new();
        for name in names.iter().map(|name| name.to_ascii_lowercase()) {
            // Another writer may have stored one that we do not know.
            if options.in_scope(&name, Scope::Table(table.id)).is_none() {
                option_values::require_settable(&name)?;
            }
            edits.push((name, None));
        }
        self.edit_table_options(table, edits)
    }

    fn edit_table_options(self, table: &Table, edits: Vec<(String, Option<String>)>) -> Result<()> {
        let scope = Scope::Table(table.id);
        if let Some((name, limit)) = edits.iter().find(|(name, _)| name == INLINING_LIMIT) {
            let mut options = Options::clone(&*self.options()?);
            options.set(name, scope, limit.clone());
            if self.inlining_limit_under(&options, table)? > 0 {
                require_no_reserved_name(self.lake().version, table)?;
            }
        }
        for (name, value) in edits {
            self.store_option(name, scope, value)?;
        }
        Ok(())
    }
}
