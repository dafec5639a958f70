//! The full names of schemas, which can lie inside each other from format 1.1 on.

use std::fmt;

use super::quote;
use super::text::names;

/// The names of a schema's ancestors, outermost first, and then its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SchemaName(Vec<String>);

impl SchemaName {
    /// The schema that is meant where none is named.
    pub fn main() -> Self {
        Self::top_level("main")
    }

    /// Any dots belong to the name.
    pub fn top_level(name: impl Into<String>) -> Self {
        Self(vec![name.into()])
    }

    /// `None` without parts.
    pub fn from_parts(parts: &[String]) -> Option<Self> {
        (!parts.is_empty()).then(|| Self(parts.to_vec()))
    }

    /// What a function's argument can mean, best first: a dotted path, or a top-level name as it stands.
    pub fn readings(text: &str) -> Vec<Self> {
        let mut readings: Vec<_> = names::parse_path(text).map(Self).into_iter().collect();
        readings.push(Self::top_level(text));
        readings.dedup();
        readings
    }

    /// That of a schema directly inside this one.
    pub fn child(&self, name: &str) -> Self {
        let mut child = self.clone();
        child.0.push(name.to_owned());
        child
    }

    /// `None` at the top level.
    pub fn parent(&self) -> Option<Self> {
        Self::from_parts(self.0.split_last()?.1)
    }

    /// There is at least one.
    pub fn parts(&self) -> &[String] {
        &self.0
    }

    /// Without the ancestors.
    pub fn own(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Whether it has a parent.
    pub fn is_nested(&self) -> bool {
        self.0.len() > 1
    }

    /// Whether both name one schema, which they do in any ASCII case.
    pub fn matches(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() == other.0.len() && pairs.all(|(left, right)| left.eq_ignore_ascii_case(right))
    }

    /// A text that means this schema to a function, and no other with a likely name.
    pub fn as_argument(&self) -> String {
        if self.is_nested() || self.own().contains(['.', '"']) {
            self.quoted()
        } else {
            self.own().to_owned()
        }
    }

    /// Each part in double quotes.
    pub fn quoted(&self) -> String {
        self.dotted(quote)
    }

    /// The parts as `spell` writes them, with dots between them.
    pub fn dotted(&self, spell: impl Fn(&str) -> String) -> String {
        self.0.iter().map(|part| spell(part)).collect::<Vec<_>>().join(".")
    }
}

/// For messages and listings. Only a nested schema's parts are ever quoted.
impl fmt::Display for SchemaName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.dotted(|part| {
            if self.is_nested() && part.contains(['.', '"']) {
                quote(part)
            } else {
                part.to_owned()
            }
        }))
    }
}
