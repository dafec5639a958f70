//! The geometry columns of a file, in Parquet's own type or in GeoParquet's, and their coordinate systems.

use parquet::basic::{LogicalType, Type as Physical};
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value as Json;

use super::File;
use super::file_schema::Field;
use crate::spec::{Column, Type};

/// What GeoParquet means if a column names no coordinate system.
const LONGITUDE_LATITUDE: &str = "OGC:CRS84";

/// The `columns` of a file's GeoParquet metadata, or null.
pub fn geoparquet_columns(metadata: &parquet::file::metadata::FileMetaData) -> Json {
    let entry = metadata
        .key_value_metadata()
        .into_iter()
        .flatten()
        .find(|entry| entry.key == "geo");
    let geo = entry.and_then(|entry| serde_json::from_str::<Json>(entry.value.as_ref()?).ok());
    geo.and_then(|mut geo| Some(geo.get_mut("columns")?.take()))
        .unwrap_or_default()
}

/// The GeoParquet metadata of a field of bytes that DuckDB reads as a GEOMETRY because of it.
fn geoparquet_entry<'a>(file: &'a File, field: &Field) -> Option<&'a Json> {
    let leaf = first_leaf(file, field)?;
    let is_candidate =
        field.ty == Some(Type::Blob) && leaf.physical_type() == Physical::BYTE_ARRAY && leaf.path().parts().len() == 1;
    if is_candidate {
        file.geoparquet.get(leaf.name())
    } else {
        None
    }
}

fn first_leaf<'a>(file: &'a File, field: &Field) -> Option<&'a ColumnDescriptor> {
    let leaves = file.metadata.file_metadata().schema_descr().columns();
    Some(leaves.get(field.leaves.start)?)
}

/// The type that a field counts as for a column. GeoParquet's geometries serve a BLOB too, as the bytes that they are.
pub fn type_for(file: &File, field: &Field, column: &Column) -> Option<Type> {
    if column.ty == Type::Geometry && geoparquet_entry(file, field).is_some() {
        Some(Type::Geometry)
    } else {
        field.ty
    }
}

/// Why the coordinates of a field cannot be taken for those of a GEOMETRY column, if they cannot.
pub fn crs_mismatch(file: &File, field: &Field, column: &Column) -> Option<String> {
    if column.ty != Type::Geometry {
        return None;
    }
    let entry = geoparquet_entry(file, field);
    let found = match entry {
        Some(entry) => geoparquet_crs(entry)?,
        None => identifier(&native_crs(file, field)?),
    };
    match column.crs.as_deref().map(identifier) {
        Some(expected) if expected.eq_ignore_ascii_case(&found) => None,
        Some(expected) => Some(format!(
            "Expected the coordinate system '{expected}' but found '{found}'. Transform the rows, and copy them with INSERT"
        )),
        None => entry.map(|_| {
            format!(
                "This GeoParquet file has the coordinate system '{found}', which a plain GEOMETRY would lose. Give the \
                 column the type that DESCRIBE shows for the file, or copy the rows with INSERT"
            )
        }),
    }
}

/// `None` if the file says that it is unknown.
fn geoparquet_crs(entry: &Json) -> Option<String> {
    match entry.get("crs") {
        None => Some(LONGITUDE_LATITUDE.to_owned()),
        Some(Json::Null) => None,
        Some(projjson) => Some(identifier(&projjson.to_string())),
    }
}

/// The definition that Parquet's own geometry type carries, if any.
fn native_crs(file: &File, field: &Field) -> Option<String> {
    let leaf = first_leaf(file, field)?;
    let (LogicalType::Geometry { crs } | LogicalType::Geography { crs, .. }) = leaf.logical_type_ref()? else {
        return None;
    };
    let crs = crs.as_ref().filter(|crs| !crs.is_empty())?;
    // The definition may be kept among the file's own metadata.
    let mut entries = file.metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let kept = crs
        .strip_prefix("projjson:")
        .and_then(|key| entries.find(|entry| entry.key == key)?.value.as_ref());
    Some(kept.unwrap_or(crs).clone())
}

/// Like DuckDB, we take two definitions in PROJJSON for the same if they have one code, such as `EPSG:3857`.
fn identifier(definition: &str) -> String {
    let Ok(projjson) = serde_json::from_str::<Json>(definition) else {
        return definition.to_owned();
    };
    match (&projjson["id"]["authority"], &projjson["id"]["code"]) {
        (Json::String(authority), Json::String(code)) => format!("{authority}:{code}"),
        (Json::String(authority), Json::Number(code)) => format!("{authority}:{code}"),
        _ => projjson.to_string(),
    }
}
