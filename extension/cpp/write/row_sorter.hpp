// Brings rows into the order of their partitions and sort keys, within DuckDB's memory limit.
#pragma once

#include "ducklake/src/bridge/write.rs.h"

namespace ducklake {

class RowSorter {
public:
	RowSorter(const Engine &engine, const Writer &writer, const WriteSpec &spec);

	//! `first_row` is the place of these rows in the stream, which decides among equal keys. Any thread may call it.
	void Add(const ColumnDataCollection &rows, idx_t first_row);
	//! Passes on the rows in order, each chunk within one partition. The partition is given when it changes.
	void Drain(const std::function<void(DataChunk &, optional_ptr<vector<Text>>)> &consume);

private:
	//! Fills in each row's file, which stands for its partition, and its place in the order.
	void Cluster(DataChunk &rows, Vector &files, Vector &places) const;

	ClientContext &context;
	const Writer &writer;
	vector<LogicalType> row_types;
	idx_t partition_keys;
	//! The partition keys, then the sort keys.
	vector<unique_ptr<Expression>> keys;
	vector<unique_ptr<Expression>> cluster_keys;
	//! The row's own columns, the keys and the place in the stream.
	vector<LogicalType> input_types;
	vector<BoundOrderByNode> orders;

	mutex lock;
	unique_ptr<Sort> sort;
	unique_ptr<GlobalSinkState> state;
	//! Kept across calls, because a sort notices only in a long-lived one that it has to spill.
	vector<unique_ptr<LocalSinkState>> idle_lanes;
};

} // namespace ducklake
