// Describes the clauses that CREATE and ALTER share. Rust decides what the lake can hold of them.
#pragma once

#include "catalog/catalog.hpp"

namespace ducklake {

//! The value of an expression that always has the same one. Throws if the expression cannot be bound, with the names of
//! any `home` and of the search path.
std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type,
                          const string &clause = "DEFAULT value", optional_ptr<SchemaCatalogEntry> home = nullptr);
//! Does not find out whether an expression is a constant.
DefaultClause DefaultOf(const ParsedExpression &expression);
//! Binding an expression now also keeps out a default that would fail every insert.
DefaultClause FoldedDefault(ClientContext &context, SchemaCatalogEntry &home, const ParsedExpression &expression,
                            const LogicalType &type);
NewColumn ColumnOf(const ColumnDefinition &column);
//! The text of an expression over a table's columns, in which none is qualified with the table's name.
string SqlOverColumns(const ParsedExpression &expression, const SqlName &table, const ColumnList &columns);
rust::Vec<PartitionExpression> PartitionKeys(const vector<unique_ptr<ParsedExpression>> &expressions);
//! A bare name stands for its text, and a value that is not constant becomes NULL.
rust::Vec<Argument> OptionsOf(ClientContext &context,
                              const case_insensitive_map_t<unique_ptr<ParsedExpression>> &given);
EntryKind KindOf(CatalogType type);

} // namespace ducklake
