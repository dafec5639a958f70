//! The counters of sequences. They move in catalog transactions of their own, which no rollback undoes.

use super::rows::{CatalogRow, SequenceRow};
use super::{Batch, Connection, writes};
use crate::spec::Sequence;
use crate::{Result, values};

/// The first value that nobody has reserved. `None` if none is left.
pub fn next_value(connection: &mut Connection<'_>, sequence: &Sequence) -> Result<Option<i64>> {
    if !connection.has_table(SequenceRow::TABLE.name)? {
        return Ok(sequence.first());
    }
    let mut rows: Vec<SequenceRow> = connection.select("WHERE sequence_uuid = $1", values![&sequence.uuid])?;
    Ok(rows.pop().map_or(sequence.first(), |row| row.next_value))
}

/// Gives the counter the value that `step` makes of it, under the write lock, and returns the earlier one.
pub fn advance(
    mut connection: Connection<'_>,
    sequence: &Sequence,
    step: impl FnOnce(Option<i64>) -> Option<i64>,
) -> Result<Option<i64>> {
    connection.lock_lake()?;
    let earlier = next_value(&mut connection, sequence)?;
    let row = SequenceRow {
        sequence_uuid: sequence.uuid.clone(),
        next_value: step(earlier),
    };
    if row.next_value != earlier {
        let mut batch = Batch::default();
        let keys = vec![sequence.uuid.clone()];
        writes::replace(&mut connection, &mut batch, "sequence_uuid", keys, vec![row])?;
        connection.commit(batch)?;
    }
    Ok(earlier)
}
