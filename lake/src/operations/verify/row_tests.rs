//! Turns what the catalog claims about a data file into tests of its rows, in the engine's SQL.

use super::findings::Fault;
use crate::prune::Range;
use crate::scan::has_tight_bounds;
use crate::spec::key::{self, Key};
use crate::spec::{Column, ColumnStats, DataFile, Partition, PartitionKey, Table, Transform, Type, literal, quote};

const FORGET_STATS: &str = "Delete the row from ducklake_file_column_stats, or rewrite the file with optimize";
const CORRECT_PARTITION: &str = "Correct the row in ducklake_file_partition_value";

/// A test of each row, and what is wrong if the number that pass is not the expected one.
pub(super) struct RowTest {
    pub sql: String,
    pub expected: Expected,
    pub fault: Fault,
}

#[derive(Clone, Copy)]
pub(super) enum Expected {
    Exactly(i64),
    AtLeastOne,
}

impl Expected {
    pub fn is_met_by(self, passed: i64) -> bool {
        match self {
            Self::Exactly(expected) => passed == expected,
            Self::AtLeastOne => passed > 0,
        }
    }
}

/// A column or field, and how to reach its values.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub column: &'a Column,
    /// With those of its parents.
    name: String,
    value: String,
    /// For each list or map on the way, outermost first, the start of a lambda that names its element.
    lambdas: Vec<String>,
}

/// The columns and fields that have no children.
pub(super) fn leaf_fields(table: &Table) -> Vec<Field<'_>> {
    let mut leaves = Vec::new();
    for column in &table.columns {
        let field = Field {
            column,
            name: column.name.clone(),
            value: quote(&column.name),
            lambdas: Vec::new(),
        };
        field.collect_leaves(&mut leaves);
    }
    leaves
}

impl<'a> Field<'a> {
    fn collect_leaves(self, leaves: &mut Vec<Self>) {
        if self.column.children.is_empty() {
            return leaves.push(self);
        }
        for (index, child) in self.column.children.iter().enumerate() {
            self.child(index, child).collect_leaves(leaves);
        }
    }

    fn child(&self, index: usize, column: &'a Column) -> Self {
        let parent = &self.value;
        let mut child = Self {
            column,
            name: format!("{}.{}", self.name, column.name),
            ..self.clone()
        };
        let list = match self.column.ty {
            Type::Struct => {
                child.value = format!("system.main.struct_extract({parent}, {})", literal(&column.name));
                return child;
            }
            Type::List => parent.clone(),
            _ if index == 0 => format!("system.main.map_keys({parent})"),
            _ => format!("system.main.map_values({parent})"),
        };
        child.value = format!("_ducklake_element_{}", column.id);
        child.lambdas.push(format!("{list}, lambda {}: ", child.value));
        child
    }

    fn is_in_list(&self) -> bool {
        !self.lambdas.is_empty()
    }

    /// A row passes if any of its values passes the test.
    fn test(&self, of_value: String, expected: Expected, claim: &str) -> RowTest {
        let mut sql = of_value;
        for lambda in self.lambdas.iter().rev() {
            sql = format!("system.main.list_contains(system.main.list_transform({lambda}{sql}), true)");
        }
        let problem = format!("the statistics of column {} {claim}", self.name);
        RowTest {
            sql,
            expected,
            fault: Fault::new(problem, FORGET_STATS),
        }
    }

    /// Covers all that pruning and the optimizer take from a file's statistics.
    pub fn statistics_tests(&self, file: &DataFile, stats: &ColumnStats) -> Vec<RowTest> {
        const NONE: Expected = Expected::Exactly(0);
        let value = &self.value;
        let ty = self.column.ty;
        let range = Range::of_file(self.column, file, stats);
        let is_ordinary = if ty.is_float() {
            format!("NOT system.main.isnan({value})")
        } else {
            "true".to_owned()
        };
        let reaches_bounds =
            range.contents.exact && has_tight_bounds(file, self.column) && !range.contents.nan && !self.is_in_list();
        let mut tests = Vec::new();
        for (key, beyond, which) in [(&range.min, "<", "least"), (&range.max, ">", "greatest")] {
            let Some(Bound { sql, text }) = key.as_ref().and_then(|key| Bound::of(ty, key)) else {
                continue;
            };
            let claim = format!("give {text} as its {which} value, and the file has values beyond that");
            tests.push(self.test(format!("{value} {beyond} {sql} AND {is_ordinary}"), NONE, &claim));
            if reaches_bounds {
                let claim = format!("give {text} as its {which} value, which the file does not reach");
                tests.push(self.test(format!("{value} {beyond}= {sql}"), Expected::AtLeastOne, &claim));
            }
        }
        if ty.is_float() && range.contents.ordinary && !range.contents.nan {
            let claim = "say that it has no NaN, and the file has";
            tests.push(self.test(format!("NOT ({is_ordinary})"), NONE, claim));
        }
        // The other tests count rows, and a list's statistics count its elements.
        if self.is_in_list() {
            return tests;
        }
        let counts_nothing = stats.value_count == Some(0) && stats.null_count == Some(0);
        if let Some(nulls) = stats.null_count
            && ty != Type::Variant
            && !counts_nothing
        {
            let claim = format!("count {nulls} NULLs, and the file has another number");
            tests.push(self.test(format!("{value} IS NULL"), Expected::Exactly(nulls), &claim));
        }
        if !range.contents.ordinary {
            let claim = "count no values, and the file has some";
            tests.push(self.test(format!("{value} IS NOT NULL"), NONE, claim));
        }
        tests
    }
}

/// A least or greatest value, for the engine and for the user.
struct Bound {
    sql: String,
    text: String,
}

impl Bound {
    /// `None` if SQL cannot spell it.
    fn of(ty: Type, key: &Key) -> Option<Self> {
        let text = key::to_text(ty, key)?;
        if !key::has_bounds(ty) || text.contains('\0') {
            return None;
        }
        let ty = if ty.is_text() { Type::Varchar } else { ty };
        Some(Self {
            sql: format!("CAST({} AS {})", literal(&text), ty.sql()),
            text,
        })
    }
}

/// Covers the keys that mean the same to every writer.
pub(super) fn partition_tests(table: &Table, partition: &Partition) -> Vec<RowTest> {
    let keys = table.partition_keys(partition.partitioning).unwrap_or_default();
    let mut tests = Vec::new();
    for (key, value) in keys.iter().zip(&partition.values) {
        if let Some(text) = value {
            tests.extend(partition_test(table, key, text));
        }
    }
    tests
}

fn partition_test(table: &Table, key: &PartitionKey, text: &str) -> Option<RowTest> {
    let column = table.columns.iter().find(|column| column.id == key.column)?;
    let depends_on_zone = column.ty.is_instant() && !matches!(key.transform, Transform::Epoch(_));
    let has_one_spelling = key::has_bounds(column.ty) && !depends_on_zone && !column.ty.is_float();
    if !has_one_spelling || !column.former_types.is_empty() || text.contains('\0') {
        return None;
    }
    let ty = match key.transform {
        Transform::Identity => column.ty,
        _ => Type::Int64,
    };
    let of_row = key.transform.sql(&column.name);
    let problem = format!(
        "its partition value for {}({}) is {text}, and it has rows of another partition",
        key.transform, column.name
    );
    Some(RowTest {
        sql: format!(
            "({of_row}) IS DISTINCT FROM TRY_CAST({} AS {})",
            literal(text),
            ty.sql()
        ),
        expected: Expected::Exactly(0),
        fault: Fault::new(problem, CORRECT_PARTITION),
    })
}
