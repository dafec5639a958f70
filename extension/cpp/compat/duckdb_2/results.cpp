// The collector of a statement's result, in DuckDB 2.
#include "compat/compat.hpp"

namespace ducklake {

namespace {

class StepCollector : public PhysicalResultSink {
public:
	StepCollector(PreparedStatementData &statement, ResultStep step)
	    : PhysicalResultSink(*statement.physical_plan, statement, ResultOrdering::SOURCE_ORDERED),
	      step(std::move(step)) {
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		client = context;
		return PhysicalResultSink::GetGlobalSinkState(context);
	}

	unique_ptr<QueryResult> GetResult(GlobalSinkState &state) const override {
		auto rows = TakeStep();
		if (!rows) {
			return PhysicalResultSink::GetResult(state);
		}
		// The client has chosen the form of its result.
		auto buffer = Executor::Get(*client).GetResultBuffer();
		auto new_collection = [&] {
			return buffer->Format().CreateCollection(*client, buffer->FormatState(), buffer->FormatContext());
		};
		auto part = new_collection(), whole = new_collection();
		for (auto &chunk : rows->Chunks()) {
			part->Append(chunk, 0);
		}
		whole->Combine(*part);
		whole->Finalize();
		return make_uniq<QueryResult>(statement_type, properties, types, names, std::move(whole),
		                              buffer->SharedFormat(), buffer->SharedFormatState(),
		                              client->GetClientProperties());
	}

private:
	//! An error leaves the query open, and the client may ask again.
	unique_ptr<ColumnDataCollection> TakeStep() const {
		if (!failure) {
			try {
				return step();
			} catch (std::exception &) {
				failure = std::current_exception();
			}
		}
		std::rethrow_exception(failure);
	}

	ResultStep step;
	mutable optional_ptr<ClientContext> client;
	mutable std::exception_ptr failure;
};

} // namespace

unique_ptr<PhysicalOperator> CollectorWith(PreparedStatementData &statement, ResultStep step) {
	return make_uniq<StepCollector>(statement, std::move(step));
}

} // namespace ducklake
