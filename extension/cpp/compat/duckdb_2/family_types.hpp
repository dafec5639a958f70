// The types and base classes of DuckDB 2, under the names that the adapter uses.
#pragma once

namespace ducklake {
using namespace duckdb;

using SqlName = Identifier;
using OptionalName = optional<Identifier>;
template <class T>
using NameMap = identifier_map_t<T>;
using NamedArguments = named_argument_map_t;
using CatalogBase = Catalog;
using SchemaBase = SchemaCatalogEntry;

constexpr bool MISCUTS_SCRIPTS = false;

inline string Std(const Identifier &name) {
	return name.GetIdentifierName();
}

class TableBase : public TableCatalogEntry {
public:
	TableBase(Catalog &catalog, SchemaCatalogEntry &schema, CreateTableInfo &info)
	    : TableCatalogEntry(catalog, schema, info), columns(std::move(info.columns)) {
	}

	const ColumnList &GetColumns() const final {
		return columns;
	}

private:
	ColumnList columns;
};

struct PartitionBase : PartitionRowGroup {
	virtual bool HasExactBounds(const StorageIndex &column) = 0;

	bool MinMaxIsExact(const StorageIndex &column) final {
		return HasExactBounds(column);
	}
	bool HasPendingWrites() final {
		return false;
	}
};

} // namespace ducklake
