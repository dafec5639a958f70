#include "functions/call.hpp"

#include "catalog/transaction.hpp"

namespace ducklake {

namespace {

struct CallState : GlobalTableFunctionState {
	//! The connection outlives its query. The engine only borrows it, or the call's thread could become its last owner.
	CallState(ClientContext &context, const string &lake)
	    : connection(&context, [](ClientContext *) {}), engine(connection, lake) {
	}
	~CallState() override {
		if (work) {
			work->Stop();
		}
	}

	shared_ptr<ClientContext> connection;
	Engine engine;
	shared_ptr<SideWork> work;
	std::optional<rust::Box<ResultRows>> rows;
	idx_t next_row = 0;
	bool has_begun = false;
};

struct ShortWait : AsyncTask {
	explicit ShortWait(shared_ptr<SideWork> work) : work(std::move(work)) {
	}
	void Execute() override {
		work->EndsWithin(std::chrono::milliseconds(2));
	}

	shared_ptr<SideWork> work;
};

//! Slow work runs on a thread of its own while the scan is blocked. That leaves the client's thread free to draw the
//! progress bar and notice an interrupt, and all of DuckDB's workers free to help.
void Begin(ClientContext &context, const TableFunctionInput &input, CallState &state) {
	auto &data = input.bind_data->Cast<CallData>();
	auto &transaction = LakeTransaction::Get(context, data.lake);
	auto run = [&] {
		state.rows = data.call->run(state.engine, *transaction.session);
	};
	if (data.is_slow && input.results_execution_mode == AsyncResultsExecutionMode::TASK_EXECUTOR &&
	    (ThreadCount(context) > 1 || ClientConfig::GetConfig(context).enable_progress_bar)) {
		state.work = transaction.StartSideWork(context, run);
	} else {
		run();
	}
}

void ProduceRows(ClientContext &context, TableFunctionInput &input, DataChunk &output) {
	auto &state = input.global_state->Cast<CallState>();
	if (!std::exchange(state.has_begun, true)) {
		Begin(context, input, state);
	}
	if (state.work) {
		if (!state.work->EndsWithin({})) {
			vector<unique_ptr<AsyncTask>> tasks;
			tasks.push_back(make_uniq<ShortWait>(state.work));
			input.async_result = AsyncResult(std::move(tasks));
			return;
		}
		state.work->ThrowIfFailed();
	}
	auto &rows = **state.rows;
	auto count = MinValue<idx_t>(STANDARD_VECTOR_SIZE, rows.row_count() - state.next_row);
	SetRowCount(output, count);
	for (idx_t column = 0; count > 0 && column < output.ColumnCount(); column++) {
		FillVector(output.data[column], Slice(rows.cells(column, state.next_row, count)));
	}
	state.next_row += count;
}

} // namespace

void MakeCall(TableFunction &function) {
	function.function = ProduceRows;
	function.init_global = [](ClientContext &context,
	                          TableFunctionInitInput &input) -> unique_ptr<GlobalTableFunctionState> {
		return make_uniq<CallState>(context, input.bind_data->Cast<CallData>().lake);
	};
	function.table_scan_progress = [](ClientContext &, const FunctionData *, const GlobalTableFunctionState *state) {
		return 100 * state->Cast<CallState>().engine.progress;
	};
}

optional_ptr<CallData> CallOf(LogicalOperator &op) {
	bool is_call =
	    op.type == LogicalOperatorType::LOGICAL_GET && op.Cast<LogicalGet>().function.function == ProduceRows;
	return is_call ? &op.Cast<LogicalGet>().bind_data->Cast<CallData>() : nullptr;
}

void KeepPositionalCallsInPlace(LogicalOperator &plan, bool is_positional) {
	if (auto call = CallOf(plan); call && is_positional) {
		call->is_slow = false;
	}
	for (auto &child : plan.children) {
		KeepPositionalCallsInPlace(*child, is_positional || plan.type == LogicalOperatorType::LOGICAL_POSITIONAL_JOIN);
	}
}

} // namespace ducklake
