//! Compares two definitions of one table or view.

use std::sync::Arc;

use crate::spec::{Column, Relation, Table, find_by_id, walk};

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
