//! The types that the format lacks. Each is declared over one that it has, which is what other readers see.

use serde::{Deserialize, Serialize};

use super::{Column, ColumnId, Type, find_by_name};

/// The first field of a stored UNION, which numbers the member that a value has.
const UNION_TAG: &str = "union_tag";

/// What a column or field is to its users, where that is not its stored type. The catalog has its JSON form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Declared {
    /// Text that is one of these labels, and ordered as they are.
    Enum(Vec<String>),
    /// A list of this length.
    Array(u32),
    /// A struct of a tag and the members.
    Union,
    /// Text of zeros and ones.
    Bit,
    /// Text of decimal digits.
    Bignum,
    /// Text that compares by this collation.
    Collation(String),
}

impl Declared {
    /// The type that holds its values.
    pub fn stored(&self) -> Type {
        match self {
            Self::Array(_) => Type::List,
            Self::Union => Type::Struct,
            Self::Enum(_) | Self::Bit | Self::Bignum | Self::Collation(_) => Type::Varchar,
        }
    }

    /// Whether the engine orders the values as the stored ones. It applies a collation with a function, which no bounds
    /// are tested against.
    pub fn keeps_order(&self) -> bool {
        matches!(self, Self::Collation(_))
    }

    /// Whether each value has one stored form. Another writer may spell a BIGNUM with leading zeros.
    pub fn keeps_equality(&self) -> bool {
        matches!(self, Self::Enum(_) | Self::Collation(_))
    }
}

/// The field that goes before a UNION's members, under a name that none of them has.
pub fn union_tag(members: &[Column]) -> Column {
    let mut name = UNION_TAG.to_owned();
    while find_by_name(members, &name).is_some() {
        name.push('_');
    }
    Column::new(ColumnId(0), name, Type::UInt8)
}
