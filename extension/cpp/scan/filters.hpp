// Describes DuckDB's filters to Rust, which decides what they prove and where they are applied.
#pragma once

#include "ducklake/src/bridge/scan.rs.h"

namespace ducklake {

//! Finds the table's column that an expression refers to directly, if any.
using ColumnResolver = std::function<optional_idx(const Expression &)>;

Filter ToFilter(const Expression &expression, const ColumnResolver &resolve);
Filter ToFilter(const TableFilter &filter, column_t column, const LogicalType &type);
//! A conjunction that has no operands yet.
Filter AllOf();

bool TestsDistinctness(const Expression &expression);
TestTraits TraitsOf(const Expression &test);

} // namespace ducklake
