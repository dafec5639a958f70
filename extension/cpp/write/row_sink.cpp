#include "write/row_sink.hpp"

#include "write/inlining.hpp"

#include "engine/threads.hpp"

namespace ducklake {

RowSink::RowSink(const Engine &engine, const Writer &writer)
    : spec(writer.spec()), types(TypesOf(Slice(spec.columns))), engine(engine), writer(writer),
      files(engine, writer, spec) {
	// Each thread holds a few row groups at a time, as they are and encoded.
	auto &context = engine.Context();
	most_bytes = MinValue<idx_t>(spec.row_group_bytes,
	                             BufferManager::GetBufferManager(context).GetMaxMemory() / ThreadCount(context) / 12);
	if (!spec.partition_by.empty() || !spec.sort_by.empty() || !spec.cluster_by.empty()) {
		sorter = make_uniq<RowSorter>(engine, writer, spec);
	}
}

bool RowSink::IsFull(const ColumnDataCollection &rows) const {
	return rows.Count() >= spec.row_group_rows ||
	       (rows.Count() >= STANDARD_VECTOR_SIZE && rows.SizeInBytes() >= most_bytes);
}

void RowSink::Append(Buffer &buffer, DataChunk &chunk) {
	if (!buffer.rows) {
		buffer.rows = make_uniq<ColumnDataCollection>(engine.Context(), types);
		buffer.rows->InitializeAppend(buffer.append);
	}
	buffer.rows->Append(buffer.append, chunk);
	if (IsFull(*buffer.rows)) {
		HandOver(buffer);
	}
}

void RowSink::HandOver(Buffer &buffer) {
	buffer.append.current_chunk_state.handles.clear();
	unique_lock<mutex> guard(lock);
	if (buffer.rows) {
		early.emplace(buffer.batch, std::move(buffer.rows));
	}
	Gather(buffer.oldest_open_batch);
	if (gathered_rows > spec.inline_limit) {
		Dispatch(guard);
	}
}

void RowSink::Gather(idx_t through_batch) {
	for (; !early.empty() && early.begin()->first <= through_batch; early.erase(early.begin())) {
		auto &rows = early.begin()->second;
		gathered_rows += rows->Count();
		if (gathered.empty() || IsFull(*gathered.back()) ||
		    gathered.back()->Count() + rows->Count() > spec.row_group_rows + spec.row_group_rows / 2) {
			gathered.push_back(std::move(rows));
		} else if (rows->Count() > 4 * STANDARD_VECTOR_SIZE) {
			gathered.back()->Combine(*rows);
		} else {
			// Taking over a small collection would keep its mostly empty blocks.
			for (auto &chunk : rows->Chunks()) {
				gathered.back()->Append(chunk);
			}
		}
	}
}

//! Passes on the row groups that are complete, and releases the lock.
void RowSink::Dispatch(unique_lock<mutex> &guard) {
	while (gathered.size() > 1 || (!gathered.empty() && IsFull(*gathered.front()))) {
		auto rows = std::move(gathered.front());
		gathered.pop_front();
		auto first_row = std::exchange(dispatched_rows, dispatched_rows + rows->Count());
		if (!sorter) {
			files.Push({std::move(rows), {}, false});
			continue;
		}
		guard.unlock();
		sorter->Add(*rows, first_row);
		guard.lock();
	}
	guard.unlock();
	files.Work();
}

void RowSink::DrainSorter() {
	auto &context = engine.Context();
	RowGroup group;
	auto push = [&] {
		if (group.rows) {
			files.Push({std::move(group.rows), group.partition, std::exchange(group.begins_partition, false)});
		}
		if (files.Waiting() >= 2 * ThreadCount(context)) {
			files.WorkInParallel();
		}
	};
	sorter->Drain([&](DataChunk &chunk, optional_ptr<vector<Text>> partition) {
		if (partition) {
			push();
			group = {nullptr, *partition, true};
		}
		if (!group.rows) {
			group.rows = make_uniq<ColumnDataCollection>(context, types);
		}
		group.rows->Append(chunk);
		if (IsFull(*group.rows)) {
			push();
		}
	});
	push();
}

void RowSink::Finish() {
	Gather(NumericLimits<idx_t>::Maximum());
	auto sort_gathered = [&](RowSorter &into) {
		for (auto &rows : gathered) {
			into.Add(*rows, std::exchange(dispatched_rows, dispatched_rows + rows->Count()));
		}
		gathered.clear();
	};
	if (gathered_rows > 0 && gathered_rows <= spec.inline_limit) {
		if (spec.sorts_inlined && !spec.sort_by.empty() && gathered_rows > 1) {
			RowSorter own(engine, writer, spec);
			sort_gathered(own);
			gathered.push_back(make_uniq<ColumnDataCollection>(engine.Context(), types));
			own.Drain([&](DataChunk &chunk, optional_ptr<vector<Text>>) { gathered.back()->Append(chunk); });
		}
		if (OfferInline(engine, writer, spec, gathered)) {
			return;
		}
	}
	if (sorter) {
		sort_gathered(*sorter);
		DrainSorter();
	}
	for (auto &rows : gathered) {
		files.Push({std::move(rows), {}, false});
	}
	files.Close();
}

} // namespace ducklake
