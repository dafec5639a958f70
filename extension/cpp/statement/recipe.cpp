#include "statement/recipe.hpp"

#include "functions/call.hpp"
#include "write/modify.hpp"

namespace ducklake {

namespace {

using PlanSlot = unique_ptr<LogicalOperator>;

void EachSlot(PlanSlot &plan, const std::function<void(PlanSlot &)> &visit) {
	for (auto &child : plan->children) {
		EachSlot(child, visit);
	}
	visit(plan);
}

bool IsPipe(ClientContext &context, const string &path) {
	return StringUtil::StartsWith(path, "/dev/") ||
	       (!FileSystem::IsRemoteFile(path) && FileSystem::GetFileSystem(context).IsPipe(path));
}

bool NamesPipe(ClientContext &context, const Value &paths) {
	if (!paths.IsNull() && paths.type().id() == LogicalTypeId::LIST) {
		auto &each = ListValue::GetChildren(paths);
		return std::any_of(each.begin(), each.end(), [&](const Value &path) { return NamesPipe(context, path); });
	}
	return IsPipe(context, paths.ToString());
}

bool ReadsPipe(ClientContext &context, const LogicalGet &get) {
	if (!get.parameters.empty()) {
		return NamesPipe(context, get.parameters[0]);
	}
	// COPY FROM gives its reader no arguments.
	auto files = dynamic_cast<const MultiFileBindData *>(get.bind_data.get());
	return !files || IsPipe(context, files->file_list->GetFirstFile().path);
}

//! A call of a table function that makes rows out of nothing in the plan, and that is neither ours nor a table's scan.
optional_ptr<LogicalGet> ForeignSource(LogicalOperator &op) {
	if (op.type != LogicalOperatorType::LOGICAL_GET || !op.children.empty() || ScanOf(op) || CallOf(op)) {
		return nullptr;
	}
	auto &get = op.Cast<LogicalGet>();
	return get.GetTable() || is_generator(FunctionName(get)) ? nullptr : &get;
}

bool IsReadOnce(ClientContext &context, LogicalOperator &op) {
	auto get = ForeignSource(op);
	if (!get) {
		return false;
	}
	auto name = FunctionName(*get);
	return !can_be_read_again(name, false) || !can_be_read_again(name, ReadsPipe(context, *get));
}

idx_t CountLeaves(const LogicalOperator &plan) {
	idx_t leaves = plan.children.empty();
	for (auto &child : plan.children) {
		leaves += CountLeaves(*child);
	}
	return leaves;
}

//! Each source goes with the filter above it, which DuckDB can then still push into it.
void FindSources(PlanSlot &plan, vector<reference<PlanSlot>> &sources) {
	bool is_filter = plan->type == LogicalOperatorType::LOGICAL_FILTER;
	if (ForeignSource(is_filter ? *plan->children[0] : *plan)) {
		sources.push_back(plan);
		return;
	}
	for (auto &child : plan->children) {
		FindSources(child, sources);
	}
}

Expressions AllColumns(LogicalOperator &op) {
	Expressions columns;
	auto bindings = op.GetColumnBindings();
	for (idx_t place = 0; place < bindings.size(); place++) {
		columns.push_back(make_uniq<BoundColumnRefExpression>(op.types[place], bindings[place]));
	}
	return columns;
}

unique_ptr<MemoryStream> Serialized(ClientContext &context, const LogicalOperator &plan) {
	auto stream = make_uniq<MemoryStream>(Allocator::Get(context));
	try {
		BinarySerializer::Serialize(plan, *stream, NewestSerialization());
	} catch (std::exception &) {
		return nullptr;
	}
	return stream;
}

} // namespace

bool ReadsOnce(ClientContext &context, LogicalOperator &plan) {
	auto reads_once = [&](PlanSlot &child) {
		return ReadsOnce(context, *child);
	};
	return IsReadOnce(context, plan) || std::any_of(plan.children.begin(), plan.children.end(), reads_once);
}

void SavePlan(ClientContext &context, PlanSlot &plan, Recipe &recipe) {
	if (!recipe.reads_once && CountLeaves(*plan) == 1 && !context.GetCurrentQuery().empty()) {
		return;
	}
	plan->ResolveOperatorTypes();
	// Not every reader of files can be saved, so once the plan is the only way, all sources are kept.
	vector<reference<PlanSlot>> slots;
	if (recipe.reads_once) {
		FindSources(plan, slots);
	}
	vector<PlanSlot> sources;
	for (PlanSlot &slot : slots) {
		auto table_index = slot->GetColumnBindings()[0].table_index;
		auto no_rows = make_uniq<ColumnDataCollection>(Allocator::DefaultAllocator(), slot->types);
		auto stand_in = make_uniq<LogicalColumnDataGet>(table_index, slot->types, std::move(no_rows));
		sources.push_back(std::exchange(slot, std::move(stand_in)));
		recipe.sources.push_back({table_index, std::make_shared<CollectedRows>()});
	}
	recipe.plan = Serialized(context, *plan);
	for (idx_t i = 0; i < slots.size(); i++) {
		auto columns = AllColumns(*sources[i]);
		slots[i].get() = Collected(std::move(sources[i]), std::move(columns), recipe.sources[i].collected);
	}
	EachSlot(plan, [&](PlanSlot &op) {
		if (auto scan = ScanOf(*op)) {
			recipe.scans.push_back(scan->Copy());
		} else if (auto table = TargetOf(*op); table && IsLake(table->catalog)) {
			recipe.targets.push_back(table->Cast<LakeTable>());
		}
	});
}

PlanSlot LoadPlan(ClientContext &context, const Recipe &recipe) {
	for (LakeTable &target : recipe.targets) {
		auto &transaction = LakeTransaction::Get(context, target.catalog);
		transaction.session->find_again(transaction.engine, *target.relation);
	}
	for (auto &saved : recipe.scans) {
		auto copy = saved->Copy();
		auto &scan = copy->Cast<ScanData>();
		auto signature = Std(scan.Plan().signature());
		auto &transaction = LakeTransaction::Get(context, scan.lake);
		if (scan.table) {
			auto table = transaction.session->find_again(transaction.engine, *scan.table->Cast<LakeTable>().relation);
			copy = make_uniq<ScanData>(transaction, transaction.session->scan(transaction.engine, *table), scan.table);
		}
		(*transaction.serialized_scans)[signature] = std::move(copy);
	}
	recipe.plan->Rewind();
	bound_parameter_map_t parameters;
	auto plan = BinaryDeserializer::Deserialize<LogicalOperator>(*recipe.plan, context, parameters);
	EachSlot(plan, [&](PlanSlot &op) {
		if (op->type != LogicalOperatorType::LOGICAL_CHUNK_GET) {
			return;
		}
		auto &stand_in = op->Cast<LogicalColumnDataGet>();
		for (auto &[table_index, collected] : recipe.sources) {
			if (table_index != stand_in.table_index) {
				continue;
			}
			if (!collected->is_complete || collected->rows->Types() != stand_in.collection->Types()) {
				throw InvalidInputException("The first run has not kept the rows of a source");
			}
			op = make_uniq<LogicalColumnDataGet>(table_index, collected->rows->Types(), *collected->rows);
			return;
		}
	});
	plan->ResolveOperatorTypes();
	return plan;
}

} // namespace ducklake
