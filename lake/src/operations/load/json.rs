//! JSON files. Any record may bring a new key, so all are surveyed, one level of nesting after another.

use super::part::{self, Content, Field, Origin, Part, Reader};
use super::source::Finder;
use super::text::{Forms, MARK};
use super::{list_literal, number, text_of};
use crate::spec::{Column, MAX_NESTING, Type, find_by_name, literal};
use crate::{Result, bail};

/// A new object with more keys than this uses them as data, and stays JSON.
pub const MOST_FIELDS: usize = 200;

/// Enough for the spaces in front of the first bracket.
const START_BYTES: u64 = 256;

/// SQL for the reader's record.
const RECORD: &str = "system.main.ducklake_text_fractions(json)";

/// SQL for a value's JSON with its numbers as the file has them.
pub fn unmarked(json: &str) -> String {
    format!(
        "CASE WHEN contains({json}, '{MARK}') THEN regexp_replace({json}, '\"{MARK}([^\"]*)\"', '\\1', 'g') \
         ELSE {json} END"
    )
}

/// SQL for the text of a string, or else for the value's JSON.
pub fn unquoted(json: &str) -> String {
    // A string without escapes has no quotes but its outer ones, and needs no second parse.
    format!(
        "CASE WHEN NOT starts_with({json}, '\"') THEN {} WHEN contains({json}, '\\') \
         THEN json_extract_string({json}, '$') ELSE replace(replace({json}, '\"{MARK}', ''), '\"', '') END",
        unmarked(json)
    )
}

/// SQL for a list with the JSON that an object has under each field's name.
pub fn members(json: &str, fields: &[Field]) -> String {
    if fields.is_empty() {
        return "NULL".to_owned();
    }
    let pointers = fields
        .iter()
        .map(|field| format!("/{}", field.name.replace('~', "~0").replace('/', "~1")));
    format!("CAST(json_extract({json}, {}) AS VARCHAR[])", list_literal(pointers))
}

/// A place whose values are all objects or all arrays, and are to be looked into.
struct Node<'a> {
    /// The way from the record to its field.
    indexes: Vec<usize>,
    /// The keys on that way. An element of a list and a value of a map have none.
    keys: Vec<Option<String>>,
    ty: Type,
    /// The children of the table's column.
    columns: &'a [Column],
    is_new: bool,
}

impl Node<'_> {
    fn condition(&self) -> String {
        let test = |(level, key): (usize, &Option<String>)| match key {
            Some(key) => format!(" AND key{level} = {}", literal(key)),
            None => format!(" AND key{level} IS NULL"),
        };
        format!("(true{})", self.keys.iter().enumerate().map(test).collect::<String>())
    }
}

fn any_of<'a>(nodes: impl Iterator<Item = &'a Node<'a>>) -> String {
    format!(
        "(false{})",
        nodes
            .map(|node| format!(" OR {}", node.condition()))
            .collect::<String>()
    )
}

/// The reader skips a byte order mark, but only after it has failed to see the array behind it.
fn layout(finder: &Finder<'_>, path: &str, size: u64) -> Result<&'static str> {
    if let Some(stated) = finder.options.json_layout() {
        return Ok(stated);
    }
    let start = finder.engine.read_range(path, size, 0, size.min(START_BYTES))?;
    let after_mark = start.strip_prefix("\u{feff}".as_bytes());
    Ok(
        if after_mark.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"[")) {
            "array"
        } else {
            "auto"
        },
    )
}

/// `None` if the file has no records.
pub fn part(finder: &Finder<'_>, path: &str, size: u64) -> Result<Option<Part>> {
    let options = finder.options;
    let reader = Reader {
        function: "read_json_objects",
        arguments: Vec::new(),
    };
    let reader = reader.with("format", literal(layout(finder, path, size)?));
    let reader = options.pass(reader, &["compression", "maximum_object_size", "ignore_errors"]);
    let file = reader.clone().with("hive_partitioning", false).call(&[path]);
    let first = finder
        .inspector
        .query_files(&format!("SELECT 1 FROM {file} WHERE json IS NOT NULL LIMIT 1"))?;
    if first.is_empty() {
        return Ok(None);
    }
    let mut record = Field::new("", Content::Null);
    survey(finder, path, &file, &mut record)?;
    settle_notation(&mut record, finder);

    let step = format!(
        "SELECT *, {} AS _ducklake_values WHERE json IS NOT NULL",
        members(RECORD, &record.children)
    );
    let fields = (1..)
        .zip(record.children)
        .map(|(place, field)| (field, format!("_ducklake_values[{place}]")));
    Ok(Some(Part {
        origin: Origin::File {
            path: path.to_owned(),
            reader,
        },
        steps: vec![step],
        fields: fields.collect(),
    }))
}

/// Gives the record its fields.
fn survey(finder: &Finder<'_>, path: &str, file: &str, record: &mut Field) -> Result<()> {
    let complaint = literal(&format!("Cannot append \"{path}\": a record is not a JSON object: "));
    let mut steps = vec![format!(
        "SELECT CASE WHEN starts_with(json, '{{') THEN {RECORD} \
         ELSE system.main.error({complaint} || left(json, 200)) END AS value WHERE json IS NOT NULL"
    )];
    let root = Node {
        indexes: Vec::new(),
        keys: Vec::new(),
        ty: Type::Struct,
        columns: finder.columns,
        is_new: false,
    };
    let mut nodes = vec![root];
    for level in 0.. {
        if nodes.is_empty() {
            break;
        }
        if level > MAX_NESTING {
            bail!(
                NotSupported,
                "Cannot append \"{path}\": types can nest at most {MAX_NESTING} deep"
            );
        }
        steps.extend(expansion(&nodes, level, path));
        let keys = (0..=level)
            .map(|level| format!("key{level}"))
            .collect::<Vec<_>>()
            .join(", ");
        let query = format!(
            "SELECT bit_or({}), {keys} {} GROUP BY ALL ORDER BY min(place), key{level}",
            forms_of_value(finder),
            part::through(
                file,
                steps
                    .iter()
                    .chain([&format!("SELECT *, {} AS text", unquoted("value"))])
            )
        );
        let rows = finder.inspector.query_files(&query)?;
        let mut next = Vec::new();
        for node in &nodes {
            let parent = node
                .indexes
                .iter()
                .fold(&mut *record, |field, index| &mut field.children[*index]);
            let is_below = |row: &&Vec<_>| {
                node.keys
                    .iter()
                    .zip(&row[1..])
                    .all(|(key, cell)| key.as_deref() == text_of(cell))
            };
            let found: Vec<_> = rows.iter().filter(is_below).collect();
            for row in &found {
                let key = text_of(&row[level + 1]);
                let name = key.unwrap_or(if node.ty == Type::List { "element" } else { "value" });
                let forms = Forms(number(&row[0]) as i32);
                let field = Field::new(name, Content::Json(forms, Default::default()));
                let column = find_by_name(node.columns, name);
                let ty = match (field.known_type(), column.map(|column| column.ty)) {
                    (Some(Type::Struct), Some(Type::Map)) => Some(Type::Map),
                    (given, own) if own.is_none() || own == given => given,
                    _ => None,
                };
                if let Some(ty) = ty.filter(|_| !(node.is_new && found.len() > MOST_FIELDS)) {
                    next.push(Node {
                        indexes: [&node.indexes[..], &[parent.children.len()]].concat(),
                        keys: [&node.keys[..], &[key.map(str::to_owned)]].concat(),
                        ty,
                        columns: column.map_or(&[], |column| &column.children),
                        is_new: column.is_none(),
                    });
                }
                parent.children.push(field);
            }
        }
        nodes = next;
    }
    Ok(())
}

/// Steps from the values of some nodes to one row for each of their members.
fn expansion(nodes: &[Node<'_>], level: usize, path: &str) -> [String; 2] {
    let keys: String = (0..level).map(|level| format!("key{level}, ")).collect();
    let is_struct = any_of(nodes.iter().filter(|node| node.ty == Type::Struct));
    let twice = literal(&format!("Cannot append \"{path}\": an object has one key twice: "));
    [
        format!(
            "SELECT {keys}CASE WHEN {is_struct} THEN json_keys(value) END AS names, CAST(CASE WHEN starts_with(value, \
             '{{') THEN json_extract(value, '$.*') ELSE json_extract(value, '$[*]') END AS VARCHAR[]) AS members \
             WHERE {}",
            any_of(nodes.iter())
        ),
        format!(
            "SELECT {keys}unnest(CASE WHEN len(names) > list_unique(names) THEN system.main.error({twice} || \
             CAST(names AS VARCHAR)) ELSE names END) AS key{level}, unnest(range(len(names))) AS place, \
             unnest(members) AS value"
        ),
    ]
}

fn forms_of_value(finder: &Finder<'_>) -> String {
    let is_null = match finder.options.null_texts() {
        Some(nulls) => format!("value = 'null' OR list_contains({nulls}, text)"),
        None => "value = 'null'".to_owned(),
    };
    let is_string = format!("starts_with(value, '\"') AND NOT starts_with(value, '\"{MARK}')");
    // A string may be a date, which JSON has no other way to write. Digits in a string are text.
    let moment_or_text = format!(
        "({}) & {}",
        finder.options.forms_of("text"),
        (Forms::MOMENTS | Forms::TEXT).0
    );
    let cases = [
        (is_null, Forms::NONE.0.to_string()),
        (
            is_string,
            format!(
                "{} | greatest({moment_or_text}, {})",
                Forms::JSON_STRING.0,
                Forms::TEXT.0
            ),
        ),
        ("starts_with(value, '{')".to_owned(), Forms::JSON_OBJECT.0.to_string()),
        ("starts_with(value, '[')".to_owned(), Forms::JSON_ARRAY.0.to_string()),
        (
            "value = 'true' OR value = 'false'".to_owned(),
            (Forms::JSON_BOOLEAN | Forms::BOOLEAN).0.to_string(),
        ),
    ];
    let cases: String = cases
        .iter()
        .map(|(test, forms)| format!(" WHEN {test} THEN {forms}"))
        .collect();
    format!(
        "CASE{cases} ELSE {} | system.main.ducklake_text_form(text) END",
        Forms::JSON_NUMBER.0
    )
}

fn settle_notation(record: &mut Field, finder: &Finder<'_>) {
    fn date_forms(field: &Field) -> Forms {
        let own = match field.content {
            Content::Json(forms, _) if !forms.has(Forms::TEXT) => forms.only(Forms::MOMENTS),
            _ => Forms::NONE,
        };
        field
            .children
            .iter()
            .fold(own, |forms, child| forms | date_forms(child))
    }
    let in_file = date_forms(record);
    let mut fields = vec![record];
    while let Some(field) = fields.pop() {
        if let Content::Json(forms, notation) = &mut field.content {
            // Options tell how numbers in strings are written. JSON's own have a point.
            let stated = if forms.has(Forms::JSON_NUMBER) {
                Default::default()
            } else {
                finder.options.notation(false)
            };
            *notation = stated.settled_by(forms.only(Forms::MOMENTS), in_file);
        }
        fields.extend(&mut field.children);
    }
}
