//! The statements of Delta Lake that DuckDB's parser lacks, as SQL that it has. Only what it has rejected comes here.

mod tokens;

use lake::error;
use lake::spec::{literal, quote};
use tokens::Tokens;

use crate::bridge::{Outcome, guard};

pub struct Statement {
    target: Vec<String>,
    action: Action,
}

enum Action {
    /// Any statement, with `AT (…)` in the place of each `AS OF`.
    Rewritten(String),
    History {
        limit: Option<String>,
    },
    Restore(AsOf),
    Optimize {
        filter: Option<String>,
        zorder_by: Vec<Vec<String>>,
    },
    AddColumns(Vec<NewColumn>),
}

struct AsOf {
    is_version: bool,
    expression: String,
}

struct NewColumn {
    name: Vec<String>,
    definition: String,
    comment: Option<String>,
}

pub fn recognize_statement(sql: &str, tokens: &[usize]) -> Outcome<Box<Statement>> {
    guard(|| {
        let tokens = Tokens::new(sql, tokens);
        let rewritten = || {
            Some(Statement {
                target: Vec::new(),
                action: Action::Rewritten(rewrite_as_of(tokens)?),
            })
        };
        aimed_at_table(tokens)
            .or_else(rewritten)
            .map(Box::new)
            .ok_or_else(|| error!(Binder, "Not a statement of ours"))
    })
}

fn as_of(tokens: &mut Tokens<'_>) -> Option<AsOf> {
    let mut ahead = *tokens;
    ahead.keywords("for");
    let is_version = ahead.keywords("version as of");
    let expression = (is_version || ahead.keywords("timestamp as of")).then(|| ahead.expression())??;
    *tokens = ahead;
    Some(AsOf { is_version, expression })
}

fn rewrite_as_of(mut tokens: Tokens<'_>) -> Option<String> {
    let (mut sql, mut copied) = (String::new(), 0);
    while !tokens.is_at_end() {
        let first = tokens.next;
        let Some(AsOf { is_version, expression }) = as_of(&mut tokens) else {
            tokens.next += 1;
            continue;
        };
        // Delta Lake has the alias after the clause, and DuckDB before it.
        let (unit, alias) = (if is_version { "VERSION" } else { "TIMESTAMP" }, tokens.alias());
        sql += &format!("{}{alias}AT ({unit} => {expression}) ", tokens.text(copied, first));
        copied = tokens.next;
    }
    (copied > 0).then(|| sql + &tokens.text_from(copied))
}

fn aimed_at_table(mut tokens: Tokens<'_>) -> Option<Statement> {
    let tokens = &mut tokens;
    let rest: fn(&mut Tokens<'_>) -> Option<Action> =
        if tokens.keywords("describe history") || tokens.keywords("desc history") {
            |tokens| {
                Some(Action::History {
                    limit: if tokens.keywords("limit") {
                        Some(tokens.expression()?)
                    } else {
                        None
                    },
                })
            }
        } else if tokens.keywords("restore table") || tokens.keywords("restore") {
            |tokens| {
                tokens.keywords("to");
                as_of(tokens).map(Action::Restore)
            }
        } else if tokens.keywords("optimize") {
            optimize
        } else if tokens.keywords("alter table") {
            add_columns
        } else {
            return None;
        };
    let target = tokens.path().filter(|parts| parts.len() <= 3)?;
    let action = rest(tokens)?;
    tokens.is_at_end().then_some(Statement { target, action })
}

fn optimize(tokens: &mut Tokens<'_>) -> Option<Action> {
    let (mut filter, mut zorder_by) = (None, Vec::new());
    if tokens.keywords("where") {
        let first = tokens.next;
        while !tokens.is_at_end() && !{ *tokens }.keywords("zorder by") {
            tokens.skip();
        }
        filter = Some((tokens.next > first).then(|| tokens.text_from(first))?);
    }
    if tokens.keywords("zorder by") {
        let is_enclosed = tokens.symbol("(");
        while zorder_by.is_empty() || tokens.symbol(",") {
            zorder_by.push(tokens.path()?);
        }
        (!is_enclosed || tokens.symbol(")")).then_some(())?;
    }
    Some(Action::Optimize { filter, zorder_by })
}

fn add_columns(tokens: &mut Tokens<'_>) -> Option<Action> {
    ((tokens.keywords("add columns") || tokens.keywords("add column")) && tokens.symbol("(")).then_some(())?;
    let mut columns = Vec::new();
    while columns.is_empty() || tokens.symbol(",") {
        let first = tokens.next;
        let name = tokens.path()?;
        while !(tokens.is_at_end() || tokens.is_at(",") || tokens.is_at(")") || { *tokens }.keywords("comment")) {
            tokens.skip();
        }
        let definition = tokens.text_from(first);
        let comment = if tokens.keywords("comment") && name.len() == 1 {
            Some(tokens.expression()?)
        } else {
            None
        };
        columns.push(NewColumn {
            name,
            definition,
            comment,
        });
    }
    tokens.symbol(")").then_some(Action::AddColumns(columns))
}

fn dotted(parts: &[String]) -> String {
    parts.iter().map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

impl Statement {
    pub fn target(&self) -> Vec<String> {
        self.target.clone()
    }

    pub fn takes_dropped_table(&self) -> bool {
        matches!(self.action, Action::History { .. } | Action::Restore(_))
    }

    pub fn outside_lake(&self, database: &str) -> String {
        let statement = match self.action {
            Action::Rewritten(_) => "AS OF",
            Action::History { .. } => "DESCRIBE HISTORY",
            Action::Restore(_) => "RESTORE",
            Action::Optimize { .. } => "OPTIMIZE",
            Action::AddColumns(_) => "ADD COLUMNS",
        };
        format!(
            "{statement} works only on DuckLake tables, and \"{}\" is not in a DuckLake: it names database \"{database}\". \
             Put the lake's name in front of the table's, or USE the lake",
            self.target.join(".")
        )
    }

    pub fn to_sql(&self, lake: &str, schema: &str) -> Outcome<String> {
        let name = self.target.last().map_or("", String::as_str);
        let call = |function: &str, arguments: String| {
            let (lake, name, schema) = (literal(lake), literal(name), literal(schema));
            format!("system.main.ducklake_{function}({lake}, {name}, schema => {schema}{arguments})")
        };
        guard(|| {
            Ok(match &self.action {
                Action::Rewritten(sql) => sql.clone(),
                Action::History { limit } => {
                    format!(
                        "FROM {} LIMIT {}",
                        call("table_history", String::new()),
                        limit.as_deref().unwrap_or("ALL")
                    )
                }
                Action::Restore(AsOf { is_version, expression }) => {
                    let argument = if *is_version {
                        "snapshot_version"
                    } else {
                        "snapshot_time"
                    };
                    format!(
                        "CALL {}",
                        call("restore_table", format!(", {argument} => ({expression})"))
                    )
                }
                Action::Optimize { filter, zorder_by } => {
                    let columns: Vec<_> = zorder_by.iter().map(|path| literal(&dotted(path))).collect();
                    let filter = filter.as_deref().map_or("NULL".to_owned(), literal);
                    let arguments = format!(", zorder_by => [{}], partition_filter => {filter}", columns.join(", "));
                    format!("CALL {}", call("optimize", arguments))
                }
                Action::AddColumns(columns) => {
                    let table = dotted(&[lake, schema, name].map(str::to_owned));
                    let add = |NewColumn {
                                   name,
                                   definition,
                                   comment,
                               }: &NewColumn| {
                        let comment = comment
                            .as_ref()
                            .map(|text| format!("COMMENT ON COLUMN {table}.{} IS {text};", dotted(name)));
                        format!(
                            "ALTER TABLE {table} ADD COLUMN {definition};{}",
                            comment.unwrap_or_default()
                        )
                    };
                    columns.iter().map(add).collect()
                }
            })
        })
    }
}
