// What a plan looks for in a lake's table, kept for the commit to test the rows of rivals with.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct PartRead;
struct RowReceiver;

//! The hashes of the keys that a table is joined with. Like any of DuckDB's intermediate results, they can spill.
class KeySet {
public:
	explicit KeySet(ClientContext &context) : buffers(BufferManager::GetBufferManager(context)) {
	}

	void Add(DataChunk &keys);
	//! In chunks of one BIGINT column.
	void ReadAll(const std::function<void(DataChunk &)> &consume) const;

private:
	BufferManager &buffers;
	mutable mutex lock;
	//! A collection takes a whole block, and most statements have few keys.
	vector<int64_t> recent;
	unique_ptr<ColumnDataCollection> earlier;
};

struct SearchConditions {
	//! The columns that the expressions refer to by their place.
	vector<int64_t> column_ids;
	vector<LogicalType> types;
	//! A row must pass all.
	vector<unique_ptr<Expression>> tests;
	//! If there are any, their hash must be in `joined_keys`.
	vector<unique_ptr<Expression>> keys;
	std::shared_ptr<KeySet> joined_keys;
	//! The indexes, in the table, of the columns in `keys`.
	vector<size_t> key_columns;
};

//! Before the optimizer: gives each scan of a lake its role, and hides the statistics of those that are watched.
void WatchScans(ClientContext &context, LogicalOperator &plan);
//! After it: gives the watched scans their conditions.
void AttachConditions(ClientContext &context, LogicalOperator &plan);

void FindCandidates(const Engine &engine, rust::Box<PartRead> part, rust::Slice<const Field> columns,
                    const std::shared_ptr<SearchConditions> &conditions, RowReceiver &receiver);
void ReadKeys(const SearchConditions &conditions, RowReceiver &receiver);

} // namespace ducklake
