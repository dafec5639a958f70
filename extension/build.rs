//! Compiles the C++ adapter, and links it with DuckDB's core.
//!
//! `DUCKDB_STATIC_LIB` names the core's static library and `DUCKDB_SOURCE_DIR` its sources. Without them only the Rust
//! is compiled, which is enough for checks and lints.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BRIDGE: &str = "src/bridge/ffi.rs";
/// Includes all of DuckDB that the adapter uses, which takes most of a file's time unless it is precompiled.
const PRELUDE: &str = "duckdb_headers.hpp";
const NEW_IN_DUCKDB_2: &str = "src/include/duckdb/planner/table_filter_set.hpp";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-changed={BRIDGE}");
    println!("cargo::rerun-if-env-changed=DUCKDB_STATIC_LIB");
    println!("cargo::rerun-if-env-changed=DUCKDB_SOURCE_DIR");
    let (Some(core), Some(sources)) = (env::var_os("DUCKDB_STATIC_LIB"), env::var_os("DUCKDB_SOURCE_DIR")) else {
        return Ok(());
    };
    let (core, sources, out) = (
        PathBuf::from(core),
        PathBuf::from(sources),
        PathBuf::from(env::var("OUT_DIR")?),
    );

    let family = if sources.join(NEW_IN_DUCKDB_2).exists() {
        "cpp/duckdb_2"
    } else {
        "cpp/duckdb_1"
    };
    // Each host keeps its own objects, so that building for another costs it nothing.
    let objects = out.join(format!("host-{:x}", hash_of(&sources)));
    fs::create_dir_all(&objects)?;

    let mut build = cxx_build::bridge(BRIDGE);
    build.std("c++17").define("NDEBUG", None).includes(["cpp", family]);
    build.flag("-fvisibility=hidden").warnings_into_errors(true);
    build
        .flag("-Wno-unused-parameter")
        .flag("-Wno-maybe-uninitialized")
        .debug(false);
    // The core of 1.5 is C++11, where a constant member has one strong definition that ours must yield to.
    build.flag_if_supported("-fno-gnu-unique");
    for directory in [
        "src/include",
        "third_party/fmt/include",
        "third_party/re2",
        "third_party/utf8proc/include",
    ] {
        build.flag("-isystem").flag(sources.join(directory));
    }
    let compiler = build.get_compiler();

    let mut headers = [files_in("cpp", "hpp")?, files_in(family, "hpp")?].concat();
    let (prelude, precompiled) = (objects.join(PRELUDE), objects.join(format!("{PRELUDE}.gch")));
    fs::copy(Path::new("cpp").join(PRELUDE), &prelude)?;
    compile(
        compiler.to_command().args(["-x", "c++-header"]),
        &prelude,
        &precompiled,
        &headers,
    )?;
    headers.push(out.join("cxxbridge/include/ducklake").join(format!("{BRIDGE}.h")));
    let mut units = [files_in("cpp", "cpp")?, files_in(family, "cpp")?].concat();
    units.extend(build.get_files().map(Path::to_owned));
    let object = |unit: &PathBuf| objects.join(unit.file_name().unwrap_or_default()).with_extension("o");
    let queue = Mutex::new(units.iter());
    let work = || -> Result<()> {
        // One run reports the errors of every file.
        let mut outcome = Ok(());
        while let Some(unit) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            outcome = outcome.and(compile(
                compiler.to_command().arg("-include").arg(&prelude),
                unit,
                &object(unit),
                &headers,
            ));
        }
        outcome
    };
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().map_err(|_| "a compiler thread panicked")?)
    })?;

    cc::Build::new()
        .cpp(true)
        .objects(units.iter().map(object))
        .compile("ducklake_adapter");
    println!("cargo::rustc-link-arg-cdylib={}", core.display());
    println!("cargo::rustc-link-arg-cdylib=-lstdc++");
    Ok(())
}

fn files_in(directory: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(directory)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Does nothing if the command, the source and the headers that it names are as they were.
fn compile(command: &mut Command, source: &Path, target: &Path, headers: &[PathBuf]) -> Result<()> {
    command.arg("-c").arg(source).arg("-o").arg(target);
    let mut text = fs::read_to_string(source)?;
    let mut unseen: Vec<_> = headers.iter().collect();
    let is_named = |text: &str, header: &Path| {
        header
            .file_name()
            .is_some_and(|name| text.contains(&*name.to_string_lossy()))
    };
    while let Some(index) = unseen.iter().position(|header| is_named(&text, header)) {
        text += &fs::read_to_string(unseen.swap_remove(index))?;
    }
    let fingerprint = hash_of((format!("{command:?}"), text)).to_string();
    let stamp = target.with_extension("fingerprint");
    if fs::read_to_string(&stamp).is_ok_and(|old| old == fingerprint) {
        return Ok(());
    }
    fs::write(&stamp, "")?;
    if !command.status()?.success() {
        return Err(format!("cannot compile {}", source.display()).into());
    }
    Ok(fs::write(stamp, fingerprint)?)
}
