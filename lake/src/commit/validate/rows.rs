//! The rules on a table's rows that go by whole tables. Those that go by row are in `catch_up`.

use super::{Check, rival_has};
use crate::commit::rivals::{LOG_INCOMPLETE, Logged, Rivals};
use crate::spec::ObjectId;
use crate::transaction::RivalChange;

pub(super) fn no_rival_change(rivals: &Rivals<'_>, table: ObjectId, change: RivalChange) -> Check {
    let has = |kind| rivals.log.has(table, kind);
    let (has_happened, done) = match change {
        RivalChange::Insert => (
            has(Logged::FileInsert) || has(Logged::InlinedInsert),
            "inserted into it",
        ),
        RivalChange::Flush => (has(Logged::Flush), "flushed its inlined data"),
    };
    if has_happened {
        return rival_has(done);
    }
    if !rivals.log.is_complete() {
        return rival_has(LOG_INCOMPLETE);
    }
    Ok(())
}

pub(super) fn not_compacted(rivals: &Rivals<'_>, table: ObjectId) -> Check {
    if rivals.log.may_have(table, Logged::Compaction) {
        return rival_has("compacted it");
    }
    Ok(())
}

pub(super) fn inlined_tables_vacated(rivals: &Rivals<'_>, table: ObjectId, flushed: &[String]) -> Check {
    for (name, last_insert) in rivals.catalog.last_inlined_inserts(table)? {
        let moved_through = flushed.contains(name).then_some(rivals.start.id);
        if *last_insert > moved_through {
            return rival_has("inlined rows into it, which flush_inlined_data can move");
        }
    }
    Ok(())
}
