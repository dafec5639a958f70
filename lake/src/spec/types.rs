//! The types of the format, and their names in the catalog and in DuckDB.

use std::fmt;

/// The type of a column or field. The children of a nested type are columns of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// It holds only NULL, and can become any scalar type.
    Null,
    /// `BOOLEAN`.
    Boolean,
    /// `TINYINT`.
    Int8,
    /// `SMALLINT`.
    Int16,
    /// `INTEGER`.
    Int32,
    /// `BIGINT`.
    Int64,
    /// `HUGEINT`.
    Int128,
    /// `UTINYINT`.
    UInt8,
    /// `USMALLINT`.
    UInt16,
    /// `UINTEGER`.
    UInt32,
    /// `UBIGINT`.
    UInt64,
    /// `UHUGEINT`.
    UInt128,
    /// `FLOAT`.
    Float32,
    /// `DOUBLE`.
    Float64,
    /// An exact number.
    Decimal {
        /// How many digits it has in all, 1 to 38.
        precision: u8,
        /// How many of them follow the point.
        scale: u8,
    },
    /// Days since 1970.
    Date,
    /// Microseconds since midnight.
    Time,
    /// Nanoseconds since midnight.
    TimeNs,
    /// A time of day with its offset from UTC.
    TimeTz,
    /// Seconds since 1970, in no zone.
    TimestampS,
    /// Milliseconds since 1970, in no zone.
    TimestampMs,
    /// Microseconds since 1970, in no zone.
    Timestamp,
    /// Nanoseconds since 1970, in no zone.
    TimestampNs,
    /// Microseconds since 1970 in UTC.
    TimestampTz,
    /// Nanoseconds since 1970 in UTC. DuckDB 1.5 lacks it.
    TimestampTzNs,
    /// Months, days and microseconds.
    Interval,
    /// UTF-8, ordered by its bytes.
    Varchar,
    /// JSON text, ordered by its bytes.
    Json,
    /// Any bytes.
    Blob,
    /// `UUID`.
    Uuid,
    /// A value that carries its own type. It has no child columns.
    Variant,
    /// Its coordinate system is kept with the column.
    Geometry,
    /// It has one child or more.
    Struct,
    /// It has one child.
    List,
    /// It has two children, the key and the value.
    Map,
}

/// The sign and width of an integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IntegerType {
    pub is_signed: bool,
    pub bits: u32,
}

/// Each type without parameters, its name in the catalog and its name in DuckDB.
const NAMES: [(Type, &str, &str); 34] = [
    (Type::Null, "null", "\"NULL\""),
    (Type::Boolean, "boolean", "BOOLEAN"),
    (Type::Int8, "int8", "TINYINT"),
    (Type::Int16, "int16", "SMALLINT"),
    (Type::Int32, "int32", "INTEGER"),
    (Type::Int64, "int64", "BIGINT"),
    (Type::Int128, "int128", "HUGEINT"),
    (Type::UInt8, "uint8", "UTINYINT"),
    (Type::UInt16, "uint16", "USMALLINT"),
    (Type::UInt32, "uint32", "UINTEGER"),
    (Type::UInt64, "uint64", "UBIGINT"),
    (Type::UInt128, "uint128", "UHUGEINT"),
    (Type::Float32, "float32", "FLOAT"),
    (Type::Float64, "float64", "DOUBLE"),
    (Type::Date, "date", "DATE"),
    (Type::Time, "time", "TIME"),
    (Type::TimeNs, "time_ns", "TIME_NS"),
    (Type::TimeTz, "timetz", "TIME WITH TIME ZONE"),
    (Type::TimestampS, "timestamp_s", "TIMESTAMP_S"),
    (Type::TimestampMs, "timestamp_ms", "TIMESTAMP_MS"),
    (Type::Timestamp, "timestamp", "TIMESTAMP"),
    (Type::TimestampNs, "timestamp_ns", "TIMESTAMP_NS"),
    (Type::TimestampTz, "timestamptz", "TIMESTAMP WITH TIME ZONE"),
    (Type::TimestampTzNs, "timestamptz_ns", "TIMESTAMPTZ_NS"),
    (Type::Interval, "interval", "INTERVAL"),
    (Type::Varchar, "varchar", "VARCHAR"),
    (Type::Json, "json", "JSON"),
    (Type::Blob, "blob", "BLOB"),
    (Type::Uuid, "uuid", "UUID"),
    (Type::Variant, "variant", "VARIANT"),
    (Type::Geometry, "geometry", "GEOMETRY"),
    (Type::Struct, "struct", "STRUCT"),
    (Type::List, "list", "LIST"),
    (Type::Map, "map", "MAP"),
];

impl Type {
    /// Reads a `column_type` of the catalog, in any letter case. `None` for a type that we do not know.
    pub fn parse(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("timestamp_us") {
            return Some(Self::Timestamp);
        }
        // The spelling of ducklake-dataframe.
        if name.eq_ignore_ascii_case("timestamp with time zone") {
            return Some(Self::TimestampTz);
        }
        let plain = NAMES.iter().find(|(_, stored, _)| stored.eq_ignore_ascii_case(name));
        plain.map(|(ty, ..)| *ty).or_else(|| Self::parse_decimal(name))
    }

    /// Reads DuckDB's name of a type, without the children of a nested one.
    pub fn from_sql(name: &str) -> Option<Self> {
        if Self::crs_in(name).is_some() {
            return Some(Self::Geometry);
        }
        // Only SQL needs the quotes.
        if name == "NULL" {
            return Some(Self::Null);
        }
        NAMES
            .iter()
            .find(|(.., sql)| *sql == name)
            .map(|(ty, ..)| *ty)
            .or_else(|| Self::parse_decimal(name))
    }

    /// The coordinate system in a name of the form `GEOMETRY(<definition>)`.
    pub fn crs_in(name: &str) -> Option<&str> {
        name.strip_prefix("GEOMETRY(")?.strip_suffix(')')
    }

    fn parse_decimal(name: &str) -> Option<Self> {
        let (word, parameters) = name.strip_suffix(')')?.split_once('(')?;
        let (precision, scale) = parameters.split_once(',')?;
        let precision = precision.trim().parse().ok()?;
        let scale = scale.trim().parse().ok()?;
        let valid = word.eq_ignore_ascii_case("decimal") && (1..=38).contains(&precision) && scale <= precision;
        valid.then_some(Self::Decimal { precision, scale })
    }

    /// DuckDB's name, without the children of a nested type.
    pub fn sql(self) -> String {
        match NAMES.iter().find(|(ty, ..)| *ty == self) {
            Some((.., sql)) => (*sql).to_owned(),
            None => self.to_string().to_uppercase(),
        }
    }

    /// Whether a column of this type has children. A VARIANT has none.
    pub fn is_nested(self) -> bool {
        matches!(self, Self::Struct | Self::List | Self::Map)
    }

    /// Whether a column of this type can have so many children.
    pub(crate) fn admits_children(self, count: usize) -> bool {
        match self {
            Self::Struct => count > 0,
            Self::List => count == 1,
            Self::Map => count == 2,
            _ => count == 0,
        }
    }

    /// Whether its values include NaN.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    /// VARCHAR or JSON.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Varchar | Self::Json)
    }

    /// In any unit, with or without a zone. A DATE is none.
    pub fn is_timestamp(self) -> bool {
        self.is_instant()
            || matches!(
                self,
                Self::TimestampS | Self::TimestampMs | Self::Timestamp | Self::TimestampNs
            )
    }

    /// A timestamp with a zone, in any unit.
    pub fn is_instant(self) -> bool {
        matches!(self, Self::TimestampTz | Self::TimestampTzNs)
    }

    /// Whether the official extension for DuckDB 1.5 knows it. One column of another type keeps that from reading any
    /// table of the lake.
    pub fn is_in_1_0(self) -> bool {
        !matches!(self, Self::Null | Self::TimestampTzNs)
    }

    /// BOOLEAN and DECIMAL are none.
    pub fn is_integer(self) -> bool {
        self.integer().is_some()
    }

    /// Whether it is an integer type whose every value a BIGINT holds.
    pub(crate) fn fits_bigint(self) -> bool {
        self.integer().is_some_and(|integer| integer.bits < 64) || self == Self::Int64
    }

    /// `None` unless it is an integer type.
    pub(crate) fn integer(self) -> Option<IntegerType> {
        let signed = |bits| Some(IntegerType { is_signed: true, bits });
        let unsigned = |bits| Some(IntegerType { is_signed: false, bits });
        match self {
            Self::Int8 => signed(8),
            Self::Int16 => signed(16),
            Self::Int32 => signed(32),
            Self::Int64 => signed(64),
            Self::Int128 => signed(128),
            Self::UInt8 => unsigned(8),
            Self::UInt16 => unsigned(16),
            Self::UInt32 => unsigned(32),
            Self::UInt64 => unsigned(64),
            Self::UInt128 => unsigned(128),
            _ => None,
        }
    }
}

/// The name in the catalog.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => {
                let names = NAMES.iter().find(|(ty, ..)| ty == self);
                f.write_str(names.map_or("", |(_, stored, _)| stored))
            }
        }
    }
}

/// Whether DuckDB's Parquet form of a type loses some of its values. A file with such a value holds the text forms
/// instead, which every reader that casts to the column's type restores.
pub fn stored_as_text(ty: Type) -> bool {
    matches!(
        ty,
        Type::Int128 | Type::UInt128 | Type::Interval | Type::TimeTz | Type::TimeNs
    )
}
