//! Applies a transaction's changes to the newest snapshot, under the rules of `docs/transactions.md`.

use std::rc::Rc;

use super::row_rule::{self, Certainty};
use super::tables::{Table, Tables};
use super::{Draft, History};

/// What a rival has done that the transaction should have failed for.
type Objection = String;

/// One table in the three states that a commit has to reconcile.
struct Sides<'a> {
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
    if let Some(objection) = row_rule::conflict(history, draft, Certainty::Must) {
        return Err(objection);
    }
    let at_start = history.tables_at(draft.start);
    let mut tables = history.tables_at(history.head()).clone();
    for (key, start) in &at_start.0 {
        let head = tables.0.remove(key);
        let is_redefined = head
            .as_ref()
            .is_none_or(|head| (head.name, &head.definition) != (start.name, &start.definition));
        let was_read = draft.is_serializable && draft.read.contains(key);
        forbid(was_read && is_redefined, start, "was read, and has changed")?;
        match (draft.tables.0.get(key), head) {
            (mine, None) => forbid(mine != Some(start), start, "was dropped")?,
            (None, Some(head)) => forbid(head.name != start.name, start, "was renamed")?,
            (Some(mine), Some(head)) => {
                let sides = Sides {
                    start,
                    mine,
                    head: &head,
                };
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

/// Fails where one change would undo the other.
fn merge(&Sides { start, mine, head }: &Sides<'_>) -> Result<Table, Objection> {
    let mut merged = head.clone();
    if mine.name != start.name {
        forbid(head.name != start.name, start, "was renamed")?;
        merged.name = mine.name;
    }
    if mine.definition != start.definition {
        forbid(head.definition != start.definition, start, "was altered")?;
        merged.definition = mine.definition.clone();
    }
    for id in start.rows_unlike(mine) {
        merged.rows.remove(&id);
    }
    for id in mine.rows_unlike(start) {
        let old = merged.rows.insert(id, mine.rows[&id].clone());
        forbid(old.is_some(), start, &format!("has row {id} already"))?;
    }
    Ok(merged)
}
