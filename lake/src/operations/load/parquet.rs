//! Parquet files. Each is read in its own types, since the reader would cast those of several to one without a check.

use std::collections::HashMap;

use super::part::{Field, Origin, Part, Reader};
use super::{Inspector, text_of};
use crate::spec::quote;
use crate::{Result, error};

pub const FUNCTION: &str = "read_parquet";

/// The columns of each file, by its path.
pub type Schemas = HashMap<String, Vec<Field>>;

fn reader() -> Reader {
    Reader {
        function: FUNCTION,
        arguments: Vec::new(),
    }
}

pub fn schemas(inspector: &dyn Inspector, paths: &[&str]) -> Result<Schemas> {
    let describe = |path: &str| {
        inspector.describe(&format!(
            "FROM {}",
            reader().with("hive_partitioning", false).call(&[path])
        ))
    };
    if paths.len() <= 1 {
        return paths
            .iter()
            .map(|path| Ok(((*path).to_owned(), describe(path)?)))
            .collect();
    }
    // One query opens the files side by side, and only one of each kind is then described.
    let footers = Reader {
        function: "parquet_schema",
        arguments: Vec::new(),
    }
    .call(paths);
    let query = format!(
        "SELECT file_name, md5(list((name, type, type_length, repetition_type, num_children, converted_type, scale, \
         precision, logical_type) ORDER BY column_id)::VARCHAR) FROM {footers} GROUP BY file_name"
    );
    let mut by_digest = HashMap::new();
    let mut schemas = Schemas::new();
    for row in inspector.query_files(&query)? {
        let path = text_of(&row[0]).unwrap_or_default();
        let digest = text_of(&row[1]).unwrap_or_default();
        if !by_digest.contains_key(digest) {
            by_digest.insert(digest.to_owned(), describe(path)?);
        }
        schemas.insert(path.to_owned(), by_digest[digest].clone());
    }
    Ok(schemas)
}

pub fn part(path: &str, schemas: &Schemas) -> Result<Part> {
    let fields = schemas
        .get(path)
        .ok_or_else(|| error!(Io, "File \"{path}\" has no Parquet schema"))?;
    Ok(Part {
        origin: Origin::File {
            path: path.to_owned(),
            reader: reader(),
        },
        steps: Vec::new(),
        fields: fields.iter().map(|field| (field.clone(), quote(&field.name))).collect(),
    })
}
