//! The symbol that DuckDB calls on LOAD.

use std::error::Error;
use std::ffi::{CStr, CString};
use std::panic::catch_unwind;

use duckdb::Connection;
use libduckdb_sys::{
    duckdb_extension_access, duckdb_extension_info, duckdb_library_version, duckdb_rs_extension_api_init,
};

use super::epoch::SinceEpoch;
use super::murmur::Murmur3;
use super::text_checks::{TextFits, TextForm, TextFractions};
use crate::bridge::{ffi, from_engine};

/// The oldest C API that has what we use. Later hosts only add to its table of functions, so one crate serves all.
const API_VERSION: &str = "v1.2.0";

/// `#[duckdb_entrypoint_c_api]` would hand over a connection alone, and a storage extension needs the database.
///
/// # Safety
/// The arguments are those that DuckDB passes to an extension's entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ducklake_init_c_api(
    info: duckdb_extension_info,
    access: *const duckdb_extension_access,
) -> bool {
    // SAFETY: DuckDB keeps both alive for the length of this call.
    let outcome = catch_unwind(|| unsafe { load(info, &*access) }.map_err(|error| error.to_string()));
    outcome
        .unwrap_or_else(|_| Err("The ducklake extension failed to start".to_owned()))
        .unwrap_or_else(|message| {
            // SAFETY: as above, and DuckDB copies the message.
            unsafe {
                if let Some(set_error) = (*access).set_error {
                    set_error(info, CString::new(message).unwrap_or_default().as_ptr());
                }
            }
            false
        })
}

/// The adapter shares class layouts with one version alone, which the footer of a file for DuckDB 2 cannot say.
fn check_host(host: &str) -> Result<(), Box<dyn Error>> {
    let linked = from_engine(ffi::LinkedVersion())?;
    if host != linked {
        return Err(format!("This ducklake extension is built for DuckDB {linked}, and this is DuckDB {host}").into());
    }
    Ok(())
}

unsafe fn load(info: duckdb_extension_info, access: &duckdb_extension_access) -> Result<bool, Box<dyn Error>> {
    // SAFETY: the database handle is valid during the entry, and nothing here outlives it.
    unsafe {
        if !duckdb_rs_extension_api_init(info, access, API_VERSION)? {
            return Ok(false);
        }
        check_host(&CStr::from_ptr(duckdb_library_version()).to_string_lossy())?;
        let Some(database) = access.get_database.ok_or("DuckDB offers no database")?(info).as_ref() else {
            return Ok(false);
        };
        let connection = Connection::open_from_raw(*database)?;
        connection.register_scalar_function::<Murmur3>("murmur3_32")?;
        connection.register_scalar_function::<SinceEpoch>("ducklake_since_epoch")?;
        connection.register_scalar_function::<TextFits>("ducklake_text_fits")?;
        connection.register_scalar_function::<TextForm>("ducklake_text_form")?;
        connection.register_scalar_function::<TextFractions>("ducklake_text_fractions")?;
        from_engine(ffi::RegisterExtension(*database as usize))?;
        super::frames::analyze_whole_columns(*database);
    }
    Ok(true)
}
