// Takes a stream of rows from any number of threads, and has a writer store it.
#pragma once

#include "write/file_series.hpp"
#include "write/row_sorter.hpp"

namespace ducklake {

class RowSink {
public:
	//! One thread's rows that are not handed over yet.
	struct Buffer {
		unique_ptr<ColumnDataCollection> rows;
		ColumnDataAppendState append;
		//! The place of these rows in the stream, and a place before which no more rows will come.
		idx_t batch = 0, oldest_open_batch = 0;
	};

	RowSink(const Engine &engine, const Writer &writer);

	void Append(Buffer &buffer, DataChunk &chunk);
	void HandOver(Buffer &buffer);
	//! Call once, after every buffer is handed over.
	void Finish();

	const WriteSpec spec;
	const vector<LogicalType> types;

private:
	using Rows = unique_ptr<ColumnDataCollection>;

	bool IsFull(const ColumnDataCollection &rows) const;
	void Gather(idx_t through_batch);
	void Dispatch(unique_lock<mutex> &guard);
	void DrainSorter();

	const Engine &engine;
	const Writer &writer;
	idx_t most_bytes;
	unique_ptr<RowSorter> sorter;
	FileSeries files;

	mutex lock;
	//! Rows that have come before their turn, by batch.
	std::multimap<idx_t, Rows> early;
	//! Row groups in order. The last may still grow.
	std::deque<Rows> gathered;
	idx_t gathered_rows = 0, dispatched_rows = 0;
};

} // namespace ducklake
