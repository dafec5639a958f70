// Describes the clauses that CREATE and ALTER share. Rust decides what the lake can hold of them.
#pragma once

#include "catalog/catalog.hpp"

namespace ducklake {

//! The value of an expression that always has the same one. Throws if the expression cannot be bound.
std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type);
//! Does not find out whether an expression is a constant.
DefaultClause DefaultOf(const ParsedExpression &expression);
NewColumn ColumnOf(const ColumnDefinition &column);
rust::Vec<PartitionExpression> PartitionKeys(const vector<unique_ptr<ParsedExpression>> &expressions);
EntryKind KindOf(CatalogType type);

} // namespace ducklake
