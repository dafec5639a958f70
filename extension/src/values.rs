//! Between the lake's values and the plain structs of the bridge.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::engine::OpenFile;
use lake::scan::Terms;
use lake::spec::{Column, ColumnId, Declared, DefaultValue, SortKey, Type, Value, union_tag};
use lake::{Result, error};

use crate::bridge::ffi::{self, Cell, CellKind, DefaultKind, Field, Text};
use crate::catalog::schemas;

impl<T: Into<String>> From<Option<T>> for Text {
    fn from(text: Option<T>) -> Self {
        Self {
            is_null: text.is_none(),
            value: text.map(Into::into).unwrap_or_default(),
        }
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        (!self.is_null).then_some(&self.value)
    }

    pub fn owned(&self) -> Option<String> {
        self.get().map(str::to_owned)
    }
}

pub fn texts(texts: &[Text]) -> Vec<Option<String>> {
    texts.iter().map(Text::owned).collect()
}

pub fn pair(name: impl Into<String>, value: impl Into<String>) -> ffi::Pair {
    ffi::Pair {
        name: name.into(),
        value: value.into(),
    }
}

impl From<&Value> for Cell {
    fn from(value: &Value) -> Self {
        let empty = |kind| Self {
            kind,
            number: 0,
            bytes: Vec::new(),
            native: SharedPtr::null(),
        };
        match value {
            Value::Null => empty(CellKind::Null),
            Value::Bool(flag) => Self {
                number: (*flag).into(),
                ..empty(CellKind::Bool)
            },
            Value::Int(number) => Self {
                number: *number,
                ..empty(CellKind::Int)
            },
            Value::Text(text) => Self {
                bytes: text.clone().into_bytes(),
                ..empty(CellKind::Text)
            },
            Value::Bytes(bytes) => Self {
                bytes: bytes.clone(),
                ..empty(CellKind::Bytes)
            },
            Value::Native(opaque) => match opaque.downcast_ref() {
                Some(native) => Self {
                    native: SharedPtr::clone(native),
                    ..empty(CellKind::Native)
                },
                None => empty(CellKind::Null),
            },
        }
    }
}

impl From<Cell> for Value {
    fn from(cell: Cell) -> Self {
        match cell.kind {
            CellKind::Text => match String::from_utf8(cell.bytes) {
                Ok(text) => Self::Text(text),
                Err(error) => Self::Bytes(error.into_bytes()),
            },
            CellKind::Int => Self::Int(cell.number),
            CellKind::Bytes => Self::Bytes(cell.bytes),
            CellKind::Native => Self::Native(Arc::new(cell.native)),
            _ => Self::Null,
        }
    }
}

impl From<&Column> for Field {
    fn from(column: &Column) -> Self {
        let (default_kind, default_text) = match &column.default {
            DefaultValue::None => (DefaultKind::None, String::new()),
            DefaultValue::Literal(text) => (DefaultKind::Literal, text.clone()),
            DefaultValue::Expression(sql) => (DefaultKind::Expression, sql.clone()),
        };
        let (declared, parameters) = match column.declared.as_deref() {
            None => ("", Vec::new()),
            Some(Declared::Enum(labels)) => ("ENUM", labels.clone()),
            Some(Declared::Array(length)) => ("ARRAY", vec![length.to_string()]),
            Some(Declared::Union) => ("UNION", Vec::new()),
            Some(Declared::Bit) => ("BIT", Vec::new()),
            Some(Declared::Bignum) => ("BIGNUM", Vec::new()),
            Some(Declared::Collation(name)) => ("COLLATE", vec![name.clone()]),
        };
        Self {
            id: column.id.0,
            declared: declared.to_owned(),
            parameters,
            name: column.name.clone(),
            type_name: match &column.crs {
                Some(crs) => format!("GEOMETRY({crs})"),
                None => column.ty.sql(),
            },
            children: fields(&column.children),
            nullable: column.nullable,
            default_kind,
            default_text,
            comment: column.comment.clone().into(),
        }
    }
}

pub fn fields(columns: &[Column]) -> Vec<Field> {
    columns.iter().map(Field::from).collect()
}

impl From<&Terms> for ffi::Terms {
    fn from(terms: &Terms) -> Self {
        Self {
            columns: fields(&terms.columns),
            expressions: terms.expressions.clone(),
            schema: schemas::to_host(&terms.schema),
        }
    }
}

/// The format's type for DuckDB's name of one. The error says what to use instead.
pub fn lake_type(name: &str) -> Result<Type> {
    Type::from_sql(name).ok_or_else(|| {
        let instead = match name {
            "ARRAY" => "a list without a fixed length",
            "UNION" => "a STRUCT or VARIANT",
            "BIGNUM" => "HUGEINT, DECIMAL or VARCHAR",
            "BIT" => "BLOB or VARCHAR",
            "ENUM" | "COLLATE" => "plain VARCHAR",
            _ => "a built-in type",
        };
        error!(
            InvalidInput,
            "DuckLake cannot store the unsupported type {name}. Use {instead} instead"
        )
    })
}

impl Field {
    /// For a field that DuckDB has described.
    fn declared_type(&self) -> Option<Declared> {
        Some(match (self.type_name.as_str(), &self.parameters[..]) {
            ("ENUM", labels) => Declared::Enum(labels.to_vec()),
            ("ARRAY", [length]) => Declared::Array(length.parse().ok()?),
            ("UNION", _) => Declared::Union,
            ("BIT", _) => Declared::Bit,
            ("BIGNUM", _) => Declared::Bignum,
            ("COLLATE", [name]) => Declared::Collation(name.clone()),
            _ => return None,
        })
    }

    /// Leaves out any default, which the adapter describes apart.
    pub fn to_column(&self) -> Result<Column> {
        let declared = self.declared_type();
        let ty = match &declared {
            Some(declared) => declared.stored(),
            None => lake_type(&self.type_name)?,
        };
        let mut children: Vec<_> = self.children.iter().map(Self::to_column).collect::<Result<_>>()?;
        if declared == Some(Declared::Union) {
            children.insert(0, union_tag(&children));
        }
        Ok(Column {
            declared: declared.map(Arc::new),
            children,
            nullable: self.nullable,
            comment: self.comment.owned(),
            crs: Type::crs_in(&self.type_name).map(str::to_owned),
            ..Column::new(ColumnId(self.id), &self.name, ty)
        })
    }
}

impl From<&OpenFile> for ffi::OpenFile {
    fn from(file: &OpenFile) -> Self {
        Self {
            path: file.path.clone(),
            size: file.size,
            footer_size: file.footer_size.unwrap_or(0),
            encryption_key: file.encryption_key.clone(),
        }
    }
}

impl From<&SortKey> for ffi::SortKey {
    fn from(key: &SortKey) -> Self {
        Self {
            expression: key.expression.clone(),
            descending: key.descending,
            nulls_first: key.nulls_first,
        }
    }
}

impl From<&ffi::SortKey> for SortKey {
    fn from(key: &ffi::SortKey) -> Self {
        Self {
            expression: key.expression.clone(),
            descending: key.descending,
            nulls_first: key.nulls_first,
        }
    }
}

pub fn extend_numbers(numbers: &mut Vec<i64>, more: &[i64]) {
    numbers.extend_from_slice(more);
}

pub fn extend_bytes(bytes: &mut Vec<u8>, more: &[u8]) {
    bytes.extend_from_slice(more);
}
