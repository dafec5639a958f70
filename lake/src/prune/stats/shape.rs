//! What `extra_stats` tell the optimizer.

use super::geometry::{Extent, RESOLUTION, wkb_code};
use super::variant;
use crate::spec::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Geometry(Extent),
    /// Every value of a VARIANT has this type.
    Shredded(Type),
}

/// How the writer of an extent cut its coordinates to the decimals that are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// So that the stored extent covers the true one, as we do.
    Outward,
    /// In either direction, as the official extension does.
    Nearest,
}

impl Shape {
    /// An extent that was not rounded outward is widened by what the rounding may have cut.
    pub fn parse(ty: Type, json: &str, rounding: Rounding) -> Option<Self> {
        if ty == Type::Geometry {
            let mut extent = Extent::parse(json)?;
            let margin = match rounding {
                Rounding::Outward => 0.0,
                Rounding::Nearest => RESOLUTION,
            };
            extent.ranges = extent
                .ranges
                .map(|range| range.map(|(min, max)| (min - margin, max + margin)));
            return Some(Self::Geometry(extent));
        }
        match &variant::parse(json).filter(|_| ty == Type::Variant)?[..] {
            [only] if only.path == variant::ROOT => Type::parse(&only.shredded_type)
                .filter(|ty| !ty.is_nested())
                .map(Self::Shredded),
            _ => None,
        }
    }

    pub fn union(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Geometry(left), Self::Geometry(right)) => Some(Self::Geometry(left.clone().union(right.clone()))),
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// The least and greatest coordinate on each axis, and the types by their numbers in WKB.
    pub fn geometry(&self) -> Option<(Vec<f64>, Vec<i32>)> {
        let Self::Geometry(Extent { ranges, types }) = self else {
            return None;
        };
        ranges[0].and(ranges[1]).filter(|_| !types.is_empty())?;
        let coordinates = ranges
            .iter()
            .flat_map(|range| <[f64; 2]>::from(range.unwrap_or((f64::INFINITY, f64::NEG_INFINITY))));
        Some((
            coordinates.collect(),
            types.iter().map(|name| wkb_code(name)).collect::<Option<_>>()?,
        ))
    }
}
