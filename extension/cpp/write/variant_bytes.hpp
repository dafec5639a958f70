// The form of a VARIANT in SQLite and PostgreSQL: a BLOB of Parquet's metadata bytes and then its value bytes.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

//! The type with a BLOB in place of each VARIANT.
LogicalType WithVariantBytes(const LogicalType &type);
//! Encodes or decodes each VARIANT. One of the vectors has the other's type `WithVariantBytes`, and `to` is new.
void RecodeVariants(const Engine &engine, Vector &from, Vector &to, idx_t count);

} // namespace ducklake
