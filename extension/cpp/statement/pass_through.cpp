#include "statement/pass_through.hpp"

namespace ducklake {

vector<LogicalType> TypesOf(const Expressions &expressions) {
	vector<LogicalType> types;
	for (auto &expression : expressions) {
		types.push_back(TypeOf(*expression));
	}
	return types;
}

LogicalPassThrough::LogicalPassThrough(unique_ptr<LogicalOperator> input, Expressions expressions, Planner planner)
    : LogicalExtensionOperator(std::move(expressions)), planner(std::move(planner)) {
	if (input->has_estimated_cardinality) {
		SetEstimatedCardinality(input->estimated_cardinality);
	}
	types = input->types;
	children.push_back(std::move(input));
}

vector<ColumnBinding> LogicalPassThrough::GetColumnBindings() {
	return children[0]->GetColumnBindings();
}

void LogicalPassThrough::ResolveTypes() {
	types = children[0]->types;
}

PhysicalOperator &LogicalPassThrough::CreatePlan(ClientContext &, PhysicalPlanGenerator &generator) {
	auto &input = generator.CreatePlan(*children[0]);
	auto &physical = planner(generator, *this);
	physical.children.push_back(input);
	return physical;
}

unique_ptr<LogicalOperator> PassThrough(unique_ptr<LogicalOperator> input, Expressions expressions,
                                        LogicalPassThrough::Planner planner) {
	return make_uniq<LogicalPassThrough>(std::move(input), std::move(expressions), std::move(planner));
}

namespace {

struct Reading : GlobalSourceState {
	explicit Reading(const ColumnDataCollection &rows) : chunks(rows.ChunkCount()) {
		rows.InitializeScan(scan);
	}
	idx_t MaxThreads() override {
		return MaxValue<idx_t>(chunks / 8, 1);
	}

	ColumnDataParallelScanState scan;
	idx_t chunks;
};

struct ReadingThread : LocalSourceState {
	ColumnDataLocalScanState scan;
};

class Collector : public PhysicalOperator {
public:
	Collector(PhysicalPlan &plan, LogicalOperator &logical, std::shared_ptr<CollectedRows> collected)
	    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, logical.types, logical.estimated_cardinality),
	      collected(std::move(collected)) {
	}

	string GetName() const override {
		return "DUCKLAKE_COLLECT";
	}
	bool IsSink() const override {
		return true;
	}
	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		*collected = {make_uniq<ColumnDataCollection>(context, types), false};
		return make_uniq<GlobalSinkState>();
	}
	SinkResultType Sink(ExecutionContext &, DataChunk &chunk, OperatorSinkInput &) const override {
		collected->rows->Append(chunk);
		return SinkResultType::NEED_MORE_INPUT;
	}
	SinkFinalizeType Finalize(Pipeline &, Event &, ClientContext &, OperatorSinkFinalizeInput &) const override {
		collected->is_complete = true;
		return SinkFinalizeType::READY;
	}

	bool IsSource() const override {
		return true;
	}
	bool ParallelSource() const override {
		return true;
	}
	unique_ptr<GlobalSourceState> GetGlobalSourceState(ClientContext &) const override {
		return make_uniq<Reading>(*collected->rows);
	}
	unique_ptr<LocalSourceState> GetLocalSourceState(ExecutionContext &, GlobalSourceState &) const override {
		return make_uniq<ReadingThread>();
	}
	SourceResultType GetDataInternal(ExecutionContext &, DataChunk &chunk, OperatorSourceInput &input) const override {
		auto &reading = input.global_state.Cast<Reading>();
		collected->rows->Scan(reading.scan, input.local_state.Cast<ReadingThread>().scan, chunk);
		return chunk.size() > 0 ? SourceResultType::HAVE_MORE_OUTPUT : SourceResultType::FINISHED;
	}

private:
	std::shared_ptr<CollectedRows> collected;
};

} // namespace

unique_ptr<LogicalOperator> Collected(unique_ptr<LogicalOperator> input, Expressions expressions,
                                      std::shared_ptr<CollectedRows> into) {
	return PassThrough(std::move(input), std::move(expressions), [into](auto &planner, auto &logical) -> auto & {
		return planner.template Make<Collector>(logical, into);
	});
}

} // namespace ducklake
