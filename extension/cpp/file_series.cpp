#include "file_series.hpp"

#include "threads.hpp"

namespace ducklake {

struct FileSeries::File {
	WrittenFile written {};
	//! For each column, whether its values that Parquet would not keep exactly are stored as text.
	vector<bool> as_text;
	vector<LogicalType> types;
	set<int64_t> with_nan;
	unique_ptr<ParquetOutput> output;
};

//! What the Parquet writer cannot tell about a row group.
struct FileSeries::Survey {
	vector<bool> needs_text;
	set<int64_t> with_nan;
	vector<pair<int64_t, int64_t>> deletions;
};

static bool MayLoseValues(const LogicalType &type) {
	auto id = type.id();
	return id == LogicalTypeId::HUGEINT || id == LogicalTypeId::UHUGEINT || id == LogicalTypeId::INTERVAL ||
	       id == LogicalTypeId::TIME_TZ || id == LogicalTypeId::TIME_NS;
}

template <class T, class TEST>
static bool Any(Vector &vector, idx_t count, TEST test) {
	auto values = FlatSlice<T>(vector, count);
	auto &validity = FlatVector::Validity(vector);
	bool found = false;
	for (idx_t row = 0; row < count; row++) {
		found |= validity.RowIsValid(row) && test(values[row]);
	}
	return found;
}

static bool LosesValues(Vector &leaf, idx_t count) {
	constexpr int64_t EXACT_IN_DOUBLE = int64_t(1) << 53;
	switch (leaf.GetType().id()) {
	case LogicalTypeId::HUGEINT:
		return Any<hugeint_t>(leaf, count, [&](hugeint_t n) {
			return n > hugeint_t(EXACT_IN_DOUBLE) || n < hugeint_t(-EXACT_IN_DOUBLE);
		});
	case LogicalTypeId::UHUGEINT:
		return Any<uhugeint_t>(leaf, count, [&](uhugeint_t n) { return n > uhugeint_t(EXACT_IN_DOUBLE); });
	case LogicalTypeId::INTERVAL:
		return Any<interval_t>(leaf, count, [](interval_t span) {
			return span.months < 0 || span.days < 0 || span.micros < 0 || span.micros % 1000 != 0 ||
			       span.micros / 1000 > NumericLimits<uint32_t>::Maximum();
		});
	case LogicalTypeId::TIME_TZ:
		return Any<dtime_tz_t>(leaf, count, [](dtime_tz_t time) { return time.offset() != 0; });
	default:
		return leaf.GetType().id() == LogicalTypeId::TIME_NS;
	}
}

static void VisitLeaves(const Field &field, Vector &vector, idx_t count,
                        const std::function<void(const Field &, Vector &, idx_t)> &visit) {
	if (field.children.empty()) {
		return visit(field, vector, count);
	}
	Flatten(vector, count);
	auto kind = vector.GetType().id();
	auto &parent = kind == LogicalTypeId::STRUCT ? vector : ElementsOf(vector);
	count = kind == LogicalTypeId::STRUCT ? count : ListVector::GetListSize(vector);
	for (idx_t i = 0; i < field.children.size(); i++) {
		VisitLeaves(field.children[i], kind == LogicalTypeId::LIST ? parent : FieldOf(parent, i), count, visit);
	}
}

FileSeries::FileSeries(const Engine &engine, const Writer &writer, const WriteSpec &spec)
    : engine(engine), writer(writer), spec(spec), types(TypesOf(Slice(spec.columns))) {
}

FileSeries::~FileSeries() = default;

FileSeries::Survey FileSeries::Examine(const ColumnDataCollection &rows) const {
	Survey survey {vector<bool>(spec.stored_columns), {}, {}};
	for (idx_t column = 0; column < spec.stored_columns; column++) {
		if (!TypeVisitor::Contains(types[column],
		                           [](const LogicalType &type) { return type.IsFloating() || MayLoseValues(type); })) {
			continue;
		}
		for (auto &chunk : rows.Chunks({column})) {
			VisitLeaves(spec.columns[column], chunk.data[0], chunk.size(),
			            [&](const Field &field, Vector &leaf, idx_t count) {
				            auto is_nan = [](auto number) {
					            return std::isnan(number);
				            };
				            if (!leaf.GetType().IsFloating()) {
					            survey.needs_text[column] = survey.needs_text[column] || LosesValues(leaf, count);
				            } else if (leaf.GetType() == LogicalType::FLOAT ? Any<float>(leaf, count, is_nan)
							                                                : Any<double>(leaf, count, is_nan)) {
					            survey.with_nan.insert(field.id);
				            }
			            });
		}
	}
	if (spec.deletions >= 0) {
		int64_t position = 0;
		for (auto &chunk : rows.Chunks({NumericCast<column_t>(spec.deletions)})) {
			auto snapshots = FlatSlice<int64_t>(chunk.data[0], chunk.size());
			for (idx_t row = 0; row < chunk.size(); row++, position++) {
				if (!FlatVector::IsNull(chunk.data[0], row)) {
					survey.deletions.emplace_back(position, snapshots[row]);
				}
			}
		}
	}
	return survey;
}

//! Only the holder of the next ticket to place calls this.
shared_ptr<FileSeries::File> FileSeries::FileFor(const RowGroup &group, const Survey &survey,
                                                 shared_ptr<File> &finished) {
	bool fits = current && !group.begins_partition && !current->output->IsLargerThan(spec.file_bytes);
	for (idx_t column = 0; fits && column < spec.stored_columns; column++) {
		fits = current->as_text[column] || !survey.needs_text[column];
	}
	if (!fits) {
		finished = std::exchange(current, make_shared_ptr<File>());
		current->as_text = survey.needs_text;
		for (idx_t column = 0; column < spec.stored_columns; column++) {
			current->types.push_back(!current->as_text[column]
			                             ? types[column]
										 : TypeVisitor::VisitReplace(types[column], [](const LogicalType &type) {
				                               return MayLoseValues(type) ? LogicalType(LogicalType::VARCHAR) : type;
			                               }));
		}
		auto open = writer.begin_file(engine, Slice(group.partition));
		current->written.path = open.path;
		std::copy(group.partition.begin(), group.partition.end(),
		          std::back_inserter(current->written.partition_values));
		current->output = make_uniq<ParquetOutput>(engine.Context(), open,
		                                           rust::Slice<const Field>(spec.columns.data(), spec.stored_columns),
		                                           current->types, Slice(spec.parquet_options));
	}
	auto &written = current->written;
	for (auto &[position, snapshot] : survey.deletions) {
		written.deleted.positions.push_back(written.row_count + position);
		written.deleted.snapshots.push_back(snapshot);
	}
	written.row_count += NumericCast<int64_t>(group.rows->Count());
	current->with_nan.insert(survey.with_nan.begin(), survey.with_nan.end());
	return current;
}

//! DuckDB sizes the buffers of version 2 encodings by a list vector's elements, too few when rows share them.
static bool NeedsOwnElements(const rust::Vec<Pair> &options, const vector<LogicalType> &types) {
	auto is_version_2 = [](const Pair &option) {
		return Std(option.name) == "parquet_version" && Std(option.value) == "V2";
	};
	auto is_nested = [](const LogicalType &type) {
		return type.IsNested();
	};
	return std::any_of(options.begin(), options.end(), is_version_2) &&
	       std::any_of(types.begin(), types.end(), is_nested);
}

unique_ptr<ColumnDataCollection> FileSeries::AsStored(unique_ptr<ColumnDataCollection> rows, const File &file) const {
	auto copies = NeedsOwnElements(spec.parquet_options, file.types);
	if (rows->Types() == file.types && !copies) {
		return rows;
	}
	auto &context = engine.Context();
	auto stored = make_uniq<ColumnDataCollection>(context, file.types);
	DataChunk cast;
	cast.Initialize(context, file.types);
	for (auto &chunk : rows->Chunks()) {
		cast.Reset();
		SetRowCount(cast, chunk.size());
		for (idx_t column = 0; column < cast.ColumnCount(); column++) {
			CastVector(context, chunk.data[column], cast.data[column], chunk.size());
		}
		DataChunk copy;
		if (copies) {
			copy.Initialize(context, file.types);
			cast.Copy(copy);
		}
		stored->Append(copies ? copy : cast);
	}
	return stored;
}

//! Earlier tickets are held by running threads, so the waits end.
void FileSeries::Write(RowGroup group, idx_t ticket) {
	auto survey = Examine(*group.rows);
	unique_lock<mutex> guard(lock);
	turn_changed.wait(guard, [&] { return has_failed || next_placed == ticket; });
	if (has_failed) {
		return;
	}
	guard.unlock();
	Encoded placed {nullptr, nullptr, nullptr, group.rows->Count()};
	placed.file = FileFor(group, survey, placed.finished);
	guard.lock();
	next_placed++;
	turn_changed.notify_all();
	guard.unlock();
	placed.data = placed.file->output->Encode(AsStored(std::move(group.rows), *placed.file));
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
