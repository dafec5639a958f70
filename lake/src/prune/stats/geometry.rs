//! The `extra_stats` of a GEOMETRY.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::spec::key::Side;

pub const AXES: [char; 4] = ['x', 'y', 'z', 'm'];

/// The last of the six decimals that are stored.
pub const RESOLUTION: f64 = 1e-6;

/// In the order of their WKB codes, from 1.
const KINDS: [&str; 7] = [
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
];
/// For each thousand in a WKB code.
const DIMENSIONS: [&str; 4] = ["", "_z", "_m", "_zm"];

/// The stored name of a type, such as `point_z` for 1001.
pub fn type_name(wkb_code: i32) -> Option<String> {
    let code = usize::try_from(wkb_code).ok()?;
    let kind = KINDS.get((code % 1000).checked_sub(1)?)?;
    let dimensions = DIMENSIONS.get(code / 1000)?;
    Some(format!("{kind}{dimensions}"))
}

/// The inverse of [`type_name`].
pub fn wkb_code(type_name: &str) -> Option<i32> {
    let (kind, dimensions) = type_name.split_at(type_name.find('_').unwrap_or(type_name.len()));
    let thousands = DIMENSIONS.iter().position(|known| *known == dimensions)?;
    let units = KINDS.iter().position(|known| *known == kind)? + 1;
    Some((thousands * 1000 + units) as i32)
}

/// A box around some geometries, and their types. The default is that of none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// For each axis that is in use, its least and greatest coordinate.
    pub ranges: [Option<(f64, f64)>; 4],
    /// Such as `point` and `linestring_z`.
    pub types: BTreeSet<String>,
}

impl Extent {
    /// Reads the stored JSON. `None` if it has another form.
    pub fn parse(json: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(json).ok()?;
        let bbox = json.get("bbox")?.as_object()?;
        let coordinate = |axis, side| bbox.get(&format!("{axis}{side}"))?.as_f64();
        let types = json
            .get("types")?
            .as_array()?
            .iter()
            .map(|name| name.as_str().map(str::to_owned));
        let ranges = AXES.map(|axis| coordinate(axis, "min").zip(coordinate(axis, "max")));
        Some(Self {
            ranges,
            types: types.collect::<Option<_>>()?,
        })
    }

    /// Covers the geometries of both.
    pub fn union(mut self, other: Self) -> Self {
        for (range, other) in self.ranges.iter_mut().zip(other.ranges) {
            *range = match (*range, other) {
                (Some((min, max)), Some((other_min, other_max))) => Some((min.min(other_min), max.max(other_max))),
                (mine, theirs) => mine.or(theirs),
            };
        }
        self.types.extend(other.types);
        self
    }

    /// The form to store, rounded so that it still covers them.
    pub fn to_json(&self) -> String {
        let axes = AXES.iter().zip(self.ranges).map(|(axis, range)| {
            let (min, max) = match range.filter(|(min, max)| min <= max) {
                Some((min, max)) => (rounded_outward(min, Side::Min), rounded_outward(max, Side::Max)),
                None => ("null".to_owned(), "null".to_owned()),
            };
            format!(r#""{axis}min": {min}, "{axis}max": {max}"#)
        });
        let types: Vec<_> = self
            .types
            .iter()
            .map(|name| Value::from(name.as_str()).to_string())
            .collect();
        format!(
            r#"{{"bbox": {{{}}}, "types": [{}]}}"#,
            axes.collect::<Vec<_>>().join(", "),
            types.join(", ")
        )
    }
}

fn rounded_outward(coordinate: f64, side: Side) -> String {
    // JSON has no infinity. This is beyond any coordinate, yet every parser reads it.
    let coordinate = coordinate.clamp(-1e308, 1e308);
    let nearest = format!("{coordinate:.6}");
    match (nearest.parse::<f64>(), side) {
        (Ok(stored), Side::Min) if stored > coordinate => format!("{:.6}", stored - RESOLUTION),
        (Ok(stored), Side::Max) if stored < coordinate => format!("{:.6}", stored + RESOLUTION),
        _ => nearest,
    }
}
