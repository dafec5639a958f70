// The types and base classes of DuckDB 1.5, under the names that the adapter uses.
#pragma once

namespace ducklake {
using namespace duckdb;

using SqlName = string;
using OptionalName = string;
template <class T>
using NameMap = case_insensitive_map_t<T>;
using NamedArguments = named_parameter_map_t;
using TableIndex = idx_t;
using ProjectionIndex = idx_t;
using BoundTableFunction = TableFunction;
using TableBase = TableCatalogEntry;

//! See statement/script_text.hpp.
constexpr bool MISCUTS_SCRIPTS = true;

struct CatalogBase : Catalog {
	using Catalog::Catalog;

	//! This version never asks.
	virtual bool SupportsNestedSchemas() const = 0;
};

struct SchemaBase : SchemaCatalogEntry {
	SchemaBase(Catalog &catalog, CreateSchemaInfo &info, optional_ptr<SchemaCatalogEntry> parent)
	    : SchemaCatalogEntry(catalog, info) {
	}
};

struct PartitionBase : PartitionRowGroup {
	virtual bool HasExactBounds(const StorageIndex &column) = 0;

	bool MinMaxIsExact(const BaseStatistics &, const StorageIndex &column) final {
		return HasExactBounds(column);
	}
};

} // namespace ducklake
