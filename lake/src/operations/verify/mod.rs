//! Looks for damage to a lake, as it is committed now.

mod contents;
mod files;
mod invariants;

use crate::catalog::relations::{self, Wanted};
use crate::catalog::stats::TableStats;
use crate::catalog::{namespace, snapshots};
use crate::spec::{Relation, Snapshot, SnapshotId};
use crate::state::{Span, WantedFiles, load};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

const REPAIR_CATALOG: &str = "Correct the row in the catalog, or restore the catalog from a backup";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub object: String,
    pub problem: String,
    pub remedy: &'static str,
}

/// Separates what is wrong with the thing that was read from what is wrong with the reading.
fn unless_damaged<T>(
    outcome: Result<T>,
    object: impl FnOnce() -> String,
    problems: &mut Vec<Problem>,
) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::MissingTable) => {
            problems.push(Problem {
                object: object(),
                problem: error.message,
                remedy: REPAIR_CATALOG,
            });
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// `deep` reads every live file.
pub fn verify(context: Context<'_>, deep: bool) -> Result<Vec<Problem>> {
    loop {
        match find_problems(context, deep) {
            // Others may expire the snapshot that was the newest.
            Err(error) if error.kind == ErrorKind::Conflict => context.access().check_interrupt()?,
            outcome => return outcome,
        }
    }
}

fn find_problems(context: Context<'_>, deep: bool) -> Result<Vec<Problem>> {
    let mut problems = invariants::check(context.access())?;
    let mut of_files = files::check(context.access(), &mut problems)?;
    let head = snapshots::head_from(&mut context.access().connect()?, SnapshotId(0));
    if let Some(head) = unless_damaged(head, || "the newest snapshot".to_owned(), &mut problems)? {
        check_relations(context, head, deep, &mut problems, &mut of_files)?;
    }
    // Maintenance may have removed a file since its row was read.
    if !of_files.is_empty() {
        let registered = files::registered_paths(context.access())?;
        problems.extend(
            of_files
                .into_iter()
                .filter(|(path, _)| registered.contains(path))
                .map(|(_, problem)| problem),
        );
    }
    problems.sort();
    problems.dedup();
    Ok(problems)
}

fn check_relations(
    context: Context<'_>,
    head: Snapshot,
    deep: bool,
    problems: &mut Vec<Problem>,
    of_files: &mut Vec<(String, Problem)>,
) -> Result<()> {
    let definitions = (|| {
        let mut connection = context.access().connect()?;
        let namespace = namespace::load(&mut connection, &head, &context.lake().data_path)?;
        Ok((
            relations::load(&mut connection, &head, &namespace, Wanted::All)?,
            namespace,
        ))
    })();
    let Some((relations, namespace)) = unless_damaged(definitions, || "the lake's definitions".to_owned(), problems)?
    else {
        return Ok(());
    };
    for (index, relation) in relations.iter().enumerate() {
        context.access().check_interrupt()?;
        context.engine.report_progress(index as f64 / relations.len() as f64);
        let schema = namespace
            .schemas
            .get(&relation.schema())
            .map_or("?", |schema| &schema.name);
        let object = format!("{} {schema}.{}", relation.kind(), relation.name());
        match relation {
            Relation::Damaged(table) => problems.push(Problem {
                object,
                problem: table.problem.clone(),
                remedy: "Correct its rows in the catalog, or drop it",
            }),
            Relation::Table(table) => {
                unless_damaged(
                    TableStats::load(&mut context.access().connect()?, table.id),
                    || object.clone(),
                    problems,
                )?;
                let loaded = load(context.access(), table, Span::at(head), WantedFiles::All);
                if let Some(data) = unless_damaged(loaded, || object.clone(), problems)? {
                    contents::check_inlined(context.engine, table, &data, &object, problems)?;
                    if deep {
                        let found = contents::check_files(context, table, &data, &object, of_files)?;
                        of_files.extend(found);
                    }
                }
            }
            Relation::View(view) => problems.extend(view.damage.clone().map(|problem| Problem {
                object,
                problem,
                remedy: "Replace the view",
            })),
        }
    }
    Ok(())
}
