//! A table as an `append` will leave it, which enters the transaction only when the rows are written.

use std::slice;
use std::sync::Arc;

use super::alter::widen;
use super::{Alteration, Context, NewTable};
use crate::spec::*;
use crate::{Result, bail};

/// What a proposed table takes the place of.
#[derive(Clone)]
pub enum Predecessor {
    /// No table has its name.
    Nothing,
    /// The same table, with fewer or narrower columns.
    Table(Arc<Table>),
}

/// The table that an `append` will write to.
pub struct Proposal {
    /// With the columns that the rows need.
    pub table: Arc<Table>,
    /// `None` if the transaction has the table as it is.
    pub predecessor: Option<Predecessor>,
}

impl Context<'_> {
    /// `wanted` begins with the old table's columns, which may be wider. The transaction stays as it is.
    pub(crate) fn propose(
        self,
        schema: ObjectId,
        name: &str,
        old: Option<Arc<Table>>,
        wanted: Vec<Column>,
    ) -> Result<Proposal> {
        let Some(old) = old else {
            self.check_text("A name", name)?;
            let new = NewTable {
                name: name.to_owned(),
                columns: wanted,
                ..NewTable::default()
            };
            return Ok(Proposal {
                table: self.define_table(schema, new)?,
                predecessor: Some(Predecessor::Nothing),
            });
        };
        if old.columns == wanted {
            return Ok(Proposal {
                table: old,
                predecessor: None,
            });
        }
        let mut table = Table::clone(&old);
        for (index, column) in wanted.into_iter().enumerate() {
            match old.columns.get(index) {
                Some(own) if *own == column => {}
                Some(own) => widen(self, &mut table, slice::from_ref(&own.name), column)?,
                None => {
                    let addition = Alteration::Add {
                        parent: Vec::new(),
                        column,
                        if_absent: false,
                    };
                    self.apply(&mut table, addition)?;
                }
            }
        }
        Ok(Proposal {
            table: Arc::new(table),
            predecessor: Some(Predecessor::Table(old)),
        })
    }

    /// Makes a proposed table the transaction's own, as its rows are about to be written. Fails if the table has
    /// changed in another way since it was proposed.
    pub fn evolve(self, predecessor: &Predecessor, table: &Arc<Table>) -> Result<()> {
        let present = self.relation(table.schema, &table.name, None)?;
        match (present.as_ref().map(Relation::table), predecessor) {
            (Some(Some(present)), _) if present == table => Ok(()),
            (Some(Some(present)), Predecessor::Table(old)) if present == old => self.redefine(old, table),
            (None, Predecessor::Nothing) => self.add_relation(None, Relation::Table(table.clone())),
            _ => bail!(
                InvalidInput,
                "One statement cannot change the columns of table \"{}\" twice. Append one source at a time",
                table.name
            ),
        }
    }
}
