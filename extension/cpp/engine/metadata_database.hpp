// A catalog that is itself a DuckDB database. The bridge describes each function.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

class MetadataTransaction {
public:
	explicit MetadataTransaction(AttachedDatabase &attached);

	void Query(rust::Str sql, rust::Slice<const Cell> parameters);
	size_t Fetch();
	void Append(rust::Str schema, rust::Str table, size_t row_count, rust::Slice<const Cell> cells);
	int64_t StoredRows(rust::Str schema, rust::Str table);
	void Commit();

private:
	optional_ptr<TableCatalogEntry> Find(rust::Str schema, rust::Str table, OnEntryNotFound if_missing);

	AttachedDatabase &attached;
	//! Lives for one transaction, because a connection that a catalog kept would keep its database open for ever.
	Connection connection;
	unique_ptr<QueryResult> result;
	unique_ptr<DataChunk> chunk;
};

//! The DuckDB database that holds a catalog. Lakes share it, and the last of them detaches it.
class MetadataDatabase {
public:
	explicit MetadataDatabase(shared_ptr<AttachedDatabase> attached);
	~MetadataDatabase();

	size_t Identity() const;
	rust::String Name() const;
	uint64_t LastCommit() const;
	std::unique_ptr<MetadataTransaction> Begin() const;
	void Release(const Engine &engine) const;

private:
	//! Returns whether this was the last user.
	bool Leave() const;

	shared_ptr<AttachedDatabase> attached;
	mutable atomic<bool> has_left {false};
};

} // namespace ducklake
