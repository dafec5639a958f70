// Parquet delete files.
#pragma once

#include "engine/parquet.hpp"

namespace ducklake {

//! A delete file that is being written.
class PositionsOutput {
public:
	PositionsOutput(ClientContext &context, const OpenFile &file, rust::Slice<const Field> columns,
	                rust::Str data_file);

	void Append(rust::Slice<const int64_t> positions, rust::Slice<const int64_t> snapshots);
	uint32_t Close(OpenFile &file);

private:
	ClientContext &context;
	vector<LogicalType> types;
	Value path;
	ParquetOutput output;
};

} // namespace ducklake
