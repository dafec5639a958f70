//! Compiles the C++ adapter, and links it with DuckDB's core.
//!
//! `DUCKDB_STATIC_LIB` names the core's static library and `DUCKDB_SOURCE_DIR` its sources. Without them only the Rust
//! is compiled, which is enough for checks and lints.

use std::collections::HashMap;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, mem, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BRIDGES: [&str; 6] = ["catalog", "engine", "functions", "scan", "values", "write"];
/// Includes all of DuckDB that the adapter uses, which takes most of a file's time unless it is precompiled.
const PRELUDE: &str = "duckdb_headers.hpp";
/// Has a folder for each family of DuckDB versions, of which one is compiled.
const COMPAT: &str = "cpp/compat";
const NEW_IN_DUCKDB_2: &str = "src/include/duckdb/planner/table_filter_set.hpp";
const DUCKDB_INCLUDES: [&str; 4] = [
    "src/include",
    "third_party/fmt/include",
    "third_party/re2",
    "third_party/utf8proc/include",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=DUCKDB_STATIC_LIB");
    println!("cargo::rerun-if-env-changed=DUCKDB_SOURCE_DIR");
    let (Some(core), Some(sources)) = (env::var_os("DUCKDB_STATIC_LIB"), env::var_os("DUCKDB_SOURCE_DIR")) else {
        return Ok(());
    };
    let core = PathBuf::from(core);
    // Cargo relinks whenever this script has run. The folder stands for the files that are yet to be added to it.
    println!("cargo::rerun-if-changed={}", core.display());
    println!("cargo::rerun-if-changed=cpp");

    let objects = compile_adapter(Path::new(&sources))?;
    cc::Build::new().cpp(true).objects(objects).compile("ducklake_adapter");
    println!("cargo::rustc-link-arg-cdylib={}", core.display());
    let is_apple = env::var("CARGO_CFG_TARGET_VENDOR")? == "apple";
    println!(
        "cargo::rustc-link-arg-cdylib=-l{}",
        if is_apple { "c++" } else { "stdc++" }
    );
    // The core is compiled in part, and a symbol that it lacks would show only when DuckDB loads us.
    if !is_apple {
        println!("cargo::rustc-link-arg-cdylib=-Wl,--no-undefined");
    }
    Ok(())
}

/// Brings the adapter's objects up to date for the DuckDB in `sources`, and returns their paths.
fn compile_adapter(sources: &Path) -> Result<Vec<PathBuf>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let family = if sources.join(NEW_IN_DUCKDB_2).exists() {
        Path::new(COMPAT).join("duckdb_2")
    } else {
        Path::new(COMPAT).join("duckdb_1")
    };
    // Each DuckDB keeps its own objects, so that building for another costs it nothing.
    let directory = out.join(format!("objects-{:x}", hash_of(sources)));
    fs::create_dir_all(&directory)?;

    let build = configure(sources, &family);
    let compiler = Compiler::new(build.get_compiler());
    let mut units = own_files(Path::new("cpp"), &family)?;
    // A file that is edited during the build must not pass for compiled.
    for file in &units {
        compiler.contents_of(file);
    }
    units.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    units.extend(build.get_files().map(Path::to_owned));

    // The compiler looks for a precompiled header beside the plain one.
    let prelude = directory.join(PRELUDE);
    fs::copy(Path::new("cpp").join(PRELUDE), &prelude)?;
    let precompiled = directory.join(format!("{PRELUDE}.gch"));
    let prelude_fingerprint = compiler.compile(&prelude, &precompiled, Mode::Precompile)?;

    let object_of = |unit: &Path| directory.join(object_name(unit.strip_prefix(&out).unwrap_or(unit)));
    in_parallel(&units, |unit| {
        let mode = Mode::After {
            prelude: &prelude,
            fingerprint: prelude_fingerprint,
        };
        compiler.compile(unit, &object_of(unit), mode).map(drop)
    })?;

    // What this script itself writes would make Cargo run it every time.
    for input in compiler.hashes().keys().filter(|input| !input.starts_with(&out)) {
        if input.exists() {
            println!("cargo::rerun-if-changed={}", input.display());
        }
    }
    Ok(units.iter().map(|unit| object_of(unit)).collect())
}

/// Generates the bridges' C++, and has Cargo watch their Rust.
fn configure(sources: &Path, family: &Path) -> cc::Build {
    let mut build = cxx_build::bridges(BRIDGES.map(|subject| format!("src/bridge/{subject}.rs")));
    build.std("c++17").define("NDEBUG", None).debug(false);
    build.include("cpp").include(family);
    build.flag("-fvisibility=hidden").warnings_into_errors(true);
    build.flag("-Wno-unused-parameter");
    build.flag_if_supported("-Wno-maybe-uninitialized");
    // The core of 1.5 is C++11, where a constant member has one strong definition that ours must yield to.
    build.flag_if_supported("-fno-gnu-unique");
    // Or it refuses a precompiled header once a file has a new time, even with the same contents.
    if build.get_compiler().is_like_clang() {
        build.flag("-Xclang").flag("-fno-pch-timestamp");
    }
    for directory in DUCKDB_INCLUDES {
        build.flag("-isystem").flag(sources.join(directory));
    }
    build
}

/// The files below a directory, in order, without those of the other families.
fn own_files(directory: &Path, family: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if !path.is_dir() {
            files.push(path);
        } else if directory != Path::new(COMPAT) || path == family {
            files.extend(own_files(&path, family)?);
        }
    }
    files.sort();
    Ok(files)
}

/// Holds the whole path, since an archive knows its members by their names alone.
fn object_name(unit: &Path) -> String {
    let parts: Vec<_> = unit.iter().map(|part| part.to_string_lossy()).collect();
    parts.join(".") + ".o"
}

/// Goes on after a failure, so that one run reports the errors of every file.
fn in_parallel(units: &[PathBuf], work: impl Fn(&Path) -> Result<()> + Sync) -> Result<()> {
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    let next = AtomicUsize::new(0);
    let take_units = || {
        let mut outcome = Ok(());
        while let Some(unit) = units.get(next.fetch_add(1, Ordering::Relaxed)) {
            outcome = outcome.and(work(unit));
        }
        outcome
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(take_units)).collect();
        for worker in workers {
            worker.join().map_err(|_| "a compiler thread panicked")??;
        }
        Ok(())
    })
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    Precompile,
    /// A depfile leaves out what a precompiled header has read, so the header's fingerprint stands for that.
    After {
        prelude: &'a Path,
        fingerprint: u64,
    },
}

/// Compiles what is out of date. It goes by contents, since an unpacked archive brings old times with it.
struct Compiler {
    tool: cc::Tool,
    /// Of each input that has been looked at, as it was then. `None` if it could not be read.
    hashes: Mutex<HashMap<PathBuf, Option<u64>>>,
}

impl Compiler {
    fn new(tool: cc::Tool) -> Self {
        Self {
            tool,
            hashes: Mutex::default(),
        }
    }

    fn hashes(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<u64>>> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn contents_of(&self, file: &Path) -> Option<u64> {
        let read = || fs::read(file).ok().map(hash_of);
        *self.hashes().entry(file.to_owned()).or_insert_with(read)
    }

    /// Sums up `recipe` and the present contents of all files that a compilation has read.
    fn fingerprint(&self, recipe: u64, depfile: &Path) -> Result<u64> {
        let inputs = prerequisites(&fs::read_to_string(depfile)?);
        let contents: Vec<_> = inputs.iter().map(|input| self.contents_of(input)).collect();
        Ok(hash_of((recipe, contents)))
    }

    /// Returns a fingerprint of all that has gone into the target.
    fn compile(&self, source: &Path, target: &Path, mode: Mode<'_>) -> Result<u64> {
        let depfile = target.with_extension("d");
        let stamp = target.with_extension("fingerprint");
        let mut command = self.tool.to_command();
        let inherited = match mode {
            Mode::Precompile => {
                command.args(["-x", "c++-header"]);
                None
            }
            Mode::After { prelude, fingerprint } => {
                command.arg("-include").arg(prelude);
                Some(fingerprint)
            }
        };
        command.args(["-MD", "-MT", "target", "-MF"]).arg(&depfile);
        command.arg("-c").arg(source).arg("-o").arg(target);
        let recipe = hash_of((format!("{command:?}"), inherited));

        if let Ok(present) = self.fingerprint(recipe, &depfile) {
            let is_stamped = fs::read_to_string(&stamp).is_ok_and(|stamped| stamped == present.to_string());
            if is_stamped && target.exists() {
                return Ok(present);
            }
        }
        fs::write(&stamp, "")?;
        if !command.status()?.success() {
            return Err(format!("cannot compile {}", source.display()).into());
        }
        let fingerprint = self.fingerprint(recipe, &depfile)?;
        fs::write(&stamp, fingerprint.to_string())?;
        Ok(fingerprint)
    }
}

/// The files in the one rule of a depfile, which is in Make's syntax.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.trim_start_matches("target:").replace("\\\n", " ");
    let mut files = Vec::new();
    let mut name = String::new();
    for piece in list.split([' ', '\n']) {
        if let Some(before_space) = piece.strip_suffix('\\') {
            name += before_space;
            name += " ";
            continue;
        }
        name += piece;
        if !name.is_empty() {
            files.push(mem::take(&mut name).replace("\\#", "#").replace("$$", "$").into());
        }
    }
    files
}
