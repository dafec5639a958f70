//! The spelling of paths and directories. Nothing here touches a file system.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The longest name, in bytes, that common file systems allow for one directory.
const MAX_SEGMENT_BYTES: usize = 255;
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'~').remove(b'.');

/// The directory of a new schema or table, ending in a slash: its name if every file system takes that, or else its UUID.
pub fn directory_for(name: &str, uuid: &str) -> String {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_plain && (1..=MAX_SEGMENT_BYTES).contains(&name.len()) {
        format!("{name}/")
    } else {
        format!("{uuid}/")
    }
}

/// What follows the last slash, which is nothing for a directory.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The directory that holds a file or directory, with a final slash. It is `.` if the path names none.
pub(crate) fn parent_of(path: &str) -> &str {
    path.trim_end_matches('/')
        .rfind('/')
        .map_or(".", |slash| &path[..=slash])
}

/// The path with a final slash, whether or not it had one.
pub fn as_directory(path: &str) -> String {
    if path.ends_with('/') {
        path.to_owned()
    } else {
        format!("{path}/")
    }
}

/// Whether the path is a URL of anything but a local file.
pub fn is_remote(path: &str) -> bool {
    path.contains("://") && !path.starts_with("file://")
}

/// Whether the path's meaning depends on the working directory.
pub(crate) fn is_relative(path: &str) -> bool {
    !(path.starts_with(['/', '~']) || path.starts_with("file:/") || path.contains("://"))
}

/// A path that means the same in every working directory. One that does already keeps its spelling.
pub fn absolute(path: &str, working_directory: &str) -> String {
    if is_relative(path) {
        canonical(path, working_directory)
    } else {
        path.to_owned()
    }
}

/// Whether a file is below a directory, going by their spellings alone.
pub(crate) fn is_below(directory: &str, path: &str) -> bool {
    canonical(path, "/").starts_with(&canonical(directory, "/"))
}

/// Whether a directory is named `key=value`.
pub(crate) fn is_partition_directory(directory: &str) -> bool {
    file_name(directory.trim_end_matches('/')).contains('=')
}

/// Percent-encodes every byte but ASCII letters, digits and `_-~.`.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// One `key=value/` for each key. The catalog holds the values too, so an overlong one can be shortened here.
pub fn partition_directory(keys: &[(String, Option<String>)]) -> String {
    let segments = keys.iter().map(|(key, value)| {
        let key = escape_within(key, MAX_SEGMENT_BYTES - "=".len() - 2 * NULL_PARTITION.len());
        let value = match value {
            None => NULL_PARTITION.to_owned(),
            // Readers test for NULL before they unescape.
            Some(text) if is_null_partition(text) => format!("%{:02X}{}", text.as_bytes()[0], &text[1..]),
            Some(text) => escape_within(text, MAX_SEGMENT_BYTES - "=".len() - key.len()),
        };
        format!("{key}={value}/")
    });
    segments.collect()
}

/// Whether DuckDB reads the value of a `key=value` directory, before unescaping, as NULL.
pub(crate) fn is_null_partition(value: &str) -> bool {
    value == NULL_PARTITION || value.eq_ignore_ascii_case("null")
}

/// One spelling of a local path or URL, for comparing only. It follows no links, and keeps a final slash.
pub fn canonical(path: &str, working_directory: &str) -> String {
    let is_scheme =
        |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"+-.".contains(&c));
    let local = ["file://localhost/", "file:/"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix));
    match (local, path.split_once("://")) {
        (Some(from_root), _) => without_detours(from_root),
        (_, Some((scheme, rest))) if is_scheme(scheme) => {
            let (host, from_root) = rest.split_once('/').unwrap_or((rest, ""));
            format!(
                "{}://{host}{}",
                usual_scheme(&scheme.to_ascii_lowercase()),
                without_detours(from_root)
            )
        }
        _ if path.starts_with('/') => without_detours(path),
        _ => without_detours(&format!("{working_directory}/{path}")),
    }
}

/// DuckDB takes several names for each of these stores.
fn usual_scheme(scheme: &str) -> &str {
    match scheme {
        "s3a" | "s3n" => "s3",
        "gcs" => "gs",
        "azure" => "az",
        "abfs" => "abfss",
        other => other,
    }
}

fn without_detours(from_root: &str) -> String {
    let mut segments = Vec::new();
    for segment in from_root.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if from_root.ends_with('/') {
        segments.push("");
    }
    format!("/{}", segments.join("/"))
}

/// What does not fit gives way to a hash of the whole text. The cut is between characters, so it still unescapes.
fn escape_within(text: &str, limit: usize) -> String {
    let escaped = escape(text);
    if escaped.len() <= limit {
        return escaped;
    }
    let hash = format!(
        "~{:032x}",
        murmur3::murmur3_x64_128(&mut text.as_bytes(), 0).unwrap_or_default()
    );
    let mut fitting = String::new();
    for character in text.chars() {
        let escaped = escape(character.encode_utf8(&mut [0; 4]));
        if fitting.len() + escaped.len() + hash.len() > limit {
            break;
        }
        fitting += &escaped;
    }
    fitting + &hash
}
