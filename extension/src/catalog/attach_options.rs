//! The target and the options of ATTACH, with those of a secret.

use lake::engine::{Evaluator, Settings};
use lake::spec::{Column, ColumnId, FormatVersion, Type};
use lake::state::parse_moment;
use lake::{AttachOptions, Result, bail, error};

use crate::bridge::ffi::{Argument, Engine, Text};
use crate::bridge::from_engine;

const OPTIONS: &str = "DATA_PATH, OVERRIDE_DATA_PATH, METADATA_PATH, METADATA_SCHEMA, METADATA_CATALOG, METADATA_PARAMETERS, \
    META_<option>, ENCRYPTED, DATA_INLINING_ROW_LIMIT, WRITE_DELETION_VECTORS, SNAPSHOT_VERSION, SNAPSHOT_TIME, \
    CREATE_IF_NOT_EXISTS, DUCKLAKE_VERSION, AUTOMATIC_MIGRATION, BUSY_TIMEOUT and READ_ONLY";

/// The database through which users see the catalog.
#[derive(Clone)]
pub struct Window {
    /// Empty if the catalog is a DuckDB database that has this name already.
    pub name: String,
    pub is_hidden: bool,
}

/// All that an ATTACH says.
pub struct Request {
    pub target: String,
    pub window: Window,
    pub catalog: catalog_backends::Options,
    pub lake: AttachOptions,
}

/// The value of one option, which errors call by its name.
struct OptionValue<'a> {
    engine: &'a Engine,
    name: &'a str,
    option: &'a Argument,
}

impl OptionValue<'_> {
    fn text(&self) -> Result<String> {
        let value = self.option.values.first().and_then(Text::owned);
        value.ok_or_else(|| error!(InvalidInput, "Option {} cannot be NULL", self.name))
    }

    /// An empty text counts as left out.
    fn optional_text(&self) -> Result<Option<String>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty()))
    }

    fn cast(&self, ty: Type) -> Result<String> {
        let cast = self.engine.cast(&self.text()?, &Column::new(ColumnId(0), "", ty));
        cast.map_err(|error| error.context(format!("Option {}", self.name)))
    }

    fn flag(&self) -> Result<bool> {
        Ok(self.cast(Type::Boolean)? == "true")
    }

    fn number(&self) -> Result<u64> {
        let number = self.cast(Type::UInt64)?.parse();
        number.map_err(|_| error!(InvalidInput, "Option {} needs a number", self.name))
    }
}

impl Request {
    /// `name` is the one to attach the lake under. A target that is a plain word, or empty, names a secret.
    pub fn read(engine: &Engine, name: &str, target: &str, options: &[Argument], read_only: bool) -> Result<Self> {
        let write_deletion_vectors = Settings::of(engine).write_deletion_vectors();
        let mut request = Self {
            target: target.to_owned(),
            window: Window {
                name: format!("__ducklake_metadata_{name}"),
                is_hidden: true,
            },
            catalog: catalog_backends::Options::default(),
            lake: AttachOptions {
                create: true,
                write_deletion_vectors,
                ..AttachOptions::default()
            },
        };
        let secret = secret_options(engine, target, options)?;
        for option in secret.iter().chain(options) {
            request.set(engine, option)?;
        }
        if request.window.name.eq_ignore_ascii_case(name) {
            bail!(
                InvalidInput,
                "METADATA_CATALOG cannot be \"{name}\", the name of the lake itself. Choose another"
            );
        }
        request.lake.read_only = read_only || request.lake.moment.is_some();
        request.lake.create &= !request.lake.read_only;
        request.catalog.read_only = request.lake.read_only;
        request.catalog.create = request.lake.create && request.lake.data_path.is_some();
        Ok(request)
    }

    fn set(&mut self, engine: &Engine, option: &Argument) -> Result<()> {
        let name = &*option.name.to_ascii_lowercase();
        let value = OptionValue { engine, name, option };
        match name {
            "data_path" => self.lake.data_path = value.optional_text()?,
            "override_data_path" => self.lake.override_data_path = value.flag()?,
            "metadata_path" => self.target = value.text()?,
            "metadata_schema" => self.catalog.schema = value.optional_text()?,
            "metadata_catalog" => {
                self.window.name = value.text()?;
                self.window.is_hidden = false;
            }
            "metadata_parameters" => {
                for (key, text) in option.keys.iter().zip(&option.values) {
                    self.set_parameter(key, text.value.clone());
                }
            }
            "encrypted" => self.lake.encrypted = Some(value.flag()?),
            "data_inlining_row_limit" => self.lake.inlining_limit = Some(value.number()?),
            "write_deletion_vectors" => self.lake.write_deletion_vectors = value.flag()?,
            "snapshot_version" | "snapshot_time" if self.lake.moment.is_some() => {
                bail!(
                    InvalidInput,
                    "Cannot specify both VERSION and TIMESTAMP: give SNAPSHOT_VERSION or SNAPSHOT_TIME"
                )
            }
            "snapshot_version" => self.lake.moment = Some(parse_moment(engine, "version", &value.text()?)?),
            "snapshot_time" => self.lake.moment = Some(parse_moment(engine, "timestamp", &value.text()?)?),
            "create_if_not_exists" => self.lake.create = value.flag()?,
            "ducklake_version" => self.lake.version = Some(FormatVersion::requested(&value.text()?)?),
            "automatic_migration" => self.lake.migrate = value.flag()?,
            // Writers queue for the lock, so there is no busy error to wait out.
            "busy_timeout" => _ = value.number()?,
            _ => match name.strip_prefix("meta_") {
                Some(parameter) => self.set_parameter(parameter, value.text()?),
                None => bail!(
                    NotSupported,
                    "Unsupported option {name} for DuckLake. It takes {OPTIONS}"
                ),
            },
        }
        Ok(())
    }

    fn set_parameter(&mut self, name: &str, value: String) {
        let parameters = &mut self.catalog.parameters;
        parameters.retain(|(old, _)| !old.eq_ignore_ascii_case(name));
        parameters.push((name.to_ascii_lowercase(), value));
    }

    /// An option for the catalog's database, by its name in lower case.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let found = self.catalog.parameters.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.as_str())
    }
}

/// The options of the secret that the target names, if it names one.
fn secret_options(engine: &Engine, target: &str, options: &[Argument]) -> Result<Vec<Argument>> {
    if !target.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(Vec::new());
    }
    let secret = from_engine(engine.Secret("ducklake", target))?;
    let names_catalog = options
        .iter()
        .any(|option| option.name.eq_ignore_ascii_case("metadata_path"));
    if !secret.is_empty() || names_catalog {
        return Ok(secret);
    }
    if target.is_empty() {
        bail!(
            InvalidInput,
            "Default secret was not found - name the catalog after 'ducklake:', or create an unnamed secret of TYPE ducklake"
        );
    }
    bail!(
        InvalidInput,
        "Secret \"{target}\" was not found - if this is a DuckDB file, write 'ducklake:duckdb:{target}'"
    )
}
