// Describes the clauses that CREATE and ALTER share. Rust decides what the lake can hold of them.
#pragma once

#include "catalog/catalog.hpp"

namespace ducklake {

//! The value of an expression that always has the same one. Throws if the expression cannot be bound.
std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type,
                          const string &clause = "DEFAULT value");
//! Does not find out whether an expression is a constant.
DefaultClause DefaultOf(const ParsedExpression &expression);
NewColumn ColumnOf(const ColumnDefinition &column);
rust::Vec<PartitionExpression> PartitionKeys(const vector<unique_ptr<ParsedExpression>> &expressions);
//! A bare name stands for its text, and a value that is not constant becomes NULL.
rust::Vec<Argument> OptionsOf(ClientContext &context,
                              const case_insensitive_map_t<unique_ptr<ParsedExpression>> &given);
EntryKind KindOf(CatalogType type);

} // namespace ducklake
