//! Creates the tables of the model.

use lake::Result;
use lake::spec::{Column, ColumnId, Declared, SchemaName, Type, quote};
use lake::transaction::{Context, NewConstraint, NewTable, OnConflict};

use super::model::{CHILD, PARENT};
use crate::dice::Dice;
use crate::statement::ID;

/// The second column of each table.
pub const VALUE: &str = "value";
/// Not in the order of their text.
pub const CODES: [&str; 12] = ["m", "c", "x", "a", "q", "k", "z", "b", "t", "f", "y", "d"];

fn key(column: &str, is_primary: bool) -> NewConstraint {
    NewConstraint::Key {
        columns: vec![column.to_owned()],
        is_primary,
        is_inline: false,
    }
}

pub fn create(context: Context<'_>, dice: &mut Dice) -> Result<()> {
    let code = Column {
        declared: Some(Declared::Enum(CODES.map(str::to_owned).into()).into()),
        ..Column::new(ColumnId(0), VALUE, Type::Varchar)
    };
    let index = NewConstraint::Index {
        name: "by_code".to_owned(),
        is_unique: true,
        terms: vec![quote(VALUE)],
        comment: None,
    };
    let reference = NewConstraint::Foreign {
        columns: vec![VALUE.to_owned()],
        parent: PARENT.to_owned(),
        parent_columns: vec![ID.to_owned()],
    };
    let schema = context.require_schema(&SchemaName::main(), None)?.id;
    for (name, second, constraint) in [
        (PARENT, code, dice.choose(&[key(VALUE, false), index])),
        (CHILD, Column::new(ColumnId(0), VALUE, Type::Int64), reference),
    ] {
        let table = NewTable {
            name: name.to_owned(),
            columns: vec![Column::new(ColumnId(0), ID, Type::Int64), second],
            constraints: vec![key(ID, true), constraint],
            ..NewTable::default()
        };
        context.create_table(schema, table, OnConflict::Fail)?;
    }
    Ok(())
}
