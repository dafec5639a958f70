// A lake's sequences and named types, as DuckDB's.
#pragma once

#include "catalog/schema.hpp"

namespace ducklake {

//! All of a kind in the schema, if the name is NULL.
void FindObjects(LakeSchema &schema, CatalogType type, const Text &name, int64_t at,
                 const std::function<void(CatalogEntry &)> &callback);
//! Has `nextval`, `currval` and `setval` ask the lake about its sequences. They know only DuckDB's own.
void ExtendSequenceFunctions(ExtensionLoader &loader);

} // namespace ducklake
