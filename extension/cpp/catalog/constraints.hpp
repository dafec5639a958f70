// Between DuckDB's constraints and indexes and the bridge's.
#pragma once

#include "catalog/entries.hpp"

namespace ducklake {

//! For any but NOT NULL.
TableConstraint ConstraintOf(const Constraint &constraint, const SqlName &table, const ColumnList &columns);
//! Null for an index.
unique_ptr<Constraint> ToConstraint(const TableConstraint &constraint, const LakeSchema &schema,
                                    const CreateTableInfo &table);
//! The keys and unique indexes, from which DuckDB makes a MERGE of ON CONFLICT, and the other indexes.
vector<IndexInfo> IndexInfoOf(const rust::Vec<TableConstraint> &constraints, const ColumnList &columns);
//! All of the schema's, if the name is NULL.
void FindIndexes(LakeSchema &schema, const Text &name, const std::function<void(CatalogEntry &)> &callback);

} // namespace ducklake
