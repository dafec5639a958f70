//! What a transaction has touched, as far as that bears on conflicts other than those over single rows.

use std::collections::BTreeSet;

use super::Draft;
use super::tables::{Key, Tables};
use crate::statement::Alter;

/// How far a transaction has changed definitions. Each kind disturbs more rivals than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definitions {
    #[default]
    Kept,
    /// Names, new columns and sort orders.
    Added,
    /// In any other way that leaves the rows valid.
    Altered,
    /// It has dropped a column, which no later file may hold.
    Narrowed,
    /// It has created, dropped or restored a table.
    Replaced,
}

impl Definitions {
    pub fn of(alter: &Alter) -> Self {
        match alter {
            Alter::AddColumn(_) | Alter::RenameColumn(..) | Alter::SortBy(_) => Self::Added,
            Alter::WidenColumn(_) | Alter::PartitionBy(_) => Self::Altered,
            Alter::DropColumn(_) => Self::Narrowed,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    names: BTreeSet<&'static str>,
    lineages: BTreeSet<Key>,
    pub(super) definitions: Definitions,
    pub(super) changes_rows: bool,
    pub(super) adds_files: bool,
    pub(super) moves_rows: bool,
    pub(super) rewrites: bool,
}

impl Footprint {
    /// That of maintenance which commits by itself.
    pub fn of_upkeep(tables: &Tables) -> Self {
        Self {
            lineages: tables.all().map(|table| table.lineage).collect(),
            moves_rows: true,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, name: &'static str, tables: &Tables) {
        self.names.insert(name);
        self.lineages.extend(tables.named(name).map(|table| table.lineage));
    }

    pub(super) fn define(&mut self, definitions: Definitions) {
        self.definitions = self.definitions.max(definitions);
    }

    /// Whether this rival's footprint can fail a transaction whichever rows the two have changed.
    pub(super) fn may_fail(&self, draft: &Draft) -> bool {
        let mine = &draft.footprint;
        if self.names.is_disjoint(&mine.names) && self.lineages.is_disjoint(&mine.lineages) {
            return false;
        }
        let tolerated = match mine.definitions {
            Definitions::Replaced => return true,
            Definitions::Added | Definitions::Altered | Definitions::Narrowed => Definitions::Kept,
            Definitions::Kept if draft.is_serializable => Definitions::Kept,
            Definitions::Kept if draft.is_single_statement => Definitions::Altered,
            Definitions::Kept => Definitions::Added,
        };
        // Its log does not tell the rows that it moved from those that it changed.
        let hides_moves = self.rewrites && self.changes_rows;
        self.definitions > tolerated
            || (self.moves_rows && mine.moves_rows)
            || (mine.adds_files && (self.adds_files || self.moves_rows))
            || hides_moves
    }
}
