//! Finds what the names of a source stand for.

use super::options::{Format, ReadOptions};
use super::part::{Content, Field, Origin, Part, Reader};
use super::text::Forms;
use super::{Inspector, csv, json, parquet, refuse_delta_files, refuse_delta_folder};
use crate::engine::Engine;
use crate::footer::hive_value;
use crate::spec::{Column, literal, quote};
use crate::{Result, bail, error};

pub struct Finder<'a> {
    pub engine: &'a dyn Engine,
    pub inspector: &'a dyn Inspector,
    pub options: &'a ReadOptions,
    /// Those of the table, and none if it is to be created.
    pub columns: &'a [Column],
}

/// DuckDB, too, tells a file's format by how its name ends.
fn format_of(path: &str) -> Option<Format> {
    let without_query = if path.contains("://") {
        path.split('?').next()?
    } else {
        path
    };
    let name = without_query.to_lowercase();
    let uncompressed = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let (_, ending) = uncompressed.rsplit_once('.')?;
    match ending {
        "csv" | "tsv" | "tab" | "txt" => Some(Format::Csv),
        "json" | "jsonl" | "ndjson" => Some(Format::Json),
        "parquet" => Some(Format::Parquet),
        _ => None,
    }
}

impl Finder<'_> {
    /// An empty file gives no part.
    pub fn parts(&self, sources: &[String]) -> Result<Vec<Part>> {
        for option in ["dateformat", "timestampformat"] {
            if let Some(format) = self.options.text(option) {
                let trial = self
                    .inspector
                    .describe(&format!("SELECT try_strptime('', {})", literal(format)));
                trial.map_err(|error| error.context(format!("The argument {option} cannot be used")))?;
            }
        }
        let mut parts = Vec::new();
        let mut files = Vec::new();
        for source in sources {
            match self.inspector.relation(source)? {
                Some(sql) => parts.push(self.relation(source, sql)?),
                None if self.format(source).is_some() || source.contains(['*', '?', '[']) => {
                    files.extend(self.files(source)?);
                }
                // DuckDB may know it as a variable of the client, or as a file that some extension reads.
                None => parts.push(self.relation(source, quote(source)).or_else(|error| {
                    refuse_delta_folder(self.engine, source)?;
                    Err(error)
                })?),
            }
        }
        if !sources.is_empty() {
            self.options
                .require_use(&files.iter().map(|(_, format)| *format).collect::<Vec<_>>())?;
        }
        let folder_keys = self.folder_keys(&files)?;
        let parquet_files = files.iter().filter(|(_, format)| *format == Format::Parquet);
        let schemas = parquet::schemas(
            self.inspector,
            &parquet_files.map(|(path, _)| &**path).collect::<Vec<_>>(),
        )?;
        for (path, format) in &files {
            let part = match format {
                Format::Parquet => Some(parquet::part(path, &schemas)?),
                Format::Csv => self
                    .size_of(path)?
                    .map_or(Ok(None), |size| csv::part(self, path, size))?,
                Format::Json => self
                    .size_of(path)?
                    .map_or(Ok(None), |size| json::part(self, path, size))?,
            };
            parts.extend(part.map(|part| self.with_folders(part, &folder_keys)));
        }
        Ok(parts)
    }

    fn format(&self, path: &str) -> Option<Format> {
        self.options.format().or_else(|| format_of(path))
    }

    fn relation(&self, name: &str, sql: String) -> Result<Part> {
        let fields = self.inspector.describe(&format!("FROM {sql}"))?;
        let value = |field: Field| {
            let sql = quote(&field.name);
            (field, sql)
        };
        let origin = Origin::Relation {
            name: name.to_owned(),
            sql,
        };
        Ok(Part {
            origin,
            steps: Vec::new(),
            fields: fields.into_iter().map(value).collect(),
        })
    }

    fn files(&self, pattern: &str) -> Result<Vec<(String, Format)>> {
        let mut paths = self.engine.glob(pattern)?;
        if paths.is_empty() {
            refuse_delta_folder(self.engine, pattern)?;
            bail!(Io, "No files found that match the pattern \"{pattern}\"");
        }
        paths.sort();
        let may_be_delta = |path: &&String| self.format(path) != Some(Format::Csv);
        refuse_delta_files(self.engine, &paths.iter().filter(may_be_delta).collect::<Vec<_>>())?;
        let with_format = |path: String| match self.format(&path) {
            Some(format) => Ok((path, format)),
            None => Err(error!(
                Binder,
                "The name of file \"{path}\" does not tell its format. Pass format => 'csv', 'json' or 'parquet', or \
                 append a view that reads it"
            )),
        };
        paths.into_iter().map(with_format).collect()
    }

    /// `None` for an empty file.
    fn size_of(&self, path: &str) -> Result<Option<u64>> {
        let size = self
            .engine
            .file_size(path)?
            .ok_or_else(|| error!(Io, "File \"{path}\" does not exist"))?;
        if size == 0 && !csv::head(self, path)?.is_empty() {
            bail!(
                InvalidInput,
                "\"{path}\" is a pipe, and append looks at a file before it loads it. Use COPY"
            );
        }
        Ok((size > 0).then_some(size))
    }

    /// The keys of the `key=value` folders that all files lie in.
    fn folder_keys(&self, files: &[(String, Format)]) -> Result<Vec<String>> {
        let paths: Vec<_> = files.iter().map(|(path, _)| path).collect();
        if self.options.flag("hive_partitioning") == Some(false) || !paths.iter().any(|path| path.contains('=')) {
            return Ok(Vec::new());
        }
        let reader = Reader {
            function: "read_csv",
            arguments: Vec::new(),
        }
        .with("auto_detect", false)
        .with("columns", "{'_ducklake_line': 'VARCHAR'}");
        let reader = self.options.pass(reader, &["hive_partitioning"]);
        let fields = self.inspector.describe(&format!("FROM {}", reader.call(&paths)))?;
        Ok(fields.into_iter().skip(1).map(|field| field.name).collect())
    }

    /// Folders give the columns that a file lacks.
    fn with_folders(&self, mut part: Part, keys: &[String]) -> Part {
        let are_needed = keys.iter().any(|key| !part.has(key));
        let Origin::File { path, reader } = &mut part.origin else {
            return part;
        };
        *reader = reader
            .clone()
            .with("hive_partitioning", are_needed)
            .with("hive_types_autocast", false);
        if !are_needed {
            return part;
        }
        for key in keys {
            let forms = hive_value(path, key)
                .flatten()
                .map_or(Forms::NONE, |text| Forms::of(text.as_bytes()));
            let field = Field::new(key, Content::Text(forms, Default::default()));
            match part
                .fields
                .iter_mut()
                .find(|(own, _)| own.name.eq_ignore_ascii_case(key))
            {
                // The Parquet reader puts a folder's text in the place of the file's column.
                Some((own, _)) if reader.function == parquet::FUNCTION => *own = field,
                Some(_) => {}
                None => part.fields.push((field, quote(key))),
            }
        }
        part
    }
}
