//! ALTER and COMMENT.

use std::sync::Arc;

use super::{Context, columns};
use crate::catalog::inlined;
use crate::engine::Dialect;
use crate::spec::text::stored_sql;
use crate::spec::*;
use crate::{Result, bail, error};

/// A partition key as it was written: a column, or a function of one.
#[derive(Clone, Debug)]
pub struct PartitionExpression {
    /// Empty for a plain column.
    pub function: String,
    /// The text of any arguments before the column.
    pub constants: Vec<String>,
    pub column: String,
}

/// A path names a column, or a field within one.
#[derive(Clone, Debug)]
pub enum Alteration {
    Add {
        parent: Vec<String>,
        column: Column,
        if_absent: bool,
    },
    Drop {
        path: Vec<String>,
        if_present: bool,
    },
    RenameColumn {
        path: Vec<String>,
        name: String,
    },
    Retype {
        path: Vec<String>,
        target: Column,
    },
    SetDefault {
        path: Vec<String>,
        default: DefaultValue,
        is_constant: bool,
    },
    /// Gives the existing rows a value in a column for which [`Context::can_fill`] holds.
    Fill {
        path: Vec<String>,
        value: Option<String>,
    },
    SetNullable {
        path: Vec<String>,
        nullable: bool,
    },
    CommentOnColumn {
        path: Vec<String>,
        comment: Option<String>,
    },
    PartitionBy(Vec<PartitionExpression>),
    SortBy(Vec<SortKey>),
}

fn partition_key(table: &Table, expression: &PartitionExpression) -> Result<PartitionKey> {
    let PartitionExpression {
        function,
        constants,
        column: name,
    } = expression;
    let column = find_by_name(&table.columns, name).ok_or_else(|| {
        error!(
            Binder,
            "Partition column \"{name}\" does not exist in table \"{}\"", table.name
        )
    })?;
    let transform = match (function.to_ascii_lowercase().as_str(), &constants[..]) {
        ("", _) => Transform::Identity,
        ("bucket", [count]) => match count.parse::<i32>() {
            Ok(count @ 1..) => Transform::Bucket(count as u32),
            _ => bail!(InvalidInput, "Bucket count must be a positive integer, not {count}"),
        },
        ("year", []) => Transform::Year,
        ("month", []) => Transform::Month,
        ("day", []) => Transform::Day,
        ("hour", []) => Transform::Hour,
        _ => bail!(
            NotSupported,
            "Unsupported partition function {function}. Use a column, year(c), month(c), day(c), hour(c) or bucket(count, c)"
        ),
    };
    let fits = match transform {
        Transform::Identity | Transform::Bucket(_) => true,
        Transform::Hour if matches!(column.ty, Type::Time | Type::TimeTz | Type::TimeNs) => true,
        _ => column.ty.is_timestamp() || matches!(column.ty, Type::Date | Type::Interval),
    };
    if !fits {
        bail!(
            Binder,
            "Cannot partition by {transform}(\"{name}\"): it needs a date or timestamp, and the column is {}",
            column.sql_type()
        );
    }
    Ok(PartitionKey {
        column: column.id,
        transform,
    })
}

fn split_path(path: &[String]) -> Result<(&String, &[String])> {
    path.split_last()
        .ok_or_else(|| error!(Internal, "A column path is empty"))
}

fn not_a_constant(sql: &str) -> crate::Error {
    error!(
        NotSupported,
        "A column cannot be added with the non-literal default {sql}, which is no constant that the catalog can store. Add the column, commit, and then SET DEFAULT"
    )
}

impl Context<'_> {
    /// Whether this transaction has added the column to a table that existed before.
    fn is_added(self, table: ObjectId, column: ColumnId) -> bool {
        let changes = self.transaction.changes.lock();
        let before = changes
            .relations
            .0
            .get(&table)
            .and_then(|edit| edit.before.as_ref()?.table());
        before.is_some_and(|before| column >= before.next_column_id)
    }

    /// Whether no row is stored with the column yet, so that its initial default is the value of all.
    pub fn can_fill(self, table: &Table, column: &Column) -> bool {
        let is_unwritten = self
            .transaction
            .changes
            .lock()
            .tables
            .get(&table.id)
            .is_none_or(|local| {
                local.inlined.is_empty()
                    && local
                        .files
                        .iter()
                        .flat_map(|new| &new.stats)
                        .all(|(id, _)| *id != column.id)
            });
        is_unwritten && !column.ty.is_nested() && column.ty != Type::Variant && self.is_added(table.id, column.id)
    }

    pub(crate) fn check_text(self, what: &str, text: &str) -> Result<()> {
        if text.contains('\0') && self.lake().database.dialect() == Dialect::Postgres {
            bail!(
                InvalidInput,
                "{what} cannot hold a NUL character in a PostgreSQL catalog. Leave it out"
            );
        }
        Ok(())
    }

    fn check_column_name(self, table: &Table, name: &str) -> Result<()> {
        if inlined::is_reserved(name) && self.inlining_limit(table)? > 0 {
            bail!(
                Binder,
                "Column name \"{name}\" is reserved by DuckLake for internal use when data inlining is enabled. Choose another, \
                 or first call set_option('data_inlining_row_limit', 0)"
            );
        }
        self.check_text("A column name", name)
    }

    pub(super) fn check_column(self, table: &Table, column: &Column) -> Result<()> {
        if let DefaultValue::Literal(text) | DefaultValue::Expression(text) = &column.default {
            self.check_text("A default value", text)?;
        }
        self.check_column_name(table, &column.name)
    }

    pub fn rename(self, relation: &Relation, name: &str) -> Result<()> {
        self.check_text("A name", name)?;
        if self
            .relation(relation.schema(), name, None)?
            .is_some_and(|other| other.id() != relation.id())
        {
            bail!(
                Catalog,
                "Could not rename \"{}\" to \"{name}\": another entry with this name already exists!",
                relation.name()
            );
        }
        self.replace(relation, relation.renamed(name));
        Ok(())
    }

    pub fn comment(self, relation: &Relation, comment: Option<String>) -> Result<()> {
        self.check_text("A comment", comment.as_deref().unwrap_or_default())?;
        let tags = |old: &Tags| {
            let others = old.clone().into_iter().filter(|(key, _)| key != COMMENT_TAG);
            others
                .chain(comment.map(|comment| (COMMENT_TAG.to_owned(), comment)))
                .collect()
        };
        let commented = match relation {
            Relation::Table(table) => Relation::Table(Arc::new(Table {
                tags: tags(&table.tags),
                ..Table::clone(table)
            })),
            Relation::View(view) => Relation::View(Arc::new(View {
                tags: tags(&view.tags),
                ..View::clone(view)
            })),
            Relation::Damaged(table) => return Err(table.error()),
        };
        self.replace(relation, commented);
        Ok(())
    }

    pub(crate) fn replace(self, old: &Relation, new: Relation) {
        let mut changes = self.transaction.changes.lock();
        if let Some(table) = new.table().filter(|table| changes.tables.contains_key(&table.id)) {
            changes.of_table(table).table = table.clone();
        }
        changes.relations.record(old.id(), Some(old), Some(new));
    }

    /// Makes all of the changes or none.
    pub fn alter(self, old: &Arc<Table>, alterations: Vec<Alteration>) -> Result<()> {
        let mut table = Table::clone(old);
        alterations
            .into_iter()
            .try_for_each(|alteration| self.apply(&mut table, alteration))?;
        self.redefine(old, &Arc::new(table))
    }

    pub(super) fn redefine(self, old: &Arc<Table>, table: &Arc<Table>) -> Result<()> {
        if !same_row_type(&old.columns, &table.columns) {
            self.check_json(old, table)?;
            self.vacate_inlined_tables(old)?;
            self.reshape_inlined(table)?;
        }
        self.replace(&Relation::Table(old.clone()), Relation::Table(table.clone()));
        Ok(())
    }

    /// Text becomes JSON as it is read, so text that is none would make the column unreadable.
    fn check_json(self, old: &Arc<Table>, table: &Arc<Table>) -> Result<()> {
        let was_text = |leaf: &Column| {
            leaf.ty == Type::Json && find_by_id(&old.columns, leaf.id).is_some_and(|old| old.ty == Type::Varchar)
        };
        for column in table
            .columns
            .iter()
            .filter(|column| leaves(std::slice::from_ref(column)).any(was_text))
        {
            let scan = self.scan(old, None)?;
            for (_, part) in scan.parts(self.reader())? {
                let read = self
                    .engine
                    .contains_null(table, column, part, scan.select(self.engine, part)?);
                read.map_err(|error| error.context(format!("Cannot change column \"{}\" to JSON", column.name)))?;
            }
            self.require_no_new_rows(old);
        }
        Ok(())
    }

    pub(super) fn apply(self, table: &mut Table, alteration: Alteration) -> Result<()> {
        match alteration {
            Alteration::Add {
                parent,
                column,
                if_absent,
            } => self.add_column(table, &parent, column, if_absent)?,
            Alteration::Drop { path, if_present }
                if if_present && columns::find(&mut table.columns, &path).is_none() => {}
            Alteration::Drop { path, .. } => self.drop_column(table, &path)?,
            Alteration::RenameColumn { path, name } => self.rename_column(table, &path, name)?,
            Alteration::Retype { path, target } => {
                let mut next_id = table.next_column_id;
                let column = columns::require(table, &path)?;
                columns::redeclare(column, &target)?;
                columns::retype(self.engine, column, target, &mut next_id)?;
                table.next_column_id = next_id;
                self.check_partitioning(table)?;
            }
            Alteration::Fill { path, value } => columns::require(table, &path)?.initial_default = value,
            Alteration::SetDefault {
                path,
                default,
                is_constant,
            } => {
                let id = table.id;
                let column = columns::require(table, &path)?;
                if let (DefaultValue::Expression(sql), false) = (&default, is_constant || !self.is_added(id, column.id))
                {
                    return Err(not_a_constant(sql));
                }
                column.default = default;
                // Admitting a copy checks the default as that of a new column.
                columns::admit(self.engine, &mut column.clone(), &mut ColumnId(0))?;
            }
            Alteration::SetNullable { path, nullable } => self.set_nullable(table, &path, nullable)?,
            Alteration::CommentOnColumn { path, comment } => {
                self.check_text("A comment", comment.as_deref().unwrap_or_default())?;
                columns::require(table, &path)?.comment = comment;
            }
            Alteration::PartitionBy(expressions) => {
                let keys = expressions
                    .iter()
                    .map(|expression| partition_key(table, expression))
                    .collect::<Result<Vec<_>>>()?;
                if table.partitioning.as_ref().map_or(&[][..], |old| &old.keys) != keys {
                    table.partitioning = (!keys.is_empty()).then(|| Partitioning {
                        id: self.transaction.changes.lock().new_id(),
                        keys,
                    });
                }
            }
            Alteration::SortBy(keys) => {
                for key in &keys {
                    let mut missing = self.engine.columns_in(&key.expression)?;
                    missing.retain(|name| find_by_name(&table.columns, name).is_none());
                    if !missing.is_empty() {
                        bail!(
                            Binder,
                            "Columns in the SET SORTED BY statement were not found in table \"{}\": {}",
                            table.name,
                            missing.join(", ")
                        );
                    }
                }
                table.sort_keys = keys;
            }
        }
        Ok(())
    }

    fn check_partitioning(self, table: &Table) -> Result<()> {
        for key in table.partitioning.iter().flat_map(|partitioning| &partitioning.keys) {
            let column =
                find_by_id(&table.columns, key.column).filter(|column| matches!(column.ty, Type::Json | Type::Variant));
            if let Some(column) =
                column.filter(|_| !matches!(key.transform, Transform::Identity | Transform::Bucket(_)))
            {
                bail!(
                    Catalog,
                    "The table is partitioned by {}(\"{}\"), which needs a date or timestamp. Change the partitioning first",
                    key.transform,
                    column.name
                );
            }
        }
        Ok(())
    }

    fn add_column(self, table: &mut Table, parent: &[String], mut column: Column, if_absent: bool) -> Result<()> {
        if find_by_name(columns::members(table, parent)?, &column.name).is_some() {
            return if if_absent {
                Ok(())
            } else {
                Err(error!(Catalog, "Column with name {} already exists!", column.name))
            };
        }
        if let DefaultValue::Expression(sql) = &column.default {
            return Err(not_a_constant(sql));
        }
        if parent.is_empty() {
            self.check_column(table, &column)?;
        }
        columns::admit(self.engine, &mut column, &mut table.next_column_id)?;
        columns::members(table, parent)?.push(column);
        Ok(())
    }

    fn sorts_by(self, key: &SortKey, column: &str) -> Result<bool> {
        Ok(self
            .engine
            .columns_in(&key.expression)?
            .iter()
            .any(|name| name.eq_ignore_ascii_case(column)))
    }

    fn drop_column(self, table: &mut Table, path: &[String]) -> Result<()> {
        let id = columns::require(table, path)?.id;
        let (name, parent) = split_path(path)?;
        if table
            .partitioning
            .iter()
            .flat_map(|partitioning| &partitioning.keys)
            .any(|key| key.column == id)
        {
            bail!(
                Catalog,
                "Cannot drop column \"{name}\" - the table is partitioned by this column. Reset or change the partitioning first"
            );
        }
        for key in table.sort_keys.iter().filter(|_| parent.is_empty()) {
            if self.sorts_by(key, name)? {
                bail!(
                    Catalog,
                    "Cannot drop column \"{name}\" - the table is sorted by this column. Reset or change the sort order first"
                );
            }
        }
        let members = columns::members(table, parent)?;
        if members.len() == 1 {
            let owner = if parent.is_empty() { "table" } else { "struct" };
            bail!(
                Catalog,
                "Cannot drop column \"{name}\": the {owner} only has one column remaining. Drop the {owner} instead"
            );
        }
        members.retain(|column| column.id != id);
        Ok(())
    }

    fn rename_column(self, table: &mut Table, path: &[String], name: String) -> Result<()> {
        let id = columns::require(table, path)?.id;
        let (old_name, parent) = split_path(path)?;
        if find_by_name(columns::members(table, parent)?, &name).is_some_and(|other| other.id != id) {
            bail!(Catalog, "Column with name {name} already exists!");
        }
        if parent.is_empty() {
            self.check_column_name(table, &name)?;
            for key in &mut table.sort_keys {
                if self.sorts_by(key, old_name)? {
                    let renamed = self.engine.rename_column_in(&key.expression, old_name, &name)?;
                    key.expression = stored_sql::mark_like(&renamed, &key.expression);
                }
            }
        }
        columns::require(table, path)?.name = name;
        Ok(())
    }

    fn set_nullable(self, table: &mut Table, path: &[String], nullable: bool) -> Result<()> {
        let before = Arc::new(table.clone());
        let column = columns::require(table, path)?;
        match (column.nullable, nullable) {
            (true, true) => {
                bail!(
                    Catalog,
                    "Cannot DROP NOT NULL on column {} - it has no NOT NULL constraint defined",
                    column.name
                )
            }
            (false, false) => {
                bail!(
                    Catalog,
                    "Cannot SET NOT NULL on column {} - it already has a NOT NULL constraint",
                    column.name
                )
            }
            (false, true) => {}
            (true, false) => {
                let scan = self.scan(&before, None)?.narrowed(
                    self.reader(),
                    crate::prune::Predicate::IsNull(column.clone()),
                    crate::scan::Purpose::Query,
                )?;
                for (_, part) in scan.parts(self.reader())? {
                    if self
                        .engine
                        .contains_null(&before, column, part, scan.select(self.engine, part)?)?
                    {
                        bail!(
                            Constraint,
                            "Cannot SET NOT NULL on column {} - the column has NULL values. Update or delete those rows first",
                            column.name
                        );
                    }
                }
                self.require_no_new_rows(&before);
            }
        }
        column.nullable = nullable;
        Ok(())
    }
}
