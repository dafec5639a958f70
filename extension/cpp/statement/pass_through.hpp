// Operators that hand on the rows of their input unchanged.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

using Expressions = vector<unique_ptr<Expression>>;

vector<LogicalType> TypesOf(const Expressions &expressions);

class LogicalPassThrough : public LogicalExtensionOperator {
public:
	//! Makes the physical operator, which then gets its input.
	using Planner = std::function<PhysicalOperator &(PhysicalPlanGenerator &, LogicalOperator &)>;

	LogicalPassThrough(unique_ptr<LogicalOperator> input, Expressions expressions, Planner planner);

	vector<ColumnBinding> GetColumnBindings() override;
	PhysicalOperator &CreatePlan(ClientContext &context, PhysicalPlanGenerator &generator) override;
	string GetExtensionName() const override {
		return "ducklake";
	}
	bool SupportSerialization() const override {
		return false;
	}

protected:
	void ResolveTypes() override;

private:
	Planner planner;
};

unique_ptr<LogicalOperator> PassThrough(unique_ptr<LogicalOperator> input, Expressions expressions,
                                        LogicalPassThrough::Planner planner);

//! All rows of an operator's input. They can spill.
struct CollectedRows {
	unique_ptr<ColumnDataCollection> rows;
	bool is_complete = false;
};

//! Reads its input to the end, in order, before it hands on the first row.
//! The optimizer keeps the columns that the expressions name.
unique_ptr<LogicalOperator> Collected(unique_ptr<LogicalOperator> input, Expressions expressions,
                                      std::shared_ptr<CollectedRows> into);

} // namespace ducklake
