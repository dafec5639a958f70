//! A cursor over the tokens that DuckDB's own scanner has found.

use lake::spec::text::names::take_identifier;

use crate::bridge::ffi;

const INTERVAL_UNITS: [&str; 10] = [
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
];

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    sql: &'a str,
    starts: &'a [usize],
    pub next: usize,
}

fn word_of(token: &str) -> &str {
    let word = token
        .split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '$')
        .next();
    // A letter in front of a quote begins a string, as in E'…'.
    word.filter(|word| !word.starts_with(|c: char| c.is_ascii_digit() || c == '$'))
        .filter(|word| word.len() > 1 || !token[word.len()..].starts_with('\''))
        .unwrap_or_default()
}

impl<'a> Tokens<'a> {
    /// Leaves out a closing semicolon.
    pub fn new(sql: &'a str, starts: &'a [usize]) -> Self {
        match starts.split_last() {
            Some((last, rest)) if sql[*last..].starts_with(';') => Self {
                sql: &sql[..*last],
                starts: rest,
                next: 0,
            },
            _ => Self { sql, starts, next: 0 },
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.next >= self.starts.len()
    }

    fn offset(&self, token: usize) -> usize {
        self.starts.get(token).copied().unwrap_or(self.sql.len())
    }

    /// The text from one token up to another. It may end in a comment, so a line break closes it.
    pub fn text(&self, first: usize, end: usize) -> String {
        let text = &self.sql[self.offset(first)..self.offset(end)];
        if text.contains("--") {
            format!("{text}\n")
        } else {
            format!("{text} ")
        }
    }

    pub fn text_from(&self, first: usize) -> String {
        self.text(first, self.next)
    }

    /// With the space and comments that follow it.
    fn peek(&self) -> &'a str {
        &self.sql[self.offset(self.next)..self.offset(self.next + 1)]
    }

    fn take_if(&mut self, is_wanted: bool) -> bool {
        self.next += usize::from(is_wanted);
        is_wanted
    }

    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.take_if(self.peek().starts_with(symbol))
    }

    /// Takes all of the words or none.
    pub fn keywords(&mut self, words: &str) -> bool {
        let mut ahead = *self;
        let found = words
            .split(' ')
            .all(|word| ahead.take_if(word_of(ahead.peek()).eq_ignore_ascii_case(word)));
        if found {
            *self = ahead;
        }
        found
    }

    pub fn is_at_keywords(&self, words: &str) -> bool {
        let mut ahead = *self;
        ahead.keywords(words)
    }

    pub fn identifier(&mut self) -> Option<String> {
        let name = match word_of(self.peek()) {
            "" => take_identifier(self.peek())?.0,
            word => word.to_owned(),
        };
        self.next += 1;
        Some(name)
    }

    /// Names with dots between them.
    pub fn path(&mut self) -> Option<Vec<String>> {
        let mut parts = vec![self.identifier()?];
        while self.symbol(".") {
            parts.push(self.identifier()?);
        }
        Some(parts)
    }

    /// Takes one token, or all that a pair of brackets encloses.
    pub fn skip(&mut self) {
        let mut depth = 0;
        while !self.is_at_end() {
            if self.peek().starts_with(['(', '[', '{']) {
                depth += 1;
            } else if self.peek().starts_with([')', ']', '}']) {
                depth -= 1;
            }
            self.next += 1;
            if depth <= 0 {
                break;
            }
        }
    }

    pub fn is_at(&self, symbol: &str) -> bool {
        self.peek().starts_with(symbol)
    }

    fn parentheses(&mut self) -> bool {
        let found = self.is_at("(");
        if found {
            self.skip();
        }
        found
    }

    /// A constant or a parameter.
    fn literal(&mut self) -> bool {
        let token = self.peek();
        let is_prefixed_string = word_of(token).is_empty() && token.starts_with(|c: char| c.is_ascii_alphabetic());
        self.take_if(is_prefixed_string || token.starts_with(|c: char| c.is_ascii_digit() || "'$?".contains(c)))
    }

    fn type_or_function(&mut self) -> Option<()> {
        self.path()?;
        self.parentheses();
        if !self.keywords("with time zone") {
            self.keywords("without time zone");
        }
        Some(())
    }

    fn operand(&mut self) -> Option<()> {
        if !self.symbol("-") {
            self.symbol("+");
        }
        let is_interval = self.keywords("interval");
        if !self.literal() && !self.parentheses() {
            self.type_or_function()?;
            if self.is_at("'") {
                self.literal();
            }
        }
        let unit = word_of(self.peek()).trim_end_matches(['s', 'S']);
        self.take_if(is_interval && INTERVAL_UNITS.iter().any(|known| known.eq_ignore_ascii_case(unit)));
        while self.symbol("::") {
            self.type_or_function()?;
        }
        Some(())
    }

    /// Constants, calls and arithmetic on them. Anything else needs parentheses.
    pub fn expression(&mut self) -> Option<String> {
        let first = self.next;
        self.operand()?;
        while ["+", "-", "*", "/", "||"].iter().any(|operator| self.symbol(operator)) || self.keywords("at time zone") {
            self.operand()?;
        }
        Some(self.text_from(first))
    }

    /// The name that a table is given, with those of its columns. Empty if there is none.
    pub fn alias(&mut self) -> String {
        let first = self.next;
        let word = word_of(self.peek());
        let is_bare = self.is_at("\"") || (!word.is_empty() && ffi::CanBeAlias(word).unwrap_or(false));
        if (self.keywords("as") || is_bare) && self.identifier().is_some() {
            self.parentheses();
        }
        self.text_from(first)
    }
}
