//! Makes DuckDB's Python client choose the type of a pandas `object` column from all of its values.
//!
//! By default it looks at 1,000 and rounds or cuts the others to fit, before `append` can see them. The setting is one
//! for the whole database, and is read while a statement is bound, so `append` cannot change it for itself alone.

use std::ffi::CStr;
use std::{mem, ptr};

use libduckdb_sys as c;

/// A value other than the default is the user's choice, and stays.
const STATEMENT: &CStr = c"SET GLOBAL pandas_analyze_sample = \
    CASE current_setting('pandas_analyze_sample') WHEN 1000 THEN 1000000000000 \
    ELSE current_setting('pandas_analyze_sample') END";

/// It does nothing in another client, which has no such setting, or if the configuration is locked.
///
/// # Safety
/// The database is open.
pub unsafe fn analyze_whole_columns(database: c::duckdb_database) {
    let mut connection = ptr::null_mut();
    // SAFETY: an empty result is all zeros, and both it and the connection are freed here.
    unsafe {
        if c::duckdb_connect(database, &mut connection) != c::duckdb_state_DuckDBSuccess {
            return;
        }
        let mut result = mem::zeroed();
        c::duckdb_query(connection, STATEMENT.as_ptr(), &mut result);
        c::duckdb_destroy_result(&mut result);
        c::duckdb_disconnect(&mut connection);
    }
}
