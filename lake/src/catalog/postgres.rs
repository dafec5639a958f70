//! What only a PostgreSQL catalog needs.

use super::{Batch, Connection};
use crate::engine::Dialect;
use crate::spec::literal;
use crate::{Result, values};

/// One statement that runs PL/pgSQL statements. It is a transaction of its own if none is open.
pub(super) fn block(statements: &str) -> String {
    format!("DO {}", string(&format!("BEGIN {statements} END")))
}

/// Asks whether the role may add tables to the catalog's schema. Other databases give no answer.
pub fn query_may_create_tables<'a>(connection: &Connection<'_>, batch: &mut Batch<'a>, answer: &'a mut Option<bool>) {
    if connection.dialect() == Dialect::Postgres {
        let sql = "SELECT pg_catalog.has_schema_privilege(CAST($1 AS text), 'CREATE')".to_owned();
        batch.query(sql, values![connection.database.schema()], |row| {
            *answer = row.get()?;
            Ok(())
        });
    }
}

/// What the role can do about a table that the catalog need not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It exists, and the role has the privilege.
    Allowed,
    /// It exists, and the role lacks the privilege.
    Denied,
    /// It does not exist, and the role may create it.
    Creatable,
    /// It does not exist, and the role may not create it.
    Absent,
}

/// `privilege` is as in GRANT. Other databases allow everything.
pub(super) fn standing(connection: &mut Connection<'_>, table: &str, privilege: &str) -> Result<Standing> {
    if connection.dialect() != Dialect::Postgres {
        return Ok(if connection.has_table(table)? {
            Standing::Allowed
        } else {
            Standing::Creatable
        });
    }
    let sql = "SELECT pg_catalog.has_table_privilege(t.oid, CAST($3 AS text)),
                      pg_catalog.has_schema_privilege(n.oid, 'CREATE')
               FROM pg_catalog.pg_namespace n
               LEFT JOIN pg_catalog.pg_class t ON relnamespace = n.oid AND relname = CAST($1 AS name)
               WHERE nspname = CAST($2 AS name)";
    let parameters = values![table, connection.database.schema(), privilege];
    let mut in_schema = connection.rows(sql.to_owned(), parameters, |row| {
        let has_privilege: Option<bool> = row.get()?;
        let may_create: bool = row.get()?;
        Ok(match has_privilege {
            Some(true) => Standing::Allowed,
            Some(false) => Standing::Denied,
            None if may_create => Standing::Creatable,
            None => Standing::Absent,
        })
    })?;
    Ok(in_schema.pop().unwrap_or(Standing::Absent))
}

/// Gives each role the rights to a new table's rows that it has to those of `ducklake_snapshot`.
///
/// `GRANT … ON ALL TABLES` covers only the tables of its day, and default privileges only those of one creator.
pub(super) fn share_table(connection: &Connection<'_>, batch: &mut Batch<'_>, name: &str) {
    if connection.dialect() != Dialect::Postgres {
        return;
    }
    let table = string(&connection.table(name));
    let model = string(&connection.table("ducklake_snapshot"));
    let statements = format!(
        "DECLARE command text; BEGIN FOR command IN
             SELECT format('GRANT %s ON %s TO %s', string_agg(privilege_type, ', '), CAST({table} AS text),
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END)
             FROM pg_catalog.pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
             WHERE oid = to_regclass({model}) AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
               AND pg_get_userbyid(grantee) <> current_user GROUP BY grantee
         LOOP EXECUTE command; END LOOP; END;"
    );
    batch.execute(block(&statements), Vec::new());
}

/// Makes the rest of the open transaction fail where it would wait for a lock on a table.
pub(super) fn refuse_to_wait(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    if connection.dialect() == Dialect::Postgres {
        let sql = "SELECT pg_catalog.set_config('lock_timeout', '10ms', true)".to_owned();
        batch.query(sql, Vec::new(), |_| Ok(()));
    }
}

/// A block takes no parameters. This form of a constant means the same under any `standard_conforming_strings`.
fn string(text: &str) -> String {
    format!("E{}", literal(&text.replace('\\', "\\\\")))
}
