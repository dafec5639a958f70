// Turns a column as a part stores it into the column as its table has it now.
#pragma once

#include "ducklake/src/bridge/scan.rs.h"

namespace ducklake {

//! Whether the stored vector already is the wanted one.
bool IsVerbatim(const Source &source, const LogicalType &stored, const LogicalType &wanted);
void Convert(ClientContext &context, const Source &source, Vector &stored, Vector &result, idx_t count);

} // namespace ducklake
