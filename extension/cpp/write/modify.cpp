#include "write/modify.hpp"

#include "write/row_finisher.hpp"
#include "write/row_sink.hpp"

namespace ducklake {

namespace {

//! Inserted rows, and the new versions of updated ones, which are followed by their row ids.
enum Stream { INSERTED, UPDATED, STREAMS };

struct ModifyState : GlobalSinkState {
	explicit ModifyState(LakeTable &table) : table(table), transaction(table.transaction) {
	}

	LakeTable &table;
	LakeTransaction &transaction;
	std::optional<rust::Box<Writer>> writers[STREAMS];
	unique_ptr<RowSink> sinks[STREAMS];
	RowRules rules;
	atomic<idx_t> count {0};
	atomic<bool> has_inserted {false};
	unique_ptr<ColumnDataCollection> returned;
	ColumnDataScanState returned_scan;
};

struct ModifyThread : LocalSinkState {
	struct Executors {
		unique_ptr<ExpressionExecutor> condition, values;
		DataChunk rows;
	};

	ModifyThread(ClientContext &context, const LakeModify &op)
	    : context(context), op(op), state(op.sink_state->Cast<ModifyState>()) {
		for (idx_t stream = 0; stream < STREAMS; stream++) {
			if (state.sinks[stream] && state.sinks[stream]->spec.per_thread) {
				own_sinks[stream] = make_uniq<RowSink>(state.transaction.engine, **state.writers[stream]);
			}
		}
		if (state.sinks[INSERTED]) {
			finisher.emplace(state.transaction.engine, **state.writers[INSERTED], state.sinks[INSERTED]->spec,
			                 state.rules);
		}
	}

	Executors &ExecutorsOf(const LakeModify::Action &action) {
		auto &known = executors[&action];
		if (!known.values) {
			known.values = make_uniq<ExpressionExecutor>(context, action.values);
			known.condition = action.condition ? make_uniq<ExpressionExecutor>(context, *action.condition) : nullptr;
			known.rows.Initialize(context, TypesOf(action.values));
		}
		return known;
	}

	void Write(Stream stream, DataChunk &rows) {
		auto &buffer = buffers[stream];
		if (partition_info.batch_index.IsValid() && !own_sinks[stream]) {
			buffer.batch = partition_info.batch_index.GetIndex();
			buffer.oldest_open_batch = partition_info.min_batch_index.GetIndex();
		}
		(own_sinks[stream] ? own_sinks : state.sinks)[stream]->Append(buffer, rows);
	}

	void HandOver(bool is_last) {
		for (idx_t stream = 0; stream < STREAMS; stream++) {
			if (own_sinks[stream] && is_last) {
				own_sinks[stream]->HandOver(buffers[stream]);
				own_sinks[stream]->Finish();
			} else if (state.sinks[stream] && !own_sinks[stream]) {
				state.sinks[stream]->HandOver(buffers[stream]);
			}
		}
	}

	void WriteUpdated(DataChunk &rows, Vector &row_ids);
	void Apply(const LakeModify::Action &action, MergeActionCondition match, DataChunk &input);
	void ApplyAll(MergeActionCondition match, DataChunk &input, SelectionVector rows, idx_t count);

	ClientContext &context;
	const LakeModify &op;
	ModifyState &state;
	unordered_map<const LakeModify::Action *, Executors> executors;
	std::optional<RowFinisher> finisher;
	unique_ptr<RowSink> own_sinks[STREAMS];
	RowSink::Buffer buffers[STREAMS];
};

void SliceInto(DataChunk &result, const DataChunk &chunk, const SelectionVector &rows, idx_t count) {
	result.InitializeEmpty(chunk.GetTypes());
	result.Slice(chunk, rows, count);
}

//! DuckDB lets a transaction go on after a binder or catalog error, but CREATE TABLE AS has made its table by now.
unique_ptr<RowSink> MakeSink(const Engine &engine, const Writer &writer) {
	try {
		return make_uniq<RowSink>(engine, writer);
	} catch (std::exception &error) {
		throw InvalidInputException("Cannot apply the table's sort order: %s", ErrorData(error).RawMessage());
	}
}

//! A row that has no committed id yet is inserted anew.
void ModifyThread::WriteUpdated(DataChunk &rows, Vector &row_ids) {
	SelectionVector selections[STREAMS] = {SelectionVector(rows.size()), SelectionVector(rows.size())};
	idx_t counts[STREAMS] = {};
	auto ids = FlatSlice<int64_t>(row_ids, rows.size());
	for (idx_t row = 0; row < rows.size(); row++) {
		auto stream = FlatVector::IsNull(row_ids, row) || ids[row] >= state.sinks[UPDATED]->spec.first_local_row_id
		                  ? INSERTED
		                  : UPDATED;
		selections[stream].set_index(counts[stream]++, row);
	}
	for (auto stream : {INSERTED, UPDATED}) {
		if (counts[stream] > 0) {
			DataChunk share;
			SliceInto(share, rows, selections[stream], counts[stream]);
			if (stream == UPDATED) {
				share.data.emplace_back(row_ids, selections[stream], counts[stream]);
			}
			Write(stream, share);
		}
	}
}

void ModifyThread::Apply(const LakeModify::Action &action, MergeActionCondition match, DataChunk &all) {
	if (action.type == MergeActionType::MERGE_DO_NOTHING) {
		return;
	}
	DataChunk fresh;
	bool deletes = action.type == MergeActionType::MERGE_DELETE || action.type == MergeActionType::MERGE_UPDATE;
	if (deletes) {
		SelectionVector rows(all.size());
		auto first = op.row_ids.GetIndex();
		auto column = [&](idx_t offset) {
			return FlatSlice<int64_t>(all.data[first + offset], all.size());
		};
		auto row_ids = HasNull(all.data[first + 2], all.size()) ? rust::Slice<const int64_t>() : column(2);
		auto count = op.marks->mark(column(0), column(1), row_ids, {rows.data(), all.size()});
		SliceInto(fresh, all, rows, count);
	}
	auto &input = deletes ? fresh : all;
	state.count += input.size();
	auto &own = ExecutorsOf(action);
	auto &rows = own.rows;
	if (input.size() > 0 && !action.values.empty()) {
		rows.Reset();
		own.values->Execute(input, rows);
	}
	if (action.type == MergeActionType::MERGE_ERROR) {
		throw ConstraintException("Merge error condition %s%s", MatchName(match),
		                          action.values.empty() ? "" : ": " + rows.GetValue(0, 0).ToString());
	}
	if (input.size() == 0) {
		return;
	}
	if (action.type == MergeActionType::MERGE_INSERT) {
		state.has_inserted = true;
	}
	if (action.type != MergeActionType::MERGE_DELETE) {
		auto &stored = finisher->FromStatement(rows);
		deletes ? WriteUpdated(stored, input.data[op.row_ids.GetIndex() + 2]) : Write(INSERTED, stored);
	}
	if (op.returns_rows) {
		DataChunk returned;
		SliceInto(returned, rows, *FlatVector::IncrementalSelectionVector(), rows.size());
		if (op.is_merge) {
			Value verb(action.type == MergeActionType::MERGE_INSERT   ? "INSERT"
			           : action.type == MergeActionType::MERGE_UPDATE ? "UPDATE"
			                                                          : "DELETE");
			returned.data.push_back(ConstantOf(verb, rows.size()));
		}
		// DuckDB 2 leaves room for the virtual columns, which `AddReturnedColumns` has found unused.
		while (returned.ColumnCount() < op.types.size()) {
			returned.data.push_back(ConstantOf(Value(op.types[returned.ColumnCount()]), rows.size()));
		}
		state.returned->Append(returned);
	}
}

//! Each row goes to the first action whose condition it meets.
void ModifyThread::ApplyAll(MergeActionCondition match, DataChunk &input, SelectionVector rows, idx_t count) {
	auto found = op.actions.find(match);
	if (found == op.actions.end()) {
		return;
	}
	for (auto action = found->second.begin(); action != found->second.end() && count > 0; action++) {
		DataChunk candidates, chosen;
		SliceInto(candidates, input, rows, count);
		if (!action->condition) {
			return Apply(*action, match, candidates);
		}
		SelectionVector passed(count), failed(count);
		auto passes = ExecutorsOf(*action).condition->SelectExpression(candidates, passed, failed, nullptr, count);
		if (passes > 0) {
			SliceInto(chosen, candidates, passed, passes);
			Apply(*action, match, chosen);
		}
		count -= passes;
		rows = SelectionVector(rows.Slice(failed, count));
	}
}

} // namespace

unique_ptr<GlobalSinkState> LakeModify::GetGlobalSinkState(ClientContext &context) const {
	auto target = table;
	if (create) {
		auto &parent = *schema.get_mutable();
		target = &parent.CreateTable(parent.GetCatalogTransaction(context), *create)->Cast<LakeTable>();
	}
	auto state = make_uniq<ModifyState>(*target);
	auto &transaction = state->transaction;
	for (auto &[match, list] : actions) {
		for (auto &action : list) {
			for (auto stream : {INSERTED, UPDATED}) {
				bool is_needed = action.type == MergeActionType::MERGE_UPDATE ||
				                 (action.type == MergeActionType::MERGE_INSERT && stream == INSERTED);
				if (is_needed && !state->sinks[stream]) {
					auto purpose = stream == UPDATED ? WriteStream::Updated : WriteStream::Inserted;
					state->writers[stream] =
					    transaction.session->writer(transaction.engine, *target->relation, purpose);
					state->sinks[stream] = MakeSink(transaction.engine, **state->writers[stream]);
				}
			}
		}
	}
	if (state->writers[INSERTED]) {
		state->rules = transaction.session->rules_for_new_rows(transaction.engine, **state->writers[INSERTED]);
	}
	state->count = covered_rows;
	state->returned = returns_rows ? make_uniq<ColumnDataCollection>(context, types) : nullptr;
	return std::move(state);
}

unique_ptr<LocalSinkState> LakeModify::GetLocalSinkState(ExecutionContext &context) const {
	return make_uniq<ModifyThread>(context.client, *this);
}

SinkResultType LakeModify::Sink(ExecutionContext &, DataChunk &chunk, OperatorSinkInput &input) const {
	auto &thread = input.local_state.Cast<ModifyThread>();
	if (!is_merge) {
		thread.Apply(actions.begin()->second[0], MergeActionCondition::WHEN_MATCHED, chunk);
		return SinkResultType::NEED_MORE_INPUT;
	}
	chunk.Flatten();
	map<MergeActionCondition, pair<SelectionVector, idx_t>> matches;
	for (idx_t row = 0; row < chunk.size(); row++) {
		auto match = source_marker.IsValid() && FlatVector::IsNull(chunk.data[source_marker.GetIndex()], row)
		                 ? MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE
		             : FlatVector::IsNull(chunk.data[row_ids.GetIndex()], row)
		                 ? MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET
		                 : MergeActionCondition::WHEN_MATCHED;
		auto &[rows, count] = matches.try_emplace(match, chunk.size(), 0).first->second;
		rows.set_index(count++, row);
	}
	for (auto &[match, selected] : matches) {
		thread.ApplyAll(match, chunk, selected.first, selected.second);
	}
	return SinkResultType::NEED_MORE_INPUT;
}

SinkNextBatchType LakeModify::NextBatch(ExecutionContext &, OperatorSinkNextBatchInput &input) const {
	input.local_state.Cast<ModifyThread>().HandOver(false);
	return SinkNextBatchType::READY;
}

SinkCombineResultType LakeModify::Combine(ExecutionContext &, OperatorSinkCombineInput &input) const {
	input.local_state.Cast<ModifyThread>().HandOver(true);
	return SinkCombineResultType::FINISHED;
}

SinkFinalizeType LakeModify::Finalize(Pipeline &, Event &, ClientContext &, OperatorSinkFinalizeInput &input) const {
	auto &state = input.global_state.Cast<ModifyState>();
	auto &transaction = state.transaction;
	for (auto &sink : state.sinks) {
		if (sink) {
			sink->Finish();
		}
	}
	if (row_ids.IsValid()) {
		transaction.session->delete_rows(transaction.engine, *state.table.relation, *marks);
	}
	for (auto stream : {UPDATED, INSERTED}) {
		if (state.writers[stream]) {
			transaction.session->append(transaction.engine, **state.writers[stream]);
		}
	}
	if (state.has_inserted) {
		transaction.session->note_insert(transaction.engine, *state.table.relation);
	}
	if (--transaction.unfinished_writers <= 0) {
		transaction.session->check_statement(transaction.engine);
	}
	if (fill) {
		transaction.session->alter(transaction.engine, state.table.schema.Cast<LakeSchema>().id, Std(state.table.name),
		                           EntryKind::Table, {&*fill, 1});
	}
	if (state.returned) {
		state.returned->InitializeScan(state.returned_scan, ColumnDataScanProperties::DISALLOW_ZERO_COPY);
	}
	return SinkFinalizeType::READY;
}

SourceResultType LakeModify::GetDataInternal(ExecutionContext &, DataChunk &chunk, OperatorSourceInput &) const {
	auto &state = sink_state->Cast<ModifyState>();
	if (state.returned) {
		return state.returned->Scan(state.returned_scan, chunk) ? SourceResultType::HAVE_MORE_OUTPUT
		                                                        : SourceResultType::FINISHED;
	}
	SetRowCount(chunk, 1);
	chunk.data[0].SetValue(0, Value::BIGINT(NumericCast<int64_t>(state.count.load())));
	return SourceResultType::FINISHED;
}

} // namespace ducklake
