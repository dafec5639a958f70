//! Applies a transaction's changes to the newest snapshot, under the rules of `docs/transactions.md`.
//!
//! It compares states and not logs. So it misses a rival whose change was undone, and never blames a commit unjustly.

use std::rc::Rc;

use super::tables::{Key, Table, Tables};
use super::{Draft, History};

/// What a rival has done that the transaction should have failed for.
type Objection = String;

/// One table in the three states that a commit has to reconcile.
struct Sides<'a> {
    key: Key,
    start: &'a Table,
    mine: &'a Table,
    head: &'a Table,
}

fn forbid(has_happened: bool, table: &Table, what: &str) -> Result<(), Objection> {
    if has_happened {
        return Err(format!("table {} {what}", table.name));
    }
    Ok(())
}

pub fn apply_commit(history: &History, draft: &Draft) -> Result<Tables, Objection> {
    let at_start = history.tables_at(draft.start);
    let mut tables = history.tables_at(history.head()).clone();
    for (key, start) in &at_start.0 {
        let head = tables.0.remove(key);
        let was_read = draft.read.contains(key);
        let is_stale = head.as_ref() != Some(start);
        forbid(
            draft.is_serializable && was_read && is_stale,
            start,
            "was read, and has changed",
        )?;
        match (draft.tables.0.get(key), head) {
            (mine, None) => forbid(mine != Some(start), start, "was dropped")?,
            (None, Some(head)) => {
                forbid(head.name != start.name, start, "was renamed")?;
                forbid(
                    was_read && head.rows != start.rows,
                    start,
                    "has other rows than were read",
                )?;
            }
            (Some(mine), Some(head)) => {
                let sides = Sides {
                    key: *key,
                    start,
                    mine,
                    head: &head,
                };
                check_rules(history, draft, &sides)?;
                tables.0.insert(*key, Rc::new(merge(&sides)?));
            }
        }
    }
    for (key, table) in &draft.tables.0 {
        if !at_start.0.contains_key(key) {
            tables.0.insert(*key, table.clone());
        }
    }
    for (key, table) in &tables.0 {
        forbid(tables.key_of(table.name) != Some(*key), table, "exists already")?;
        forbid(
            tables.key_of_lineage(table.lineage) != Some(*key),
            table,
            "is restored already",
        )?;
    }
    Ok(tables)
}

/// The conflicts that the manual promises although the two changes would fit together.
fn check_rules(history: &History, draft: &Draft, sides: &Sides<'_>) -> Result<(), Objection> {
    let Sides { key, start, mine, head } = sides;
    let rival_inserted = !head.rows_unlike(start).is_empty();
    let rival_deleted = !start.rows_unlike(head).is_empty();
    let has_inserted = !mine.rows_unlike(start).is_empty();
    if draft.searched.contains(key) {
        forbid(rival_inserted, start, "has rows that an UPDATE or DELETE has missed")?;
    }
    if draft.restored.contains(key) {
        forbid(rival_inserted || rival_deleted, start, "has changed under a restore")?;
    }
    if has_inserted && history.log_shows_deletes_since(draft.start) {
        forbid(rival_deleted, start, "was deleted from")?;
    }
    Ok(())
}

/// Fails where one change would undo the other.
fn merge(&Sides { start, mine, head, .. }: &Sides<'_>) -> Result<Table, Objection> {
    let mut merged = head.clone();
    if mine.name != start.name {
        forbid(head.name != start.name, start, "was renamed")?;
        merged.name = mine.name;
    }
    if mine.definition != start.definition || mine.rows != start.rows {
        forbid(head.definition != start.definition, start, "was altered")?;
        merged.definition = mine.definition.clone();
    }
    for id in start.rows_unlike(mine) {
        let is_intact = merged.rows.remove(&id).as_ref() == Some(&start.rows[&id]);
        forbid(!is_intact, start, &format!("has lost or changed row {id}"))?;
    }
    for id in mine.rows_unlike(start) {
        let old = merged.rows.insert(id, mine.rows[&id].clone());
        forbid(old.is_some(), start, &format!("has row {id} already"))?;
    }
    Ok(merged)
}
