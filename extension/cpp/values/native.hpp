// What Rust asks about DuckDB's values. The bridge describes each function.
#pragma once

#include "family_types.hpp"
#include "rust/cxx.h"

namespace ducklake {

struct Cell;
struct Field;
struct LeafValues;
struct Text;

//! A value, or decoded inlined rows.
struct Native {
	Value value;
	DataChunk rows;
};

bool HasZonedNanoseconds();
rust::Vec<LeafValues> LeafValuesOf(rust::Slice<const Field> columns, const Native &rows);
rust::String ColumnTypeName(size_t chunk, size_t column);
rust::String CellAsText(size_t chunk, size_t column, size_t row);
std::shared_ptr<Native> CellAsNative(size_t chunk, size_t column, size_t row);

} // namespace ducklake
