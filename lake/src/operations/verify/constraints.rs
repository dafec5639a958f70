//! Finds rows that break a constraint, as those of a writer that does not know it can.

use std::sync::Arc;

use super::findings::Findings;
use crate::spec::{Snapshot, Table};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

const MEND_ROWS: &str = "Update or delete such rows. Other writers do not enforce this extension's constraints";

/// Reports one row for each constraint that any breaks.
pub(super) fn check(
    context: Context<'_>,
    table: &Arc<Table>,
    head: Snapshot,
    object: &str,
    findings: &mut Findings,
) -> Result<()> {
    let mut columns = table.columns.iter();
    let has_rules = !table.constraints.is_empty()
        || columns.any(|column| column.generated.is_some() || column.narrows_stored_type());
    if !has_rules || context.require_engine_types(table, &table.columns).is_err() {
        return Ok(());
    }
    let rows = context.subject(table, Some(head))?;
    let mut report = |outcome: Result<()>| match outcome {
        Err(error)
            if matches!(
                error.kind,
                ErrorKind::Interrupted | ErrorKind::Permission | ErrorKind::Conflict
            ) =>
        {
            Err(error)
        }
        // A file that cannot be read has its own report.
        Err(error) if !matches!(error.kind, ErrorKind::Io | ErrorKind::Damaged) => {
            findings.report(object, &error.message, MEND_ROWS);
            Ok(())
        }
        _ => Ok(()),
    };
    for column in &table.columns {
        report(context.require_declared_values(&rows, column))?;
    }
    for check in table.checks() {
        report(context.require_check(&rows, check))?;
    }
    for constraint in &table.constraints {
        report(context.require_unique(&rows, constraint))?;
    }
    for reference in context.references_from(table, Some(head))? {
        report(context.require_parents(&rows, &reference))?;
    }
    Ok(())
}
