//! The order and the conditions of a migration's statements, seen through a database that records them.

use parking_lot::Mutex;

use super::migrate;
use crate::catalog::rows::format_tables;
use crate::engine::{Database, Dialect, Interrupt, RowSink, Session, Step};
use crate::spec::FormatVersion::V1_0;
use crate::spec::Value;
use crate::{ErrorKind, Result, values};

/// Has the tables of 1.0, except that data files are as in 0.3.
struct Recorder {
    version: &'static str,
    last_file_columns: [&'static str; 2],
    partial_file_info: &'static str,
    log: Mutex<Vec<String>>,
}

impl Recorder {
    fn new(version: &'static str, partial_file_info: &'static str) -> Self {
        let last_file_columns = ["partial_file_info", "mapping_id"];
        Self {
            version,
            last_file_columns,
            partial_file_info,
            log: Mutex::default(),
        }
    }

    fn answer(&self, sql: &str, parameters: &[Value]) -> Vec<Vec<Value>> {
        if sql.contains("pragma_table_info") {
            let table = format_tables(V1_0).filter(|table| parameters == values![table.name]);
            let mut names: Vec<_> = table
                .flat_map(|table| table.columns(V1_0))
                .map(|column| column.name)
                .collect();
            if parameters == values!["ducklake_data_file"] {
                names.splice(names.len() - 2.., self.last_file_columns);
            }
            names.into_iter().map(|name| values![name]).collect()
        } else if sql.starts_with("SELECT value") {
            vec![values![self.version]]
        } else if sql.starts_with("SELECT data_file_id") {
            vec![values![8, self.partial_file_info]]
        } else {
            Vec::new()
        }
    }

    /// The first word of each step, except those that list columns.
    fn verbs(&self) -> String {
        let log = self.log.lock();
        let steps = log.iter().filter(|step| !step.contains("pragma_table_info"));
        let verbs: Vec<_> = steps.filter_map(|step| step.split(' ').next()).collect();
        verbs.join(" ")
    }

    fn ran(&self, part: &str) -> bool {
        self.log.lock().iter().any(|step| step.contains(part))
    }
}

impl Database for Recorder {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn schema(&self) -> &str {
        "main"
    }

    fn prefix(&self) -> &str {
        ""
    }

    fn session<'a>(&'a self, _: Interrupt<'a>) -> Result<Box<dyn Session + 'a>> {
        Ok(Box::new(self))
    }
}

impl Session for &Recorder {
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()> {
        for (index, step) in steps.iter().enumerate() {
            if let Step::Query(sql, parameters) | Step::Write(sql, parameters) = step {
                self.log.lock().push(sql.clone());
                self.answer(sql, parameters)
                    .iter_mut()
                    .try_for_each(|row| rows(index, row))?;
            } else {
                self.log.lock().push(format!("{step:?}"));
            }
        }
        Ok(())
    }
}

#[test]
fn tables_are_altered_before_rows_change_in_one_transaction() {
    let db = Recorder::new("0.3", "partial_max:9");
    migrate(&db, &|| false, V1_0).unwrap();
    assert_eq!(
        db.verbs(),
        "BeginWrite SELECT SELECT ALTER ALTER CREATE Insert UPDATE DROP INSERT DELETE UPDATE Commit"
    );
}

#[test]
fn row_counts_of_old_merges_are_kept_aside() {
    let db = Recorder::new("0.3", "2:4|6:7");
    migrate(&db, &|| false, V1_0).unwrap();
    assert!(db.ran(r#"[Int(8), Int(6), Text("2:4|6:7")]"#));
    assert!(!db.ran("DROP TABLE ducklake_rs_old_partial_file"));
}

#[test]
fn the_loser_of_a_race_changes_nothing() {
    let db = Recorder::new("1.0", "");
    migrate(&db, &|| false, V1_0).unwrap();
    assert_eq!(db.verbs(), "BeginWrite SELECT");
}

#[test]
fn what_is_not_understood_is_not_touched() {
    let edited = Recorder {
        last_file_columns: ["note", "mapping_id"],
        ..Recorder::new("0.3", "")
    };
    for (db, kind) in [
        (Recorder::new("2.0", ""), ErrorKind::NotSupported),
        (Recorder::new("0.3", "2|x"), ErrorKind::Damaged),
        (Recorder::new("0.3", "2:x"), ErrorKind::Damaged),
        (edited, ErrorKind::Damaged),
    ] {
        assert_eq!(migrate(&db, &|| false, V1_0).unwrap_err().kind, kind);
        assert!(!db.ran("ALTER") && !db.ran("Commit"));
    }
}
