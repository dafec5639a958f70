//! Inlined structs as the official extension writes them to SQLite and PostgreSQL.
//!
//! It stores SQL source, such as `{'s': 'it''s', 'd': CAST('2024-01-01' AS DATE)}`, where the text form belongs.
//! Lists and maps inside the struct are in their text form.

use std::borrow::Cow;

use super::names::take_quoted;
use crate::spec::{Column, MAX_NESTING, Type};

/// The characters for which the text form puts a string in quotes.
const PUNCTUATION: [char; 11] = ['"', '\'', '(', ')', ',', ':', '=', '[', ']', '{', '}'];

/// Text that DuckDB casts to the value that was inserted. What could be a text form is taken as one.
pub fn repair<'a>(column: &Column, text: &'a str) -> Cow<'a, str> {
    if column.ty != Type::Struct || transcribe(column, text, Syntax::TextForm).is_some() {
        return Cow::Borrowed(text);
    }
    transcribe(column, text, Syntax::Source).map_or(Cow::Borrowed(text), Cow::Owned)
}

/// Whether it is a struct's text form as DuckDB 2 writes it. [`repair`] would take some of those for SQL source.
pub fn is_newer_text_form(column: &Column, text: &str) -> bool {
    transcribe(column, text, Syntax::NewerTextForm).is_some()
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    TextForm,
    /// A backslash is one more cause for quotes.
    NewerTextForm,
    Source,
}

/// The text form of a value, if the whole text is one of the column's type in this syntax.
fn transcribe(column: &Column, text: &str, syntax: Syntax) -> Option<String> {
    let mut reader = Transcriber {
        syntax,
        rest: text,
        output: String::with_capacity(text.len()),
    };
    reader.value(column, 0)?;
    reader.rest.is_empty().then_some(reader.output)
}

/// Reads a value from `rest` and writes its text form to `output`. A method gives `None` where the text does not fit.
struct Transcriber<'a> {
    syntax: Syntax,
    rest: &'a str,
    output: String,
}

impl Transcriber<'_> {
    fn value(&mut self, column: &Column, depth: usize) -> Option<()> {
        match column.ty {
            _ if depth > MAX_NESTING => None,
            Type::Struct | Type::List | Type::Map if self.copy("NULL").is_some() => Some(()),
            Type::Struct => self.fields(column, depth),
            Type::List | Type::Map => self.copy(&self.rest[..bracketed_length(self.rest)?]),
            ty => self.scalar(ty),
        }
    }

    fn fields(&mut self, column: &Column, depth: usize) -> Option<()> {
        self.copy("{")?;
        loop {
            let name = self.quoted()?;
            self.write_quoted(&name);
            self.copy(": ")?;
            self.value(column.children.iter().find(|field| field.name == name)?, depth + 1)?;
            if self.copy(", ").is_none() {
                return self.copy("}");
            }
        }
    }

    fn scalar(&mut self, ty: Type) -> Option<()> {
        let bare = &self.rest[..self.rest.find(PUNCTUATION)?];
        if self.rest[bare.len()..].starts_with([',', '}']) {
            return self.copy(bare);
        }
        let syntax = self.syntax;
        let content = match syntax {
            // DuckDB 2 also quotes for a backslash. Only among bytes can SQL source not be taken for that.
            Syntax::TextForm if matches!(ty, Type::Blob | Type::Variant) => self.quoted()?,
            Syntax::TextForm => self.quoted().filter(|content| needs_quotes(content))?,
            Syntax::NewerTextForm => self
                .quoted()
                .filter(|content| needs_quotes(content) || content.contains('\\'))?,
            Syntax::Source if self.skip("CAST(").is_some() => self.cast_operand()?,
            Syntax::Source => self.string_expression()?,
        };
        self.write_quoted(&content);
        Some(())
    }

    fn cast_operand(&mut self) -> Option<String> {
        let content = self.string_expression()?;
        self.skip(" AS ")?;
        let mut open = 1;
        let closes_cast = |character| {
            open += i32::from(character == '(') - i32::from(character == ')');
            open == 0
        };
        self.rest = self.rest.split_once(closes_cast)?.1;
        Some(content)
    }

    /// A literal cannot hold NUL, so such a string is written as `CONCAT('a', chr(0), 'b')`.
    fn string_expression(&mut self) -> Option<String> {
        if self.skip("CONCAT(").is_none() {
            return self.quoted();
        }
        let mut content = String::new();
        loop {
            if self.skip("chr(0)").is_some() {
                content.push('\0');
            } else {
                content += &self.quoted()?;
            }
            if self.skip(", ").is_none() {
                return self.skip(")").map(|()| content);
            }
        }
    }

    fn quoted(&mut self) -> Option<String> {
        let (content, rest) = match self.syntax {
            Syntax::TextForm | Syntax::NewerTextForm => take_escaped(self.rest)?,
            Syntax::Source => take_quoted(self.rest, '\'')?,
        };
        self.rest = rest;
        Some(content)
    }

    fn write_quoted(&mut self, content: &str) {
        let escaped = content.replace('\\', r"\\").replace('\'', r"\'");
        self.output.extend(["'", &escaped, "'"]);
    }

    fn skip(&mut self, expected: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(expected)?;
        Some(())
    }

    fn copy(&mut self, expected: &str) -> Option<()> {
        self.skip(expected)?;
        self.output.push_str(expected);
        Some(())
    }
}

fn needs_quotes(content: &str) -> bool {
    let is_space = |character| matches!(character, ' ' | '\t'..='\r');
    content.is_empty()
        || content.starts_with(is_space)
        || content.ends_with(is_space)
        || content.eq_ignore_ascii_case("null")
        || content.contains(PUNCTUATION)
}

/// Reads a quoted string of the text form, and returns it with what follows.
fn take_escaped(text: &str) -> Option<(String, &str)> {
    let mut characters = text.strip_prefix('\'')?.chars();
    let mut content = String::new();
    loop {
        content.push(match characters.next()? {
            '\'' => return Some((content, characters.as_str())),
            '\\' => characters.next().filter(|escaped| matches!(escaped, '\\' | '\''))?,
            plain => plain,
        });
    }
}

/// The length of the list or map at the start of the text.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut rest = text.strip_prefix(['[', '{'])?;
    let mut open = 1_usize;
    while open > 0 {
        rest = &rest[rest.find(['\'', '[', ']', '{', '}'])?..];
        if rest.starts_with('\'') {
            rest = take_escaped(rest)?.1;
        } else {
            open = if rest.starts_with(['[', '{']) {
                open + 1
            } else {
                open - 1
            };
            rest = &rest[1..];
        }
    }
    Some(text.len() - rest.len())
}
