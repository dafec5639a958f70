//! What is known of a catalog table, and the macro that declares one along with the struct of its rows.

use super::ColumnKind;
use crate::Result;
use crate::catalog::Row;
use crate::engine::Database;
use crate::spec::{FormatVersion, Value, quote};

/// A whole row of one catalog table.
pub trait CatalogRow: Sized {
    /// The table that holds such rows.
    const TABLE: CatalogTable;

    /// One cell for each column that the table has in a version, in order. Newer fields are left out.
    fn into_cells(self, version: FormatVersion) -> Vec<Value>;

    /// Takes from a result the cells that [`Self::into_cells`] would give. Newer fields get their defaults. It fails
    /// with `Damaged` if a cell does not fit its field.
    fn read(row: &mut Row<'_>, version: FormatVersion) -> Result<Self>;
}

/// A table of the catalog, through all versions of the format.
#[derive(Clone, Copy, Debug)]
pub struct CatalogTable {
    /// Unquoted, and without the schema.
    pub name: &'static str,
    /// The first version that has the table.
    pub since: FormatVersion,
    /// The official extension inserts by position, so the order is part of the format.
    pub(super) columns: &'static [CatalogColumn],
}

/// A column of a [`CatalogTable`].
#[derive(Clone, Copy, Debug)]
pub struct CatalogColumn {
    /// Unquoted.
    pub name: &'static str,
    pub kind: ColumnKind,
    pub constraint: Option<Constraint>,
    /// The first version in which the table, if it exists, has the column.
    pub since: FormatVersion,
}

/// What the database enforces of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    PrimaryKey,
    NotNull,
}

impl CatalogTable {
    /// Its columns in a version, in order.
    pub fn columns(&self, version: FormatVersion) -> impl Iterator<Item = &'static CatalogColumn> + use<> {
        self.columns.iter().filter(move |column| column.since <= version)
    }

    /// The select list whose cells [`CatalogRow::read`] takes.
    pub fn select_list(&self, version: FormatVersion) -> String {
        // Unquoted, because SQLite takes a quoted name that it does not know for a string.
        let names: Vec<_> = self.columns(version).map(|column| column.name).collect();
        names.join(", ")
    }

    /// The statement that creates it, in a schema that exists.
    pub fn create_sql(&self, database: &dyn Database, version: FormatVersion) -> String {
        let define = |column: &CatalogColumn| {
            let constraint = match column.constraint {
                Some(Constraint::PrimaryKey) => " PRIMARY KEY",
                Some(Constraint::NotNull) => " NOT NULL",
                None => "",
            };
            let sql_type = column.kind.sql_type(database.dialect());
            format!("{} {sql_type}{constraint}", quote(column.name))
        };
        let columns: Vec<_> = self.columns(version).map(define).collect();
        format!(
            "CREATE TABLE {}{}({})",
            database.prefix(),
            self.name,
            columns.join(", ")
        )
    }
}

/// The column that a field stands for. A field named by one of Rust's keywords is written as `r#type`.
pub(super) const fn column_name(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        _ => field,
    }
}

/// Declares the struct of a table's rows, and implements [`CatalogRow`] for it.
///
/// ```text
/// catalog_table! {
///     /// What a row stands for.
///     ExampleRow in "ducklake_example" [since V0_2] {
///         example_id: ObjectId [PrimaryKey],
///         note: Option<String> [since V0_3],
///     }
/// }
/// ```
///
/// A field's type is a [`Field`](super::Field). In brackets it may have a [`Constraint`], or the version that added it.
macro_rules! catalog_table {
    (
        $(#[$doc:meta])*
        $row:ident in $name:literal $([$($table_note:ident)+])? {
            $($(#[$field_doc:meta])* $field:ident: $type:ty $([$($note:ident)+])?,)+
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $row {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl super::CatalogRow for $row {
            const TABLE: super::CatalogTable = super::CatalogTable {
                name: $name,
                since: catalog_table!(@since $($($table_note)+)?),
                columns: &[$(super::CatalogColumn {
                    name: super::table::column_name(stringify!($field)),
                    kind: <$type as super::Field>::KIND,
                    constraint: catalog_table!(@constraint $($($note)+)?),
                    since: catalog_table!(@since $($($note)+)?),
                }),+],
            };

            fn into_cells(self, version: $crate::spec::FormatVersion) -> Vec<$crate::spec::Value> {
                let mut cells = Vec::with_capacity(Self::TABLE.columns.len());
                $(if catalog_table!(@since $($($note)+)?) <= version {
                    cells.push(self.$field.into());
                })+
                cells
            }

            #[allow(unused_variables, reason = "only a table that has gained columns needs the version")]
            fn read(
                row: &mut $crate::catalog::Row<'_>,
                version: $crate::spec::FormatVersion,
            ) -> $crate::Result<Self> {
                Ok(Self {
                    $($field: catalog_table!(@read row, version, $($($note)+)?),)+
                })
            }
        }
    };
    (@since since $version:ident) => { $crate::spec::FormatVersion::$version };
    (@since $($constraint:ident)?) => { $crate::spec::FormatVersion::OLDEST };
    (@constraint $constraint:ident) => { Some(super::Constraint::$constraint) };
    (@constraint $(since $version:ident)?) => { None };
    (@read $row:ident, $version:ident, since $since:ident) => {
        if $crate::spec::FormatVersion::$since <= $version { $row.get()? } else { Default::default() }
    };
    (@read $row:ident, $version:ident, $($constraint:ident)?) => { $row.get()? };
}

pub(super) use catalog_table;
