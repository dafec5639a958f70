// Reads one file or run of inlined rows as the columns of its table.
#pragma once

#include "ducklake/src/bridge/scan.rs.h"
#include "engine/parquet.hpp"

namespace ducklake {

struct ReadRequest {
	explicit ReadRequest(ClientContext &context) : context(context), engine(context), opener(context) {
	}

	void Add(int64_t id, LogicalType type, vector<ColumnIndex> fields = {}) {
		ids.push_back(id);
		stored_types.push_back(StoredType(type));
		types.push_back(std::move(type));
		struct_fields.push_back(std::move(fields));
	}

	void SetFilters(TableFilterSet &set);

	ClientContext &context;
	Engine engine;
	ParquetOpener opener;
	vector<int64_t> ids;
	//! Each may be a declared type, which is read as the stored one and then recast.
	vector<LogicalType> types, stored_types;
	//! The fields of each column that the query uses. None means all.
	vector<vector<ColumnIndex>> struct_fields;
	optional_ptr<TableFilterSet> filters;
	//! For each of those that is optional, how many constants it has.
	vector<idx_t> optional_sizes;
	optional_ptr<const PhysicalOperator> op;
};

class PartReader {
public:
	//! One thread's place in the part.
	struct Cursor {
		unique_ptr<LocalTableFunctionState> parquet;
		DataChunk stored;
		unique_ptr<ExpressionExecutor> filter;
		bool has_begun = false;
	};

	PartReader(const ReadRequest &request, rust::Box<PartRead> part);

	//! Gives the cursor the next row group. Not for two threads at once.
	bool Claim(Cursor &cursor);
	//! Returns false at the end of what was claimed, and otherwise at least one row.
	bool Read(Cursor &cursor, DataChunk &rows) const;
	//! Reads the whole part on this thread, for as long as `consume` returns true.
	void ReadAll(const std::function<bool(DataChunk &)> &consume);

private:
	idx_t SlotOf(idx_t stored_column, const vector<ColumnIndex> &struct_fields = {});
	ColumnFilter Describe(idx_t column, const TableFilter &filter, const Expression &test) const;
	unique_ptr<TableFilterSet> SplitFilters();
	bool ReadStored(Cursor &cursor) const;
	void Fill(idx_t column, DataChunk &stored, Vector &result, idx_t count) const;
	void Finish(Cursor &cursor, DataChunk &rows) const;

	const ReadRequest &request;
	rust::Box<PartRead> part;
	ReadPlan plan;
	unique_ptr<ParquetInput> file;
	std::shared_ptr<Native> inlined;
	bool is_claimed = false;

	vector<LogicalType> stored_types;
	//! The stored columns that are read, each into one slot of a cursor's chunk.
	vector<ColumnIndex> slots;
	//! For each wanted column that has one.
	vector<idx_t> slot_of;
	idx_t position_column, position_slot = 0, insertion_slot = 0;
	//! The filters that the Parquet reader cannot be given.
	unique_ptr<Expression> remaining_filter;
};

} // namespace ducklake
