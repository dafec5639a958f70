#include "write/file_series.hpp"

#include "engine/threads.hpp"
#include "write/file_form.hpp"
#include "write/survey.hpp"

namespace ducklake {

struct FileSeries::File {
	File(const WriteSpec &spec, FileForm form) : form(spec, std::move(form)) {
	}

	//! Whether the row groups that are still being encoded may take it far beyond the target.
	bool MayOvershoot(idx_t target) const {
		if (stored_bytes == 0) {
			return placed_bytes > target;
		}
		auto stored_share = double(stored_bytes) / double(placed_bytes);
		return stored_share < 0.75 && output->IsLargerThan(idx_t(double(target) * stored_share));
	}

	FormApplier form;
	WrittenFile written {};
	set<int64_t> with_nan;
	unique_ptr<ParquetOutput> output;
	//! The sizes before encoding of the row groups that it was given, and of those that it holds. Under the lock.
	idx_t placed_bytes = 0, stored_bytes = 0;
};

FileSeries::FileSeries(const Engine &engine, const Writer &writer, const WriteSpec &spec)
    : engine(engine), writer(writer), spec(spec), forms(writer.form_chooser()) {
}

FileSeries::~FileSeries() = default;

//! `first` is the position of the first row in its file.
static void NoteDeletions(const ColumnDataCollection &rows, column_t column, int64_t first, Positions &deleted) {
	int64_t position = first;
	for (auto &chunk : rows.Chunks({column})) {
		auto snapshots = FlatSlice<int64_t>(chunk.data[0], chunk.size());
		for (idx_t row = 0; row < chunk.size(); row++, position++) {
			if (!FlatVector::IsNull(chunk.data[0], row)) {
				deleted.positions.push_back(position);
				deleted.snapshots.push_back(snapshots[row]);
			}
		}
	}
}

//! Only the holder of the next ticket to place calls this.
shared_ptr<FileSeries::File> FileSeries::FileFor(const RowGroup &group, const RowGroupSurvey &survey,
                                                 shared_ptr<File> &finished) {
	bool has_room = current && !group.begins_partition && !current->output->IsLargerThan(spec.file_bytes);
	if (forms->place(survey, has_room) == Placement::NewFile) {
		finished = std::exchange(current, make_shared_ptr<File>(spec, forms->form()));
		auto open = writer.begin_file(engine, Slice(group.partition));
		current->written.path = open.path;
		std::copy(group.partition.begin(), group.partition.end(),
		          std::back_inserter(current->written.partition_values));
		current->output = make_uniq<ParquetOutput>(
		    engine.Context(), open, rust::Slice<const Field>(spec.columns.data(), spec.stored_columns),
		    current->form.Types(), Slice(spec.parquet_options), current->form.Options());
	}
	auto &written = current->written;
	if (spec.deletions >= 0) {
		NoteDeletions(*group.rows, NumericCast<column_t>(spec.deletions), written.row_count, written.deleted);
	}
	written.row_count += NumericCast<int64_t>(group.rows->Count());
	std::copy(survey.long_values.begin(), survey.long_values.end(), std::back_inserter(written.long_values));
	current->with_nan.insert(survey.columns_with_nan.begin(), survey.columns_with_nan.end());
	return current;
}

//! Earlier tickets are held by running threads, so the waits end.
void FileSeries::Write(RowGroup group, idx_t ticket) {
	auto survey = SurveyOf(spec, *group.rows);
	unique_lock<mutex> guard(lock);
	auto knows_file = [&] {
		return !current || group.begins_partition || !current->MayOvershoot(spec.file_bytes);
	};
	turn_changed.wait(guard, [&] { return has_failed || (next_placed == ticket && knows_file()); });
	if (has_failed) {
		return;
	}
	guard.unlock();
	Encoded placed {nullptr, nullptr, nullptr, group.rows->Count(), group.rows->SizeInBytes()};
	placed.file = FileFor(group, survey, placed.finished);
	guard.lock();
	placed.file->placed_bytes += placed.bytes;
	next_placed++;
	turn_changed.notify_all();
	guard.unlock();
	placed.data = placed.file->output->Encode(placed.file->form.AsStored(engine.Context(), std::move(group.rows)));
	Store(std::move(placed), ticket);
}

//! A thread that is early leaves its row group to the one before it, unless too many are left already.
void FileSeries::Store(Encoded group, idx_t ticket) {
	auto most_ahead = ThreadCount(engine.Context());
	unique_lock<mutex> guard(lock);
	encoded.emplace(ticket, std::move(group));
	if (ticket != next_written) {
		return turn_changed.wait(guard, [&] { return has_failed || ticket <= next_written + most_ahead; });
	}
	while (!has_failed && encoded.count(next_written)) {
		auto next = std::move(encoded.extract(next_written).mapped());
		guard.unlock();
		if (next.finished) {
			Finish(*next.finished);
		}
		next.file->output->Write(*next.data);
		next.data.reset();
		writer.stored_row_group(next.file->written.path, next.rows);
		guard.lock();
		next.file->stored_bytes += next.bytes;
		next_written++;
		turn_changed.notify_all();
	}
}

void FileSeries::Push(RowGroup group) {
	lock_guard<mutex> guard(lock);
	waiting.push_back(std::move(group));
}

idx_t FileSeries::Waiting() {
	lock_guard<mutex> guard(lock);
	return waiting.size();
}

void FileSeries::Work() {
	unique_lock<mutex> guard(lock);
	while (!waiting.empty() && !has_failed) {
		auto group = std::move(waiting.front());
		waiting.pop_front();
		auto ticket = next_taken++;
		guard.unlock();
		try {
			if (IsInterrupted(engine.Context())) {
				throw InterruptException();
			}
			Write(std::move(group), ticket);
		} catch (...) {
			guard.lock();
			has_failed = true;
			turn_changed.notify_all();
			throw;
		}
		guard.lock();
	}
}

void FileSeries::WorkInParallel() {
	if (auto count = Waiting()) {
		RunParallel(engine.Context(), MinValue(count, ThreadCount(engine.Context())), [&](idx_t) { Work(); });
	}
}

void FileSeries::Finish(File &file) {
	auto &statistics = file.output->Close();
	auto &written = file.written;
	written.size = NumericCast<int64_t>(statistics.file_size_bytes);
	written.footer_size = statistics.footer_size_bytes.GetValue<uint32_t>();
	written.row_group_count = file.output->RowGroupCount();
	for (auto &[path, entries] : statistics.column_statistics) {
		WriterStats stats {path, {}};
		for (auto &[name, value] : entries) {
			stats.entries.push_back({name, ToText(value).value});
		}
		written.stats.push_back(std::move(stats));
	}
	std::copy(file.with_nan.begin(), file.with_nan.end(), std::back_inserter(written.columns_with_nan));
	writer.end_file(std::move(written));
}

void FileSeries::Close() {
	WorkInParallel();
	if (current) {
		Finish(*std::exchange(current, nullptr));
	}
}

} // namespace ducklake
