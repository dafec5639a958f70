// The collector of a statement's result, in DuckDB 1.5.
#include "compat/compat.hpp"

namespace ducklake {

namespace {

class StepCollector : public PhysicalMaterializedCollector {
public:
	StepCollector(PreparedStatementData &statement, ResultStep step)
	    : PhysicalMaterializedCollector(*statement.physical_plan, statement, false), step(std::move(step)) {
	}

	unique_ptr<QueryResult> GetResult(GlobalSinkState &state) const override {
		try {
			auto result = PhysicalMaterializedCollector::GetResult(state);
			if (auto rows = step()) {
				return make_uniq<MaterializedQueryResult>(statement_type, properties, names, std::move(rows),
				                                          result->client_properties);
			}
			return result;
		} catch (std::exception &error) {
			return make_uniq<MaterializedQueryResult>(ErrorData(error));
		}
	}

private:
	ResultStep step;
};

} // namespace

unique_ptr<PhysicalOperator> CollectorWith(PreparedStatementData &statement, ResultStep step) {
	return make_uniq<StepCollector>(statement, std::move(step));
}

} // namespace ducklake
