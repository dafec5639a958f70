#include "statement/action.hpp"

#include "catalog/catalog.hpp"
#include "scan/scan.hpp"

namespace ducklake {

namespace {

constexpr char EXTENSION_NAME[] = "ducklake_action";

class PhysicalAction : public PhysicalOperator {
public:
	PhysicalAction(PhysicalPlan &plan, vector<LogicalType> types, Work work)
	    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, std::move(types), 0), work(std::move(work)) {
	}

	string GetName() const override {
		return "DUCKLAKE_ACTION";
	}
	bool IsSink() const override {
		return !children.empty();
	}
	SinkResultType Sink(ExecutionContext &, DataChunk &, OperatorSinkInput &) const override {
		return SinkResultType::NEED_MORE_INPUT;
	}
	bool IsSource() const override {
		return true;
	}
	SourceResultType GetDataInternal(ExecutionContext &context, DataChunk &, OperatorSourceInput &) const override {
		work(context.client);
		return SourceResultType::FINISHED;
	}

	vector<const_reference<PhysicalOperator>> GetSources() const override {
		return {*this};
	}
	//! All pipelines of an input wait for the input before it.
	void BuildPipelines(Pipeline &current, MetaPipeline &meta) override {
		op_state.reset();
		sink_state.reset();
		meta.GetState().SetPipelineSource(current, *this);
		shared_ptr<Pipeline> previous;
		for (auto &child : children) {
			auto &input = meta.CreateChildMetaPipeline(current, *this);
			input.Build(child);
			vector<shared_ptr<Pipeline>> pipelines;
			input.GetPipelines(pipelines, true);
			for (idx_t i = 0; previous && i < pipelines.size(); i++) {
				pipelines[i]->AddDependency(previous);
			}
			previous = input.GetBasePipeline();
		}
	}

private:
	Work work;
};

struct LogicalAction : LogicalExtensionOperator {
	LogicalAction(LogicalType type, Work work) : result_type(std::move(type)), work(std::move(work)) {
	}

	string GetExtensionName() const override {
		return EXTENSION_NAME;
	}
	bool SupportSerialization() const override {
		return false;
	}
	void ResolveTypes() override {
		types = {result_type};
	}
	PhysicalOperator &CreatePlan(ClientContext &, PhysicalPlanGenerator &generator) override {
		auto &action = generator.Make<PhysicalAction>(types, work);
		for (auto &child : children) {
			action.children.push_back(generator.CreatePlan(*child));
		}
		return action;
	}

	LogicalType result_type;
	Work work;
};

unique_ptr<LogicalOperator> WithIndexesLast(unique_ptr<LogicalOperator> plan) {
	auto &copy = *plan->Cast<LogicalCopyDatabase>().info;
	auto indexes = std::make_shared<vector<unique_ptr<CreateInfo>>>();
	for (auto &entry : std::exchange(copy.entries, {})) {
		(entry->type == CatalogType::INDEX_ENTRY ? *indexes : copy.entries).push_back(std::move(entry));
	}
	auto create = [indexes, lake = copy.target_database](ClientContext &context) {
		for (auto &entry : *indexes) {
			auto &index = entry->Cast<CreateIndexInfo>();
			auto &table = FindEntry(context, CatalogType::TABLE_ENTRY, {lake, ParentOf(index), index.table},
			                        OnEntryNotFound::THROW_EXCEPTION)
			                  ->Cast<TableCatalogEntry>();
			table.schema.CreateIndex(table.schema.GetCatalogTransaction(context), index, table);
		}
	};
	return indexes->empty() ? std::move(plan) : Action(LogicalType::BOOLEAN, create, std::move(plan));
}

bool ReadsLake(LogicalOperator &op) {
	return ScanOf(op) ||
	       std::any_of(op.children.begin(), op.children.end(), [](auto &child) { return ReadsLake(*child); });
}

//! COPY FROM DATABASE fills all tables at once, and DuckDB's own look for a row's parent as soon as it comes.
bool CopiesChildOutOfLake(unique_ptr<LogicalOperator> &op) {
	if (op->type != LogicalOperatorType::LOGICAL_INSERT) {
		return false;
	}
	auto &table = op->Cast<LogicalInsert>().table;
	auto &constraints = table.GetConstraints();
	auto is_foreign = [](auto &constraint) {
		return constraint->type == ConstraintType::FOREIGN_KEY;
	};
	return !IsLake(table.catalog) && std::any_of(constraints.begin(), constraints.end(), is_foreign) && ReadsLake(*op);
}

} // namespace

unique_ptr<LogicalOperator> Action(LogicalType type, Work work, unique_ptr<LogicalOperator> first) {
	auto action = make_uniq<LogicalAction>(std::move(type), std::move(work));
	if (first) {
		action->AddChild(std::move(first));
	}
	return std::move(action);
}

bool IsAction(LogicalOperator &plan) {
	return plan.type == LogicalOperatorType::LOGICAL_EXTENSION_OPERATOR &&
	       plan.Cast<LogicalExtensionOperator>().GetExtensionName() == EXTENSION_NAME;
}

void KeepFromStorage(ClientContext &context, unique_ptr<LogicalOperator> &plan) {
	if (plan->type == LogicalOperatorType::LOGICAL_VACUUM) {
		// Every commit keeps the statistics up.
		auto &vacuum = plan->Cast<LogicalVacuum>();
		if (vacuum.HasTable() && IsLake(vacuum.GetTable().catalog)) {
			plan = Action(LogicalType::BOOLEAN, [](ClientContext &) {});
		}
	} else if (plan->type == LogicalOperatorType::LOGICAL_COPY_DATABASE &&
	           IsLake(Catalog::GetCatalog(context, plan->Cast<LogicalCopyDatabase>().info->target_database))) {
		plan = WithIndexesLast(std::move(plan));
	} else if (plan->type == LogicalOperatorType::LOGICAL_UNION &&
	           std::any_of(plan->children.begin(), plan->children.end(), CopiesChildOutOfLake)) {
		auto inserts = std::move(plan->children);
		plan = Action(LogicalType::BIGINT, [](ClientContext &) {});
		plan->children = std::move(inserts);
	}
}

} // namespace ducklake
