//! Compares two definitions of one table or view.

use std::sync::Arc;

use crate::spec::{Column, Constraint, DefaultValue, Relation, Table, Type, find_by_id, walk};

/// Whether they are equal apart from their names, and from the types that their columns had before.
pub(crate) fn same_but_for_name(left: &Relation, right: &Relation) -> bool {
    without_name_and_history(left) == without_name_and_history(right)
}

fn without_name_and_history(relation: &Relation) -> Relation {
    let mut relation = relation.renamed("");
    if let Relation::Table(table) = &mut relation {
        forget_former_types(&mut Arc::make_mut(table).columns);
    }
    relation
}

fn forget_former_types(columns: &mut [Column]) {
    for column in columns {
        column.former_types.clear();
        forget_former_types(&mut column.children);
    }
}

/// Whether `after` has a column or field that was dropped before `before`. Files that were rewritten under `before`
/// lack its values.
pub(crate) fn revives_column(before: &Table, after: &Table) -> bool {
    walk(&after.columns)
        .any(|column| column.id < before.next_column_id && find_by_id(&before.columns, column.id).is_none())
}

/// Whether a table has come to refer to this one, which may then need its rows.
pub(crate) fn has_new_children(present: &Table, seen: &Table) -> bool {
    let was_known = |uuid: &String| seen.children().any(|child| child.uuid == *uuid);
    present.children().any(|child| !was_known(&child.uuid))
}

/// Which of a rival's alterations a change to the rows commits beside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tolerance {
    /// New columns, names, comments and sort orders.
    #[default]
    Additions,
    /// All that leave the rows valid. A statement outside a transaction then counts as if it had come first.
    AllSound,
}

/// Whether rows that were written under `seen` can be committed under `present`.
pub(crate) fn takes_rows_of(present: &Table, seen: &Table, tolerance: Tolerance) -> bool {
    let is_lenient = tolerance == Tolerance::AllSound;
    let keeps_column = |old: &Column| match find_by_id(&present.columns, old.id) {
        // The new files would hold values that everybody takes for gone, and that no rewrite would erase.
        None => false,
        Some(new) if is_lenient => keeps_values(old, new) && (new.nullable || !old.nullable),
        Some(new) => (new.ty, new.nullable, &new.default) == (old.ty, old.nullable, &old.default),
    };
    // Rows without the column read its initial default, which must be what an insert would have given them.
    let can_be_absent = |new: &Column| {
        (new.nullable || new.initial_default.is_some()) && !matches!(new.default, DefaultValue::Expression(_))
    };
    let was_checked = |constraint: &Constraint| !constraint.limits_new_rows() || seen.constraints.contains(constraint);
    let mut added = walk(&present.columns).filter(|column| find_by_id(&seen.columns, column.id).is_none());
    walk(&seen.columns).all(keeps_column)
        && added.all(can_be_absent)
        && present.constraints.iter().all(was_checked)
        && !revives_column(seen, present)
        && (is_lenient || present.partitioning == seen.partitioning)
}

/// Text need not be JSON, and the bounds of some types mean other values in the wider one.
fn keeps_values(old: &Column, new: &Column) -> bool {
    old.ty == new.ty || (old.ty != Type::Float32 && !matches!(new.ty, Type::Json | Type::Variant))
}
