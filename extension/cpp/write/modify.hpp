// The one operator behind INSERT, CREATE TABLE AS, UPDATE, DELETE and MERGE.
#pragma once

#include "catalog/entries.hpp"
#include "statement/pass_through.hpp"

namespace ducklake {

//! The part, the position and the row id.
constexpr idx_t ROW_ID_COLUMNS = 3;

class LakeModify : public PhysicalOperator {
public:
	struct Action {
		MergeActionType type;
		unique_ptr<Expression> condition;
		//! Each of the table's columns that is not generated, for a row that is written or returned. For an error, its
		//! message.
		vector<unique_ptr<Expression>> values;
	};

	LakeModify(PhysicalPlan &plan, vector<LogicalType> types, idx_t estimated_cardinality)
	    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, std::move(types), estimated_cardinality) {
	}

	string GetName() const override {
		return name;
	}

	bool IsSink() const override {
		return true;
	}
	bool ParallelSink() const override {
		return !returns_rows && (!keeps_order || uses_batches);
	}
	bool SinkOrderDependent() const override {
		return keeps_order;
	}
	OperatorPartitionInfo RequiredPartitionInfo() const override {
		return ParallelSink() && keeps_order ? OperatorPartitionInfo::BatchIndex()
		                                     : OperatorPartitionInfo::NoPartitionInfo();
	}
	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override;
	unique_ptr<LocalSinkState> GetLocalSinkState(ExecutionContext &context) const override;
	SinkResultType Sink(ExecutionContext &context, DataChunk &chunk, OperatorSinkInput &input) const override;
	SinkNextBatchType NextBatch(ExecutionContext &context, OperatorSinkNextBatchInput &input) const override;
	SinkCombineResultType Combine(ExecutionContext &context, OperatorSinkCombineInput &input) const override;
	SinkFinalizeType Finalize(Pipeline &, Event &, ClientContext &context,
	                          OperatorSinkFinalizeInput &input) const override;

	bool IsSource() const override {
		return true;
	}
	SourceResultType GetDataInternal(ExecutionContext &context, DataChunk &chunk,
	                                 OperatorSourceInput &input) const override;

	string name;
	//! Either the table, or what to create it from.
	optional_ptr<LakeTable> table;
	optional_ptr<LakeSchema> schema;
	unique_ptr<BoundCreateTableInfo> create;

	//! A statement other than MERGE has one action, and all its rows count as matched.
	map<MergeActionCondition, vector<Action>> actions;
	bool is_merge = false;
	//! Where the input has the part, position and row id of the target's row. An insert has none.
	optional_idx row_ids;
	optional_idx source_marker;
	bool returns_rows = false, keeps_order = false, uses_batches = false;

	//! Begins with the files that a DELETE covers wholly, which are not scanned.
	rust::Box<Marks> marks = new_marks();
	idx_t covered_rows = 0;
	//! Takes the place of an UPDATE that would only fill a new column with a constant.
	std::optional<Alter> fill;
};

//! Null unless the operator changes the rows of a table.
optional_ptr<TableCatalogEntry> TargetOf(LogicalOperator &op);
//! Gives DELETE ... RETURNING the columns that DuckDB would fetch from its own storage.
void AddReturnedColumns(LogicalOperator &plan);
//! Tells each transaction how many operators will change its rows. Refuses a change in a WITH clause and another to the
//! same table, which would each start from the old rows, and could both keep one.
void CountWriters(LogicalOperator &plan);

} // namespace ducklake
