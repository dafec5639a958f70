//! Keys, checks and indexes. The catalog has their JSON form, in which columns go by id.

use serde::{Deserialize, Serialize};

use super::{Column, ColumnId, Table};

/// SQL over a table's top-level columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Formula {
    /// As it was written, so that any writer can rename the columns.
    pub sql: String,
    /// The columns that it mentions, each once and with the name that it has for it.
    pub inputs: Vec<(ColumnId, String)>,
}

impl Formula {
    /// Whether it mentions the column.
    pub fn uses(&self, column: ColumnId) -> bool {
        self.inputs.iter().any(|(id, _)| *id == column)
    }

    /// The inputs, under the names that the SQL has for them. Any that is not among `columns` is left out.
    pub fn columns(&self, columns: &[Column]) -> Vec<Column> {
        let named = |(id, name): &(ColumnId, String)| {
            let column = columns.iter().find(|column| column.id == *id)?;
            Some(Column {
                name: name.clone(),
                ..column.clone()
            })
        };
        self.inputs.iter().filter_map(named).collect()
    }
}

/// Another table of the same schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableLink {
    /// Unlike its id, this is known before the table is committed.
    pub uuid: String,
    /// The name that it had when the link was made, which is the quickest way to find it.
    pub name: String,
}

impl TableLink {
    /// A link to the table.
    pub fn to(table: &Table) -> Self {
        Self {
            uuid: table.uuid.clone(),
            name: table.name.clone(),
        }
    }
}

/// PRIMARY KEY or UNIQUE.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UniqueKey {
    /// In the order in which they were given.
    pub columns: Vec<ColumnId>,
    /// Its columns are then NOT NULL too.
    pub is_primary: bool,
    /// Whether it was written in its column's definition.
    pub is_inline: bool,
}

/// A row whose columns all have values needs a row with those values in the parent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Those of the table that has the constraint, the child.
    pub columns: Vec<ColumnId>,
    /// `None` for the table itself.
    pub parent: Option<TableLink>,
    /// Those of one of the parent's keys. The names find them in a parent that was dropped and restored.
    pub parent_columns: Vec<(ColumnId, String)>,
}

/// What `CREATE INDEX` has made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    /// Unique among the indexes of its schema, ignoring ASCII case.
    pub name: String,
    /// Any other is only listed.
    pub is_unique: bool,
    /// Columns or expressions.
    pub terms: Vec<Formula>,
    /// The text of `COMMENT ON INDEX`.
    pub comment: Option<String>,
}

/// A rule for a table's rows, other than NOT NULL. Other writers do not know it, so no query may rely on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    /// No two rows have the same values, unless one of those is NULL.
    Key(UniqueKey),
    /// The formula is false for no row.
    Check(Formula),
    /// On the child.
    Foreign(ForeignKey),
    /// On the parent, for each other table with a foreign key to it.
    ReferencedBy(TableLink),
    /// A unique one is like a key.
    Index(Index),
}

impl Constraint {
    /// The ids of the table's columns in it. One may come several times.
    pub fn columns(&self) -> Vec<ColumnId> {
        self.clone().columns_mut().into_iter().map(|id| *id).collect()
    }

    /// The same, to give the columns other ids.
    pub(crate) fn columns_mut(&mut self) -> Vec<&mut ColumnId> {
        fn ids(named: &mut [(ColumnId, String)]) -> impl Iterator<Item = &mut ColumnId> {
            named.iter_mut().map(|(id, _)| id)
        }
        match self {
            Self::Key(key) => key.columns.iter_mut().collect(),
            Self::Check(formula) => ids(&mut formula.inputs).collect(),
            Self::Foreign(key) => {
                let own_referenced = ids(&mut key.parent_columns).filter(|_| key.parent.is_none());
                key.columns.iter_mut().chain(own_referenced).collect()
            }
            Self::ReferencedBy(_) => Vec::new(),
            Self::Index(index) => index.terms.iter_mut().flat_map(|term| ids(&mut term.inputs)).collect(),
        }
    }

    /// Whether a new row can break it.
    pub(crate) fn limits_new_rows(&self) -> bool {
        match self {
            Self::Key(_) | Self::Check(_) | Self::Foreign(_) => true,
            Self::ReferencedBy(_) => false,
            Self::Index(index) => index.is_unique,
        }
    }
}

impl Table {
    /// The top-level column with this id.
    pub fn column(&self, id: ColumnId) -> Option<&Column> {
        self.columns.iter().find(|column| column.id == id)
    }

    /// Its PRIMARY KEY and UNIQUE constraints.
    pub fn keys(&self) -> impl Iterator<Item = &UniqueKey> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Key(key) => Some(key),
            _ => None,
        })
    }

    /// Its CHECK constraints.
    pub fn checks(&self) -> impl Iterator<Item = &Formula> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Check(formula) => Some(formula),
            _ => None,
        })
    }

    /// Those in which it is the child.
    pub fn foreign_keys(&self) -> impl Iterator<Item = &ForeignKey> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Foreign(key) => Some(key),
            _ => None,
        })
    }

    /// The other tables that refer to it, unless another writer has dropped them.
    pub fn children(&self) -> impl Iterator<Item = &TableLink> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::ReferencedBy(child) => Some(child),
            _ => None,
        })
    }

    /// Whether a foreign key, perhaps its own, refers to its rows.
    pub fn is_referenced(&self) -> bool {
        self.children().next().is_some() || self.foreign_keys().any(|key| key.parent.is_none())
    }

    /// Unique or not.
    pub fn indexes(&self) -> impl Iterator<Item = &Index> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Index(index) => Some(index),
            _ => None,
        })
    }
}
