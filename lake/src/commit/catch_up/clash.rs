//! A row over which a commit fails, and how the user is told of it.

use std::sync::Arc;

use super::{Stop, TableWork};
use crate::error::conflict;
use crate::scan::{Keep, Part, PartRead, Projection, Selection};
use crate::spec::{Column, Lifetime, ROW_ID, SnapshotId, Table, Type, Value, quote};
use crate::transaction::Context;
use crate::{Error, Result};

/// A longer value is cut in a message.
const MOST_CHARACTERS: usize = 60;

/// What a rival has done to the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Deed {
    Added,
    Ended,
}

/// A conflict whose message is still to be made, since that may read a file.
#[derive(Debug)]
pub(in crate::commit) struct Clash {
    pub(super) action: String,
    pub(super) table: Arc<Table>,
    pub(super) deed: Deed,
    pub(super) snapshot: SnapshotId,
    pub(super) part: Part,
    pub(super) position: i64,
    /// Those that tell the user which row it is. Without any, the first column does.
    pub(super) key_columns: Vec<Column>,
}

impl TableWork<'_> {
    pub(super) fn change_of_rows(&self) -> String {
        format!("delete from table \"{}\"", self.table().name)
    }

    /// A rival's snapshot has changed or deleted a row that the transaction changes or deletes.
    pub(super) fn clash_at(&self, part: &Part, position: i64, snapshot: SnapshotId) -> Stop {
        Stop::Clash(Box::new(Clash {
            action: self.change_of_rows(),
            table: self.table().clone(),
            deed: Deed::Ended,
            // The official extension can date a deletion too early.
            snapshot: if snapshot > self.base.id {
                snapshot
            } else {
                self.head.id
            },
            part: part.clone(),
            position,
            key_columns: Vec::new(),
        }))
    }
}

impl Clash {
    /// The caller does not hold the write lock.
    pub fn into_error(self, context: Context<'_>) -> Error {
        let row = self.describe_row(context).ok().flatten();
        let row = row.unwrap_or_else(|| format!("row {} of \"{}\"", self.position, self.part.name(&self.table)));
        let snapshot = self.snapshot;
        let done = match self.deed {
            Deed::Added => {
                format!("inserted into it: snapshot {snapshot} added or changed {row}, which this one would have found")
            }
            Deed::Ended => format!("deleted from it: snapshot {snapshot} changed or deleted {row}"),
        };
        conflict(self.action, &done)
    }

    fn describe_row(&self, context: Context<'_>) -> Result<Option<String>> {
        let shown = match &self.key_columns[..] {
            [] => &self.table.columns[..1],
            keys => keys,
        };
        let mut columns = vec![Column::new(ROW_ID, "", Type::Int64)];
        columns.extend(shown.iter().filter(|column| column.children.is_empty()).cloned());
        let names: Vec<_> = columns.iter().skip(1).map(|column| column.name.clone()).collect();
        for (index, column) in columns.iter_mut().enumerate() {
            column.name = format!("c{index}");
        }
        let only_this_row = [(self.position, self.snapshot)].into_iter().collect();
        let read = PartRead {
            table: self.table.clone(),
            part: self.part.clone(),
            selection: Selection::new(Keep::Listed, only_this_row, Lifetime::default()),
            index: 0,
        };
        let projection = Projection {
            expressions: &Vec::from_iter(columns.iter().map(|column| quote(&column.name))),
            columns: &columns,
            share: 1.0,
        };
        let mut description = None;
        context.engine.read_rows(read, &projection, &mut |cells| {
            let keys = names
                .iter()
                .zip(&cells[1..])
                .map(|(name, cell)| format!("{name} = {}, ", show(cell)));
            description = Some(format!(
                "the row with {}rowid = {}",
                String::from_iter(keys),
                show(&cells[0])
            ));
            Ok(())
        })?;
        Ok(description)
    }
}

fn show(cell: &Value) -> String {
    match cell {
        Value::Null => "NULL".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Text(text) if text.chars().count() <= MOST_CHARACTERS => format!("'{}'", text.escape_debug()),
        Value::Text(text) => format!(
            "'{}…'",
            String::from_iter(text.chars().take(MOST_CHARACTERS)).escape_debug()
        ),
        _ => "…".to_owned(),
    }
}
