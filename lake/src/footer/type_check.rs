//! Which types of a file a column accepts.

use crate::spec::Type;
use crate::spec::promotion::can_promote;

/// Why values of the type `found` cannot be registered for a column, if they cannot.
pub fn mismatch(found: Option<Type>, expected: Type) -> Option<String> {
    use Type::*;
    let accepted = match (found, expected) {
        (None, _) => !expected.is_nested(),
        (Some(found), _) if found == expected => true,
        (Some(Float32), Float64) | (Some(TimestampTz), TimestampTzNs) => true,
        (Some(Timestamp), TimestampS | TimestampMs | TimestampNs) | (Some(TimestampNs), Timestamp) => true,
        (Some(TimeNs), Time) => true,
        (Some(found @ Decimal { .. }), Decimal { .. }) => can_promote(found, expected),
        (Some(found), _) => found.is_integer() && expected.is_integer() && can_promote(found, expected),
    };
    if accepted {
        return None;
    }
    let hint = match (found, expected) {
        (Some(Decimal { .. }), Decimal { .. }) => "Incompatible decimal precision/scale: digits would be lost. ",
        (Some(Blob), Geometry) => "The file does not declare these bytes as geometries. ",
        _ => "",
    };
    let found = found.map_or("NULL".to_owned(), Type::sql);
    Some(format!(
        "Expected type \"{}\" but found type \"{found}\". {hint}Change the column's type, or copy the rows with INSERT",
        expected.sql()
    ))
}
