//! `ducklake_metadata`.

use super::{Batch, Connection};
use crate::spec::ObjectId;
use crate::spec::options::{OptionEntry, Options, Scope};
use crate::{Result, values};

pub(crate) fn query<'a>(connection: &Connection<'_>, batch: &mut Batch<'a>, options: &'a mut Options) {
    // Before format 0.2 there are only the first two columns.
    batch.query(
        format!("SELECT * FROM {}ducklake_metadata", connection.prefix()),
        Vec::new(),
        |row| {
            let (name, value) = (row.get()?, row.get()?);
            let scope = match (row.get::<Option<String>>()?.as_deref(), row.get()?) {
                (None, _) => Scope::Global,
                (Some("schema"), Some(id)) => Scope::Schema(id),
                (Some("table"), Some(id)) => Scope::Table(id),
                _ => return Ok(()),
            };
            options.0.push(OptionEntry { name, value, scope });
            Ok(())
        },
    );
}

pub(crate) fn load(connection: &mut Connection<'_>) -> Result<Options> {
    let mut options = Options::default();
    let mut batch = Batch::default();
    query(connection, &mut batch, &mut options);
    connection.run(batch)?;
    Ok(options)
}

pub(crate) fn store(connection: &Connection<'_>, batch: &mut Batch<'_>, settings: &[OptionEntry]) {
    let scope = |setting: &OptionEntry| match setting.scope {
        Scope::Global => (None, None),
        Scope::Schema(id) => (Some("schema"), Some(id)),
        Scope::Table(id) => (Some("table"), Some(id)),
    };
    for setting in settings {
        let (kind, id) = scope(setting);
        let sql = format!(
            "DELETE FROM {}ducklake_metadata WHERE key = $1 AND coalesce(scope, '') = $2 AND coalesce(scope_id, -1) = $3",
            connection.prefix()
        );
        batch.execute(
            sql,
            values![&setting.name, kind.unwrap_or(""), id.unwrap_or(ObjectId(-1))],
        );
    }
    for setting in settings {
        let (kind, id) = scope(setting);
        batch.insert("ducklake_metadata", values![&setting.name, &setting.value, kind, id]);
    }
}
