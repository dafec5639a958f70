#include "write/row_sorter.hpp"

#include "engine/threads.hpp"

namespace ducklake {

RowSorter::RowSorter(const Engine &engine, const Writer &writer, const WriteSpec &spec)
    : context(engine.Context()), writer(writer), row_types(TypesOf(Slice(spec.columns))),
      partition_keys(spec.partition_by.size()), input_types(row_types) {
	auto names = ToNames(spec.aliases);
	auto order_by = [&](const LogicalType &type, bool descending, bool nulls_first) {
		unique_ptr<Expression> key = make_uniq<BoundReferenceExpression>(type, input_types.size());
		input_types.push_back(type);
		orders.emplace_back(descending ? OrderType::DESCENDING : OrderType::ASCENDING,
		                    nulls_first ? OrderByNullType::NULLS_FIRST : OrderByNullType::NULLS_LAST, std::move(key));
	};
	for (auto &sql : spec.partition_by) {
		keys.push_back(engine.BindOverColumns(ParseExpression(Std(sql)), names, row_types));
		order_by(TypeOf(*keys.back()), false, false);
	}
	for (auto &key : spec.sort_by) {
		keys.push_back(
		    engine.BindOverColumns(engine.ParseSortKey(key.expression), names, row_types, ToNames(spec.schema)));
		ExpressionBinder::PushCollation(context, keys.back(), TypeOf(*keys.back()));
		order_by(TypeOf(*keys.back()), key.descending, key.nulls_first);
	}
	for (auto &sql : spec.cluster_by) {
		cluster_keys.push_back(engine.BindOverColumns(ParseExpression(Std(sql)), names, row_types));
	}
	if (!cluster_keys.empty()) {
		partition_keys = 1;
		order_by(LogicalType::BIGINT, false, false);
		order_by(LogicalType::BIGINT, false, false);
	}
	order_by(LogicalType::BIGINT, false, false);
}

void RowSorter::Cluster(DataChunk &rows, Vector &files, Vector &places) const {
	DataChunk blobs;
	blobs.Initialize(context, vector<LogicalType>(cluster_keys.size(), LogicalType::BLOB));
	ExpressionExecutor(context, cluster_keys).Execute(rows, blobs);
	blobs.Flatten();
	string bytes;
	vector<size_t> ends;
	for (idx_t row = 0; row < rows.size(); row++) {
		for (auto &column : blobs.data) {
			auto &key = FlatVector::GetData<string_t>(column)[row];
			ends.push_back(bytes.append(key.GetData(), key.GetSize()).size());
		}
	}
	writer.cluster({const_data_ptr_cast(bytes.data()), bytes.size()}, Slice(ends),
	               {Writable<int64_t>(files), rows.size()}, {Writable<int64_t>(places), rows.size()});
}

void RowSorter::Add(const ColumnDataCollection &rows, idx_t first_row) {
	ThreadContext thread(context);
	ExecutionContext execution(context, thread, nullptr);
	unique_lock<mutex> guard(lock);
	if (!sort) {
		vector<idx_t> output(row_types.size() + partition_keys);
		std::iota(output.begin(), output.end(), 0);
		sort = make_uniq<Sort>(context, orders, input_types, output);
		state = sort->GetGlobalSinkState(context);
	}
	if (idle_lanes.empty()) {
		idle_lanes.push_back(sort->GetLocalSinkState(execution));
	}
	auto lane = std::move(idle_lanes.back());
	idle_lanes.pop_back();
	guard.unlock();

	InterruptState interrupt;
	OperatorSinkInput sink {*state, *lane, interrupt};
	ExpressionExecutor executor(context, keys);
	DataChunk input;
	input.Initialize(context, input_types);
	for (auto &chunk : rows.Chunks()) {
		input.Reset();
		SetRowCount(input, chunk.size());
		executor.SetChunk(chunk);
		for (idx_t column = 0; column < row_types.size(); column++) {
			input.data[column].Reference(chunk.data[column]);
		}
		for (idx_t key = 0; key < keys.size(); key++) {
			executor.ExecuteExpression(key, input.data[row_types.size() + key]);
		}
		if (!cluster_keys.empty()) {
			Cluster(chunk, input.data[row_types.size()], input.data[row_types.size() + 1]);
		}
		input.data.back().Sequence(NumericCast<int64_t>(first_row), 1, chunk.size());
		first_row += chunk.size();
		sort->Sink(execution, input, sink);
	}
	guard.lock();
	idle_lanes.push_back(std::move(lane));
}

//! Marks the rows whose key differs from that of the row before.
static void MarkChanges(Vector &key, idx_t count, vector<bool> &changes) {
	SelectionVector before(count), differing(count);
	for (idx_t row = 0; row < count; row++) {
		before.set_index(row, row == 0 ? 0 : row - 1);
	}
	Vector shifted(key, before, count);
	auto found = VectorOperations::DistinctFrom(key, shifted, nullptr, count, &differing, nullptr);
	for (idx_t i = 0; i < found; i++) {
		changes[differing.get_index(i)] = true;
	}
}

void RowSorter::Drain(const std::function<void(DataChunk &, optional_ptr<vector<Text>>)> &consume) {
	if (!sort) {
		return;
	}
	InterruptState interrupt;
	RunParallel(context, idle_lanes.size(), [&](idx_t lane) {
		ThreadContext thread(context);
		ExecutionContext execution(context, thread, nullptr);
		OperatorSinkCombineInput combine {*state, *idle_lanes[lane], interrupt};
		sort->Combine(execution, combine);
	});
	idle_lanes.clear();
	OperatorSinkFinalizeInput finalize {*state, interrupt};
	sort->Finalize(context, finalize);

	ThreadContext thread(context);
	ExecutionContext execution(context, thread, nullptr);
	auto source = sort->GetGlobalSourceState(context, *state);
	auto cursor = sort->GetLocalSourceState(execution, *source);
	OperatorSourceInput input {*source, *cursor, interrupt};
	DataChunk sorted, piece;
	sorted.Initialize(
	    context, vector<LogicalType>(input_types.begin(),
		                             input_types.begin() + NumericCast<int64_t>(row_types.size() + partition_keys)));
	piece.InitializeEmpty(row_types);
	std::optional<vector<Value>> partition;
	for (bool is_done = false; !is_done;) {
		sorted.Reset();
		is_done = sort->GetData(execution, sorted, input) == SourceResultType::FINISHED;
		vector<bool> changes(sorted.size());
		for (idx_t key = 0; key < partition_keys && sorted.size() > 0; key++) {
			MarkChanges(sorted.data[row_types.size() + key], sorted.size(), changes);
		}
		for (idx_t first = 0, end; first < sorted.size(); first = end) {
			for (end = first + 1; end < sorted.size() && !changes[end]; end++) {
			}
			vector<Value> values;
			vector<Text> texts;
			for (idx_t key = 0; key < partition_keys; key++) {
				values.push_back(sorted.GetValue(row_types.size() + key, first));
				texts.push_back(ToText(values.back()));
			}
			bool continues =
			    partition && std::equal(values.begin(), values.end(), partition->begin(), Value::NotDistinctFrom);
			partition = std::move(values);
			for (idx_t column = 0; column < row_types.size(); column++) {
				piece.data[column].Slice(sorted.data[column], SelectionVector(first, end - first), end - first);
			}
			SetRowCount(piece, end - first);
			consume(piece, continues ? nullptr : &texts);
		}
	}
}

} // namespace ducklake
