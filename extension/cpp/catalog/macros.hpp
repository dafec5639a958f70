// Between DuckDB's macros and the bridge's.
#pragma once

#include "catalog/schema.hpp"

namespace ducklake {

MacroOverload OverloadOf(ClientContext &context, const MacroFunction &function);
//! Whatever cannot be read fails the calls that need it, and neither a listing nor a DROP.
unique_ptr<CreateMacroInfo> MacroInfoOf(LakeSchema &schema, const MacroInfo &macro);
//! The function that stands in for what cannot be read.
ScalarFunction UnreadableFunction();

} // namespace ducklake
