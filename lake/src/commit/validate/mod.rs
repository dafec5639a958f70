//! Judges what a transaction relies on against what its rivals have done. The rules that go by row are in `catch_up`.
//!
//! It is pure: no connection, engine or lock is within its reach.

mod added_files;
mod definitions;
mod records;
mod rows;
#[cfg(test)]
mod tests;

use super::rivals::{Question, Rivals};
use crate::Error;
use crate::error::conflict;
use crate::transaction::{Condition, Requirement};

#[derive(Debug)]
pub(super) enum Verdict {
    Holds,
    /// Has the error for the user.
    Broken(Error),
    /// It depends on a fact that the rivals lack. With the answer, the same question is not asked again.
    Needs(Question),
}

/// Tells whether the requirement still holds at the rivals' head. It asks only for facts that can change the verdict.
pub(super) fn judge(requirement: &Requirement, rivals: &Rivals<'_>) -> Verdict {
    match check(&requirement.condition, rivals) {
        Ok(()) => Verdict::Holds,
        Err(Objection::RivalHas(done)) => Verdict::Broken(conflict(&requirement.action, &done)),
        Err(Objection::Conflict(error)) => Verdict::Broken(error),
        Err(Objection::Needs(question)) => Verdict::Needs(question),
    }
}

/// Why a condition cannot be said to hold.
enum Objection {
    /// What a rival has done, in words that follow "another transaction has".
    RivalHas(String),
    /// For a conflict that can name the action more exactly than the requirement does.
    Conflict(Error),
    Needs(Question),
}

impl From<Question> for Objection {
    fn from(question: Question) -> Self {
        Self::Needs(question)
    }
}

type Check = Result<(), Objection>;

fn rival_has(done: impl Into<String>) -> Check {
    Err(Objection::RivalHas(done.into()))
}

fn check(condition: &Condition, rivals: &Rivals<'_>) -> Check {
    match condition {
        Condition::SchemaNameFree { parent, name, dropped } => {
            definitions::schema_name_free(rivals, *parent, name, dropped)
        }
        Condition::SchemaEmptied {
            schema,
            dropped_relations,
            dropped_macros,
            dropped_schemas,
        } => definitions::schema_emptied(rivals, *schema, *dropped_relations, dropped_macros, dropped_schemas),
        Condition::MacroExists(id) => definitions::macro_exists(rivals, *id, "dropped it"),
        // A macro that replaces another has a new id.
        Condition::MacroUnchanged(id) => definitions::macro_exists(rivals, *id, "dropped or replaced it"),
        Condition::MacroNameFree { created, dropped } => definitions::macro_name_free(rivals, created, dropped),
        Condition::RelationNameFree { schema, name, vacated } => {
            definitions::relation_name_free(rivals, *schema, name, vacated)
        }
        Condition::DefinitionUnchanged { seen, aspect, proof } => definitions::unchanged(rivals, seen, *aspect, *proof),
        Condition::NotRestored { uuid } => definitions::not_restored(rivals, uuid),
        Condition::InlinedTablesVacated { table, flushed } => rows::inlined_tables_vacated(rivals, *table, flushed),
        Condition::NoRivalChange(table, change) => rows::no_rival_change(rivals, *table, *change),
        Condition::NotCompacted(table) => rows::not_compacted(rivals, *table),
        Condition::FilesNotAdded { table, paths } => added_files::not_added(rivals, table, paths),
        Condition::TagUnchanged { name, seen } => records::tag_unchanged(rivals, name, *seen),
        Condition::SnapshotSurvives(snapshot) => records::snapshot_survives(rivals, *snapshot),
        Condition::BatchIsLast { app, seen } => records::batch_is_last(rivals, app, *seen),
        Condition::BatchesUnchanged(seen) => records::batches_unchanged(rivals, seen),
    }
}
