//! Recognizes our statements among tokens. Each function returns `None` for what is not one.

use super::tokens::Tokens;
use super::{Action, AsOf, NewColumn, Statement, Unit};
use crate::bridge::ffi::HasNestedSchemas;

/// The words that the name of a table or view follows.
const BEFORE_TABLE: [&str; 15] = [
    "from",
    "join",
    "into",
    "update",
    "table",
    "view",
    "exists",
    "using",
    "copy",
    "truncate",
    "describe",
    "summarize",
    "history",
    "restore",
    "optimize",
];

pub fn statement(tokens: Tokens<'_>) -> Option<Statement> {
    if let Some(statement) = aimed_at_table(tokens) {
        return Some(statement);
    }
    Some(Statement {
        target: Vec::new(),
        action: Action::Rewritten(rewrite_as_of(tokens).or_else(|| quote_tag_argument(tokens))?),
    })
}

/// The first name that stands where a table does, and has more parts than a database, a schema and a table.
pub fn table_in_nested_schema(mut tokens: Tokens<'_>) -> Option<Vec<String>> {
    while !tokens.is_at_end() {
        if tokens.keywords("distinct from") {
            continue;
        }
        let precedes_table = BEFORE_TABLE.iter().any(|word| tokens.is_at_keywords(word));
        tokens.next += 1;
        let mut ahead = tokens;
        if precedes_table
            && let Some(name) = ahead.path()
            && name.len() > 3
        {
            return Some(name);
        }
    }
    None
}

/// Takes no token unless the whole clause is there.
fn as_of(tokens: &mut Tokens<'_>) -> Option<AsOf> {
    let mut ahead = *tokens;
    ahead.keywords("for");
    let unit = if ahead.keywords("version as of") {
        Unit::Version
    } else if ahead.keywords("timestamp as of") {
        Unit::Timestamp
    } else {
        return None;
    };
    let expression = ahead.expression()?;
    *tokens = ahead;
    Some(AsOf { unit, expression })
}

fn rewrite_as_of(mut tokens: Tokens<'_>) -> Option<String> {
    let mut sql = String::new();
    let mut copied = 0;
    while !tokens.is_at_end() {
        let first = tokens.next;
        let Some(AsOf { unit, expression }) = as_of(&mut tokens) else {
            tokens.next += 1;
            continue;
        };
        let unit = match unit {
            Unit::Version => "VERSION",
            Unit::Timestamp => "TIMESTAMP",
        };
        // Delta Lake has the alias after the clause, and DuckDB before it.
        let alias = tokens.alias();
        sql += &format!("{}{alias}AT ({unit} => {expression}) ", tokens.text(copied, first));
        copied = tokens.next;
    }
    if copied == 0 {
        return None;
    }
    Some(sql + &tokens.text_from(copied))
}

/// DuckDB 1.5 takes the name of a type for that of an argument only in quotes.
fn quote_tag_argument(mut tokens: Tokens<'_>) -> Option<String> {
    while !tokens.keywords("create_tag") && !tokens.keywords("ducklake_create_tag") {
        if tokens.is_at_end() {
            return None;
        }
        tokens.next += 1;
    }
    if !tokens.symbol("(") {
        return None;
    }
    while !tokens.is_at_keywords("timestamp") {
        while !tokens.symbol(",") {
            if tokens.is_at_end() || tokens.is_at(")") {
                return None;
            }
            tokens.skip();
        }
    }
    let name = tokens.next;
    while !tokens.is_at_end() {
        tokens.next += 1;
    }
    Some(format!(
        "{}\"timestamp\" {}",
        tokens.text(0, name),
        tokens.text_from(name + 1)
    ))
}

fn aimed_at_table(mut tokens: Tokens<'_>) -> Option<Statement> {
    let after_target = if tokens.keywords("describe history") || tokens.keywords("desc history") {
        history
    } else if tokens.keywords("describe detail") || tokens.keywords("desc detail") {
        |_: &mut Tokens<'_>| Some(Action::Detail)
    } else if tokens.keywords("show create table") || tokens.keywords("show create view") {
        |_: &mut Tokens<'_>| Some(Action::ShowCreate)
    } else if tokens.keywords("show partitions") {
        |_: &mut Tokens<'_>| Some(Action::Partitions)
    } else if tokens.keywords("vacuum") {
        vacuum
    } else if tokens.keywords("restore table") || tokens.keywords("restore") {
        restore
    } else if tokens.keywords("optimize table") || tokens.keywords("optimize") {
        optimize
    } else if tokens.keywords("alter table") {
        add_columns
    } else {
        return None;
    };
    let target = tokens.path().filter(|parts| parts.len() <= 3 || HasNestedSchemas())?;
    let action = after_target(&mut tokens)?;
    tokens.is_at_end().then_some(Statement { target, action })
}

fn history(tokens: &mut Tokens<'_>) -> Option<Action> {
    let mut limit = None;
    if tokens.keywords("limit") {
        limit = Some(tokens.expression()?);
    }
    Some(Action::History { limit })
}

fn restore(tokens: &mut Tokens<'_>) -> Option<Action> {
    tokens.keywords("to");
    as_of(tokens).map(Action::Restore)
}

fn optimize(tokens: &mut Tokens<'_>) -> Option<Action> {
    let mut filter = None;
    if tokens.keywords("where") {
        let first = tokens.next;
        while !tokens.is_at_end() && !tokens.is_at_keywords("zorder by") {
            tokens.skip();
        }
        if tokens.next == first {
            return None;
        }
        filter = Some(tokens.text_from(first));
    }
    let mut zorder_by = Vec::new();
    if tokens.keywords("zorder by") {
        let is_enclosed = tokens.symbol("(");
        zorder_by.push(tokens.path()?);
        while tokens.symbol(",") {
            zorder_by.push(tokens.path()?);
        }
        if is_enclosed && !tokens.symbol(")") {
            return None;
        }
    }
    Some(Action::Optimize { filter, zorder_by })
}

fn vacuum(tokens: &mut Tokens<'_>) -> Option<Action> {
    let mut retain = None;
    if tokens.keywords("retain") {
        let number = tokens.expression()?;
        let unit = ["hours", "hour", "days", "day"]
            .into_iter()
            .find(|unit| tokens.keywords(unit))?;
        retain = Some(format!("{} {unit}", number.trim()));
    }
    let is_dry_run = tokens.keywords("dry run");
    (retain.is_some() || is_dry_run).then_some(Action::Vacuum { retain, is_dry_run })
}

fn add_columns(tokens: &mut Tokens<'_>) -> Option<Action> {
    let adds = tokens.keywords("add columns") || tokens.keywords("add column");
    if !adds || !tokens.symbol("(") {
        return None;
    }
    let mut columns = vec![new_column(tokens)?];
    while tokens.symbol(",") {
        columns.push(new_column(tokens)?);
    }
    tokens.symbol(")").then_some(Action::AddColumns(columns))
}

fn new_column(tokens: &mut Tokens<'_>) -> Option<NewColumn> {
    let first = tokens.next;
    let name = tokens.path()?;
    while !(tokens.is_at_end() || tokens.is_at(",") || tokens.is_at(")") || tokens.is_at_keywords("comment")) {
        tokens.skip();
    }
    let definition = tokens.text_from(first);
    let mut comment = None;
    if tokens.keywords("comment") && name.len() == 1 {
        comment = Some(tokens.expression()?);
    }
    Some(NewColumn {
        name,
        definition,
        comment,
    })
}
