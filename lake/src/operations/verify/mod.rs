//! Looks for damage to a lake, as it is committed now.

mod constraints;
mod contents;
mod files;
mod findings;
mod inlined;
mod invariants;
mod row_tests;

use std::sync::Arc;

use findings::Findings;
pub use findings::Problem;

use crate::catalog::namespace::{self, Namespace};
use crate::catalog::relations::{self, Wanted};
use crate::catalog::snapshots;
use crate::catalog::stats::TableStats;
use crate::spec::{Relation, Snapshot, SnapshotId, Table};
use crate::state::{Access, Span, WantedFiles, load};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

/// How much is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The catalog, and the size of each file.
    Shallow,
    /// Every live file too.
    Deep,
}

/// Every problem once, in order. A sound lake has none, even while others write to it.
///
/// It changes nothing, and ignores the transaction's snapshot and its changes. It fails only if it cannot look.
pub fn verify(context: Context<'_>, depth: Depth) -> Result<Vec<Problem>> {
    loop {
        match find_problems(context, depth) {
            // Others may expire the snapshot that was the newest.
            Err(error) if error.kind == ErrorKind::Conflict => context.access().check_interrupt()?,
            outcome => return outcome,
        }
    }
}

fn find_problems(context: Context<'_>, depth: Depth) -> Result<Vec<Problem>> {
    let access = context.access();
    let mut findings = Findings::default();
    invariants::check(access, &mut findings)?;
    files::check(access, &mut findings)?;
    let head = snapshots::head_from(&mut access.connect()?, SnapshotId(0));
    if let Some(head) = findings.unless_damaged("the newest snapshot", head)? {
        check_relations(context, head, depth, &mut findings)?;
    }
    // Maintenance may have removed a file since its row was read.
    if !findings.of_files.is_empty() {
        let registered = files::registered_paths(access)?;
        findings.of_files.retain(|found| registered.contains(&found.path));
    }
    Ok(findings.into_problems())
}

fn load_definitions(access: Access<'_>, head: &Snapshot) -> Result<(Namespace, Vec<Relation>)> {
    let mut connection = access.connect()?;
    let namespace = namespace::load(&mut connection, head, access.lake.home.data_path())?;
    let relations = relations::load(&mut connection, head, &namespace, Wanted::All)?;
    Ok((namespace, relations))
}

fn check_relations(context: Context<'_>, head: Snapshot, depth: Depth, findings: &mut Findings) -> Result<()> {
    let access = context.access();
    let definitions = load_definitions(access, &head);
    let Some((namespace, relations)) = findings.unless_damaged("the lake's definitions", definitions)? else {
        return Ok(());
    };
    for (index, relation) in relations.iter().enumerate() {
        access.check_interrupt()?;
        access.engine.report_progress(index as f64 / relations.len() as f64);
        let schema = namespace.schemas.get(&relation.schema());
        let schema = schema.map_or_else(|| "?".to_owned(), |schema| schema.name.to_string());
        let object = format!("{} {schema}.{}", relation.kind(), relation.name());
        match relation {
            Relation::Table(table) => check_table(context, table, &object, head, depth, findings)?,
            Relation::Damaged(table) => {
                findings.report(&object, &table.problem, "Correct its rows in the catalog, or drop it");
            }
            Relation::View(view) => {
                if let Some(damage) = &view.damage {
                    findings.report(&object, damage, "Replace the view");
                }
            }
        }
    }
    Ok(())
}

fn check_table(
    context: Context<'_>,
    table: &Arc<Table>,
    object: &str,
    head: Snapshot,
    depth: Depth,
    findings: &mut Findings,
) -> Result<()> {
    let access = context.access();
    let stats = TableStats::load(&mut access.connect()?, table.id);
    findings.unless_damaged(object, stats)?;
    let data = load(access, table, Span::at(head), WantedFiles::All);
    let Some(data) = findings.unless_damaged(object, data)? else {
        return Ok(());
    };
    inlined::check(context.engine, table, &data, object, findings)?;
    if depth == Depth::Deep {
        contents::check(context, table, &data, object, findings)?;
        constraints::check(context, table, head, object, findings)?;
    }
    Ok(())
}
