// DuckDB's own Parquet reader and writer, one file at a time.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

//! Opens files for `parquet_scan`'s reader.
class ParquetOpener {
public:
	explicit ParquetOpener(ClientContext &context);

private:
	friend class ParquetInput;
	unique_ptr<FunctionData> bound;
};

class ParquetInput {
public:
	ParquetInput(ClientContext &context, const ParquetOpener &opener, const OpenFile &file,
	             optional_ptr<const PhysicalOperator> op = nullptr);

	rust::Vec<Field> Fields() const;
	//! Returns the index of a new column that numbers the rows.
	idx_t AddPositions();
	void Select(const vector<ColumnIndex> &columns, unique_ptr<TableFilterSet> filters);
	unique_ptr<LocalTableFunctionState> NewCursor() const;
	//! Gives the cursor the next row group. Not for two threads at once.
	bool NextRowGroup(LocalTableFunctionState &cursor);
	void BeginRowGroup(LocalTableFunctionState &cursor) const;
	//! Returns false at the end of the row group. The chunk may be empty before that.
	bool Read(LocalTableFunctionState &cursor, DataChunk &chunk) const;

	shared_ptr<BaseFileReader> reader;

private:
	ClientContext &context;
	MultiFileBindData &bound;
	unique_ptr<GlobalTableFunctionState> row_groups;
};

class ParquetOutput {
public:
	ParquetOutput(ClientContext &context, const OpenFile &file, rust::Slice<const Field> columns,
	              const vector<LogicalType> &types, rust::Slice<const Pair> options,
	              const child_list_t<Value> &typed_options = {});

	//! Encodes a row group. Several threads may do so at once.
	unique_ptr<PreparedBatchData> Encode(unique_ptr<ColumnDataCollection> rows);
	void Write(PreparedBatchData &row_group);
	uint32_t RowGroupCount() const {
		return row_group_count;
	}
	bool IsLargerThan(idx_t bytes);
	const CopyFunctionFileStatistics &Close();

private:
	ClientContext &context;
	CopyFunction &function;
	CopyFunctionFileStatistics statistics;
	unique_ptr<FunctionData> bound;
	unique_ptr<GlobalFunctionData> state;
	uint32_t row_group_count = 0;
};

} // namespace ducklake
