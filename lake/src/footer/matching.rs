//! Finding the source of each column: a field of the file, a folder, or its default.

use std::collections::HashMap;

use super::file_schema::Field;
use super::folders::Folder;
use super::partition::{self, Claim};
use super::{File, Request, file_stats, geometry, type_check};
use crate::prune::stats::from_values;
use crate::spec::{Column, ColumnId, ColumnStats, Exactness, NameMapping, Transform, Type, leaves};
use crate::{Result, bail};

pub struct Matched {
    pub mapping: Vec<NameMapping>,
    pub stats: Vec<(ColumnId, ColumnStats)>,
}

/// Matches names ignoring ASCII case. Fails at the first column that does not fit.
pub fn match_columns(request: &Request, file: &File, claims: &[Claim]) -> Result<Matched> {
    let mut matcher = Matcher {
        request,
        file,
        claims,
        stats: Vec::new(),
    };
    let mapping = matcher.by_name(request.columns, &file.fields, None)?;
    Ok(Matched {
        mapping,
        stats: matcher.stats,
    })
}

/// Whether a file gives a column NULLs.
#[derive(Clone, Copy)]
enum Nulls {
    Absent,
    Present,
    Unknown,
}

impl Nulls {
    fn of_constant(value: &Option<String>) -> Self {
        if value.is_some() { Self::Absent } else { Self::Present }
    }
}

struct Matcher<'a> {
    request: &'a Request<'a>,
    file: &'a File<'a>,
    claims: &'a [Claim<'a>],
    stats: Vec<(ColumnId, ColumnStats)>,
}

impl<'a> Matcher<'a> {
    /// `parent` is the dotted name of the struct that the columns are fields of.
    fn by_name(&mut self, columns: &[Column], fields: &[Field], parent: Option<&str>) -> Result<Vec<NameMapping>> {
        let path = self.file.path;
        let table = self.request.table_name;
        let qualified = |name: &str| parent.map_or(name.to_owned(), |parent| format!("{parent}.{name}"));
        let mut unmatched: HashMap<_, _> = fields
            .iter()
            .map(|field| (field.name.to_ascii_lowercase(), field))
            .collect();
        let mut mapping = Vec::new();
        for column in columns {
            let name = qualified(&column.name);
            let field = unmatched.remove(&column.name.to_ascii_lowercase());
            let folder = match parent {
                None => self.folder_for(column, field),
                Some(_) => None,
            };
            match (folder, field) {
                (Some(folder), _) => mapping.push(self.map_folder(column, folder, field)?),
                (None, Some(field)) => {
                    mapping.push(self.map_field(column, field, &field.name, &name)?);
                    if parent.is_none() && !column.nullable {
                        self.require_no_nulls(column, self.nulls_in(field))?;
                    }
                }
                (None, None) if self.request.allow_missing => self.use_default(column, parent)?,
                (None, None) => bail!(
                    InvalidInput,
                    "Column \"{name}\" exists in table \"{table}\" but was not found in file \"{path}\". Pass \
                     allow_missing => true to read it as its default"
                ),
            }
        }
        match fields
            .iter()
            .find(|field| unmatched.contains_key(&field.name.to_ascii_lowercase()))
        {
            Some(extra) if !self.request.ignore_extra_columns => bail!(
                InvalidInput,
                "Column \"{}\" exists in file \"{path}\" but was not found in table \"{table}\". Pass \
                 ignore_extra_columns => true to leave it out",
                qualified(&extra.name)
            ),
            _ => Ok(mapping),
        }
    }

    /// A folder wins over a field of the same name, as in `read_parquet`, unless it holds a transformed value.
    fn folder_for(&self, column: &Column, field: Option<&Field>) -> Option<Folder<'a>> {
        let claimed_by = |claim: &&Claim| claim.column.id == column.id && claim.transform == Transform::Identity;
        if let Some(claim) = self.claims.iter().find(claimed_by) {
            return Some(claim.folder);
        }
        if column.ty.is_nested() {
            return None;
        }
        let folder = Folder::find(self.request, self.file.path, &column.name)?;
        let is_transformed = self.claims.iter().any(|claim| claim.folder == folder);
        if is_transformed && field.is_some() {
            None
        } else {
            Some(folder)
        }
    }

    fn map_folder(&mut self, column: &Column, folder: Folder, hidden: Option<&Field>) -> Result<NameMapping> {
        let value = folder.value_of(column, self.request, self.file.path)?;
        if let Some(field) = hidden.filter(|field| type_check::mismatch(field.ty, column.ty).is_none()) {
            for claim in self.claims.iter().filter(|claim| claim.column.id == column.id) {
                partition::is_proved(self.file, claim, &file_stats::of_field(self.file, field, column.ty))?;
            }
        }
        if !column.nullable {
            self.require_no_nulls(column, Nulls::of_constant(&value))?;
        }
        self.add_constant(column, value);
        Ok(NameMapping {
            source_name: folder.key.to_owned(),
            target: column.id,
            is_partition: true,
            children: vec![],
        })
    }

    fn map_field(&mut self, column: &Column, field: &Field, source_name: &str, name: &str) -> Result<NameMapping> {
        let mismatch = type_check::mismatch(geometry::type_for(self.file, field, column), column.ty);
        if let Some(mismatch) = mismatch.or_else(|| geometry::crs_mismatch(self.file, field, column)) {
            let path = self.file.path;
            let table = self.request.table_name;
            bail!(
                InvalidInput,
                "Column \"{name}\" of file \"{path}\" does not fit table \"{table}\". {mismatch}"
            );
        }
        if field.ty == Some(Type::TimeNs) && column.ty == Type::TimeNs && !self.request.reads_nanoseconds {
            bail!(
                NotSupported,
                "Column \"{name}\" of file \"{}\" is a TIME_NS, which DuckDB 1.5.5 would read without its nanoseconds. Add \
                 the file with DuckDB 2",
                self.file.path
            );
        }
        let children = match column.ty {
            Type::Struct => self.by_name(&column.children, &field.children, Some(name))?,
            Type::List => self.by_position(column, field, &["list"], name)?,
            Type::Map => self.by_position(column, field, &["key", "value"], name)?,
            _ => {
                self.stats
                    .push((column.id, file_stats::of_field(self.file, field, column.ty)));
                Vec::new()
            }
        };
        Ok(NameMapping {
            source_name: source_name.to_owned(),
            target: column.id,
            is_partition: false,
            children,
        })
    }

    /// The format fixes the names of these children, whatever the file calls them.
    fn by_position(&mut self, column: &Column, field: &Field, names: &[&str], name: &str) -> Result<Vec<NameMapping>> {
        let children = column.children.iter().zip(&field.children).zip(names);
        children
            .map(|((child, field), source)| self.map_field(child, field, source, &format!("{name}.{}", child.name)))
            .collect()
    }

    fn use_default(&mut self, column: &Column, parent: Option<&str>) -> Result<()> {
        let is_top_level = parent.is_none();
        if is_top_level && !column.nullable {
            self.require_no_nulls(column, Nulls::of_constant(&column.initial_default))?;
        }
        for leaf in leaves(std::slice::from_ref(column)) {
            let value = if leaf.id == column.id {
                leaf.initial_default.clone()
            } else {
                None
            };
            if is_top_level || value.is_none() {
                self.add_constant(leaf, value);
            } else {
                // How often a field has its default depends on how many of its parents there are.
                let stats = ColumnStats {
                    value_count: None,
                    null_count: None,
                    exact: Exactness::default(),
                    ..from_values(leaf, &[value])
                };
                self.stats.push((leaf.id, stats));
            }
        }
        Ok(())
    }

    fn add_constant(&mut self, column: &Column, value: Option<String>) {
        let mut stats = from_values(column, &[value]);
        for count in [&mut stats.value_count, &mut stats.null_count] {
            *count = count.map(|of_one_row| of_one_row * self.file.record_count);
        }
        self.stats.push((column.id, stats));
    }

    /// The leaves of a nested value count NULLs at every level, so they can only prove that it has none.
    fn nulls_in(&self, field: &Field) -> Nulls {
        let Some(ty) = field.ty else { return Nulls::Present };
        if field.required {
            return Nulls::Absent;
        }
        let mut counts = field.leaves.clone().map(|leaf| file_stats::null_count(self.file, leaf));
        if ty.is_nested() {
            let has_full_leaf = counts.any(|nulls| nulls == Some(0));
            return if has_full_leaf { Nulls::Absent } else { Nulls::Unknown };
        }
        // DuckDB writes the metadata of a VARIANT for a NULL too.
        if ty == Type::Variant {
            return Nulls::Unknown;
        }
        match counts.next().flatten() {
            Some(0) => Nulls::Absent,
            Some(_) => Nulls::Present,
            None => Nulls::Unknown,
        }
    }

    fn require_no_nulls(&self, column: &Column, nulls: Nulls) -> Result<()> {
        if self.file.record_count == 0 {
            return Ok(());
        }
        let cause = match nulls {
            Nulls::Absent => return Ok(()),
            Nulls::Present => "would put NULLs there. Drop the constraint, or fill them in",
            Nulls::Unknown => {
                "has no statistics that rule NULLs out. Drop the constraint, or copy the rows with INSERT"
            }
        };
        let path = self.file.path;
        let table = self.request.table_name;
        bail!(
            Constraint,
            "NOT NULL constraint failed: {table}.{}. File \"{path}\" {cause}",
            column.name
        )
    }
}
