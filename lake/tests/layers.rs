//! Holds the order of the crate's modules, which `docs/architecture.md` explains.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// A module may import only those before it.
const LAYERS: [&str; 12] = [
    "error",
    "spec",
    "prune",
    "footer",
    "engine",
    "catalog",
    "state",
    "scan",
    "write",
    "transaction",
    "commit",
    "operations",
];

/// What the crate's root offers from `error`, and the macro for rows of `spec`'s values.
const ROOT_ITEMS: [&str; 6] = ["Error", "ErrorKind", "Result", "bail", "error", "values"];

struct SourceFile {
    /// From the crate's `src/`.
    path: PathBuf,
    layer: String,
    text: String,
}

/// Documentation may link to any layer.
fn without_comments(text: &str) -> String {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.collect::<Vec<_>>().join("\n")
}

fn source_files() -> std::io::Result<Vec<SourceFile>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();
    let mut unvisited = vec![PathBuf::new()];
    while let Some(path) = unvisited.pop() {
        if root.join(&path).is_dir() {
            for entry in fs::read_dir(root.join(&path))? {
                unvisited.push(path.join(entry?.file_name()));
            }
        } else if path != Path::new("lib.rs") {
            let first = path.iter().next().unwrap_or_default().to_string_lossy();
            files.push(SourceFile {
                layer: first.trim_end_matches(".rs").to_owned(),
                text: without_comments(&fs::read_to_string(root.join(&path))?),
                path,
            });
        }
    }
    Ok(files)
}

fn rank(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| *layer == name)
}

#[test]
fn a_module_imports_only_the_layers_before_it() {
    let from_root = Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap();
    let mut faults = Vec::new();
    for file in source_files().unwrap() {
        let own = rank(&file.layer).unwrap_or_else(|| panic!("{} is in no layer", file.path.display()));
        for found in from_root.captures_iter(&file.text) {
            for import in found[1].trim_matches(['{', '}']).split(',') {
                let name = import.split("::").next().unwrap().trim();
                let is_allowed =
                    name.is_empty() || ROOT_ITEMS.contains(&name) || rank(name).is_some_and(|at| at <= own);
                if !is_allowed {
                    faults.push(format!("{} imports {name}", file.path.display()));
                }
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

#[test]
fn no_relative_path_leaves_its_layer() {
    let upwards = Regex::new(r"(?m)^(?:pub\S* )?use ((?:super::)+)").unwrap();
    for file in source_files().unwrap() {
        let depth = file.path.iter().count() - usize::from(file.path.ends_with("mod.rs"));
        for found in upwards.captures_iter(&file.text) {
            let steps = found[1].matches("super").count();
            assert!(steps < depth, "{} reaches the root by `super`", file.path.display());
        }
    }
}

/// Methods that a later layer added to an earlier one's type could be called there without an import.
#[test]
fn a_type_has_methods_only_in_its_own_layer() {
    let definition = Regex::new(r"(?m)^(?:pub(?:\([^)]*\))? )?(?:struct|enum) (\w+)").unwrap();
    let inherent_impl = Regex::new(r"(?m)^impl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{").unwrap();
    let files = source_files().unwrap();
    let mut defined = Vec::new();
    for file in &files {
        for found in definition.captures_iter(&file.text) {
            defined.push((&file.layer, found[1].to_owned()));
        }
    }
    let mut faults = Vec::new();
    for file in &files {
        for found in inherent_impl.captures_iter(&file.text) {
            if !defined.contains(&(&file.layer, found[1].to_owned())) {
                faults.push(format!("{} extends {}", file.path.display(), &found[1]));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

/// Visibility keeps SQL away from a `Connection`. This closes the way around it, through the driver's public traits.
#[test]
fn only_the_catalog_layer_sends_statements() {
    let use_of_driver = Regex::new(r"\bStep::\w+|\.session\(|\.prefix\(\)").unwrap();
    let mut faults = Vec::new();
    for file in source_files().unwrap() {
        if rank(&file.layer) <= rank("catalog") {
            continue;
        }
        for found in use_of_driver.find_iter(&file.text) {
            faults.push(format!("{} has {}", file.path.display(), found.as_str()));
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}
