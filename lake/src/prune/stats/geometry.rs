//! The `extra_stats` of a GEOMETRY.

use std::collections::BTreeSet;

use serde_json::Value;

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

pub fn type_name(wkb_code: i32) -> Option<String> {
    let code = usize::try_from(wkb_code).ok()?;
    Some([*KINDS.get((code % 1000).checked_sub(1)?)?, DIMENSIONS.get(code / 1000)?].concat())
}

pub fn wkb_code(type_name: &str) -> Option<i32> {
    let (kind, dimensions) = type_name.split_at(type_name.find('_').unwrap_or(type_name.len()));
    let thousands = DIMENSIONS.iter().position(|known| *known == dimensions)?;
    Some((thousands * 1000 + KINDS.iter().position(|known| *known == kind)? + 1) as i32)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// For each axis that is in use, its least and greatest coordinate.
    pub ranges: [Option<(f64, f64)>; 4],
    /// Such as `point` and `linestring_z`.
    pub types: BTreeSet<String>,
}

impl Extent {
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

    pub fn union(mut self, other: Self) -> Self {
        for (range, other) in self.ranges.iter_mut().zip(other.ranges) {
            *range = range
                .iter()
                .copied()
                .chain(other)
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        }
        self.types.extend(other.types);
        self
    }

    pub fn to_json(&self) -> String {
        let axes = AXES.iter().zip(self.ranges).map(|(axis, range)| {
            let (min, max) = match range.filter(|(min, max)| min <= max) {
                Some((min, max)) => (rounded_outward(min, -1.0), rounded_outward(max, 1.0)),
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

fn rounded_outward(coordinate: f64, direction: f64) -> String {
    // JSON has no infinity. This is beyond any coordinate, yet every parser reads it.
    let coordinate = coordinate.clamp(-1e308, 1e308);
    let nearest = format!("{coordinate:.6}");
    match nearest.parse::<f64>() {
        Ok(stored) if (stored - coordinate) * direction < 0.0 => format!("{:.6}", stored + direction * RESOLUTION),
        _ => nearest,
    }
}
