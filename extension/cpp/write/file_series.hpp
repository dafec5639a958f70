// Writes row groups to a writer's files: encoded side by side, and stored in the order given.
#pragma once

#include "ducklake/src/bridge/write.rs.h"
#include "engine/parquet.hpp"

namespace ducklake {

struct RowGroup {
	unique_ptr<ColumnDataCollection> rows;
	vector<Text> partition;
	//! It belongs to another partition than the one before it.
	bool begins_partition = false;
};

class FileSeries {
public:
	FileSeries(const Engine &engine, const Writer &writer, const WriteSpec &spec);
	~FileSeries();

	void Push(RowGroup group);
	//! Writes pushed row groups until none is waiting. Any number of threads may.
	void Work();
	void WorkInParallel();
	idx_t Waiting();
	void Close();

private:
	struct File;
	struct Encoded {
		shared_ptr<File> file;
		//! The file that ends before this row group, if any.
		shared_ptr<File> finished;
		unique_ptr<PreparedBatchData> data;
		idx_t rows;
		//! Before encoding.
		idx_t bytes;
	};

	shared_ptr<File> FileFor(const RowGroup &group, const RowGroupSurvey &survey, shared_ptr<File> &finished);
	void Write(RowGroup group, idx_t ticket);
	void Store(Encoded group, idx_t ticket);
	void Finish(File &file);

	const Engine &engine;
	const Writer &writer;
	const WriteSpec &spec;

	mutex lock;
	std::condition_variable turn_changed;
	std::deque<RowGroup> waiting;
	//! By ticket, those that wait for an earlier one to be written.
	map<idx_t, Encoded> encoded;
	//! The tickets of the row groups that are next to be taken, to be given a file, and to be written.
	idx_t next_taken = 0, next_placed = 0, next_written = 0;
	bool has_failed = false;
	shared_ptr<File> current;
	rust::Box<FormChooser> forms;
};

} // namespace ducklake
