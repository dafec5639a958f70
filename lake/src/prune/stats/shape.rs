//! What `extra_stats` tell the optimizer.

use super::geometry::{Extent, RESOLUTION, wkb_code};
use super::variant;
use crate::spec::Type;

/// What is known of values that have no order.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Every value of a GEOMETRY lies within this.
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
    /// Reads the `extra_stats` of a column of this type. `None` if they cannot be read or prove nothing. An extent that was
    /// not rounded outward is widened by what the rounding may have cut.
    pub fn parse(ty: Type, json: &str, rounding: Rounding) -> Option<Self> {
        match ty {
            Type::Geometry => {
                let margin = match rounding {
                    Rounding::Outward => 0.0,
                    Rounding::Nearest => RESOLUTION,
                };
                let mut extent = Extent::parse(json)?;
                for (min, max) in extent.ranges.iter_mut().flatten() {
                    *min -= margin;
                    *max += margin;
                }
                Some(Self::Geometry(extent))
            }
            Type::Variant => {
                let leaves = variant::parse(json)?;
                let [only] = &leaves[..] else { return None };
                let shredded = Type::parse(&only.shredded_type).filter(|ty| ty.is_in_1_0())?;
                (only.path == variant::ROOT && !shredded.is_nested()).then_some(Self::Shredded(shredded))
            }
            _ => None,
        }
    }

    /// What holds for the values of both, if anything does.
    pub fn union(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Geometry(left), Self::Geometry(right)) => Some(Self::Geometry(left.clone().union(right.clone()))),
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// The least and greatest coordinate on each of the four axes, and the types by their numbers in WKB. An unused axis runs
    /// from infinity down to its negative. `None` unless x, y and the types are all known.
    pub fn geometry(&self) -> Option<(Vec<f64>, Vec<i32>)> {
        let Self::Geometry(Extent { ranges, types }) = self else {
            return None;
        };
        if ranges[0].is_none() || ranges[1].is_none() || types.is_empty() {
            return None;
        }
        let mut coordinates = Vec::with_capacity(2 * ranges.len());
        for range in ranges {
            let (min, max) = range.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
            coordinates.extend([min, max]);
        }
        let codes = types.iter().map(|name| wkb_code(name)).collect::<Option<_>>()?;
        Some((coordinates, codes))
    }
}
