//! A point in a lake's history, as a user names it.

#[derive(Clone, Debug)]
pub enum Moment {
    Version(i64),
    /// Microseconds since 1970.
    Time(i64),
    Tag(String),
}
