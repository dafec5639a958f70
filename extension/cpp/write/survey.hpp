// Describes the values of some rows, as far as DuckDB's Parquet code might change them. Rust draws the conclusions.
#pragma once

#include "ducklake/src/bridge/write.rs.h"

namespace ducklake {

RowGroupSurvey SurveyOf(const WriteSpec &spec, const ColumnDataCollection &rows);

} // namespace ducklake
