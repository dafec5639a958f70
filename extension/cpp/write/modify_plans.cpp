// Plans each statement that changes rows as a LakeModify.
#include "scan/filters.hpp"
#include "scan/scan.hpp"
#include "write/modify.hpp"

namespace ducklake {

static LakeModify &MakeModify(ClientContext &context, PhysicalPlanGenerator &planner, const string &name,
                              LogicalOperator &op, PhysicalOperator &child) {
	auto &modify = planner.Make<LakeModify>(op.types, op.estimated_cardinality).Cast<LakeModify>();
	modify.name = "DUCKLAKE_" + name;
	modify.keeps_order = PhysicalPlanGenerator::PreserveInsertionOrder(context, child);
	modify.uses_batches = PhysicalPlanGenerator::UseBatchIndex(context, child);
	modify.children.push_back(child);
	return modify;
}

template <class OP>
static LakeModify &MakeModify(ClientContext &context, PhysicalPlanGenerator &planner, const string &name, OP &op,
                              PhysicalOperator &child, optional_idx row_ids) {
	auto &modify = MakeModify(context, planner, name, op, child);
	modify.table = &op.table.template Cast<LakeTable>();
	modify.returns_rows = op.return_chunk;
	modify.row_ids = row_ids;
	return modify;
}

static void SetAction(LakeModify &modify, MergeActionType type, Expressions values) {
	modify.actions[MergeActionCondition::WHEN_MATCHED].push_back({type, nullptr, std::move(values)});
}

static Expressions InputColumns(const PhysicalOperator &child, idx_t first) {
	Expressions columns;
	for (auto column = first; column < child.types.size(); column++) {
		columns.push_back(make_uniq<BoundReferenceExpression>(child.types[column], column));
	}
	return columns;
}

static Expressions UpdatedColumns(const vector<PhysicalIndex> &columns, Expressions &values,
                                  const Expressions &defaults) {
	Expressions row(columns.size());
	for (idx_t i = 0; i < columns.size(); i++) {
		bool is_default = values[i]->GetExpressionType() == ExpressionType::VALUE_DEFAULT;
		row[columns[i].index] = is_default ? defaults[columns[i].index]->Copy() : std::move(values[i]);
	}
	return row;
}

static Expressions InsertedColumns(const physical_index_vector_t<idx_t> &places, Expressions values,
                                   const Expressions &defaults) {
	if (places.empty()) {
		return values;
	}
	Expressions row;
	for (idx_t column = 0; column < defaults.size(); column++) {
		auto place = places[PhysicalIndex(column)];
		row.push_back(place == DConstants::INVALID_INDEX ? defaults[column]->Copy() : std::move(values[place]));
	}
	return row;
}

PhysicalOperator &LakeCatalog::PlanCreateTableAs(ClientContext &context, PhysicalPlanGenerator &planner,
                                                 LogicalCreateTable &op, PhysicalOperator &plan) {
	auto &modify = MakeModify(context, planner, "CREATE_TABLE_AS", op, plan);
	auto values = InputColumns(plan, 0);
	auto &transaction = op.schema.Cast<LakeSchema>().transaction;
	for (idx_t index = 0; index < values.size(); index++) {
		auto &column = op.info->Base().columns.GetColumnMutable(LogicalIndex(index));
		column.SetType(
		    DeclaredTypeOf(transaction.session->column_for_result(transaction.engine, ToField("", column.Type()))));
		values[index] = BoundCastExpression::AddCastToType(context, std::move(values[index]), column.Type());
	}
	SetAction(modify, MergeActionType::MERGE_INSERT, std::move(values));
	modify.schema = &op.schema.Cast<LakeSchema>();
	modify.create = std::move(op.info);
	return modify;
}

PhysicalOperator &LakeCatalog::PlanInsert(ClientContext &context, PhysicalPlanGenerator &planner, LogicalInsert &op,
                                          optional_ptr<PhysicalOperator> plan) {
	auto &modify = MakeModify(context, planner, "INSERT", op, *plan, optional_idx());
	SetAction(modify, MergeActionType::MERGE_INSERT,
	          InsertedColumns(op.column_index_map, InputColumns(*plan, 0), op.bound_defaults));
	return modify;
}

PhysicalOperator &LakeCatalog::PlanUpdate(ClientContext &context, PhysicalPlanGenerator &planner, LogicalUpdate &op,
                                          PhysicalOperator &plan) {
	if (!op.update_is_del_and_insert) {
		auto &modify = MakeModify(context, planner, "FILL_COLUMN", op, plan, optional_idx());
		auto column = op.columns[0];
		auto value = ExpressionExecutor::EvaluateScalar(context, *op.bound_defaults[column.index]);
		ducklake::Alter fill {};
		fill.kind = AlterKind::Fill;
		fill.path.push_back(Std(op.table.GetColumns().GetColumn(column).Name()));
		fill.text = ToText(value);
		modify.fill = std::move(fill);
		SetAction(modify, MergeActionType::MERGE_DO_NOTHING, {});
		return modify;
	}
	auto &modify = MakeModify(context, planner, "UPDATE", op, plan, plan.types.size() - ROW_ID_COLUMNS);
	SetAction(modify, MergeActionType::MERGE_UPDATE, UpdatedColumns(op.columns, op.expressions, op.bound_defaults));
	return modify;
}

//! If a DELETE only filters its table, takes the files that the filter covers out of its scan.
static void TakeCoveredFiles(ClientContext &context, LogicalOperator &input, Marks &marks, idx_t &rows) {
	auto op = &input;
	while (op->type == LogicalOperatorType::LOGICAL_PROJECTION) {
		op = op->children[0].get();
	}
	auto conditions = op->type == LogicalOperatorType::LOGICAL_FILTER ? &op->expressions : nullptr;
	op = conditions ? op->children[0].get() : op;
	if (op->type != LogicalOperatorType::LOGICAL_GET || FunctionName(op->Cast<LogicalGet>()) != SCAN_FUNCTION ||
	    op->Cast<LogicalGet>().extra_info.sample_options) {
		return;
	}
	auto &get = op->Cast<LogicalGet>();
	auto &data = get.bind_data->Cast<ScanData>();
	auto filter = AllOf();
	for (auto &[column, test] : FiltersOf(get)) {
		filter.operands.push_back(ToFilter(*test, column, DeclaredTypeOf(data.FieldAt(column))));
	}
	for (idx_t i = 0; conditions && i < conditions->size(); i++) {
		filter.operands.push_back(ToFilter(*(*conditions)[i], [&](const Expression &term) -> optional_idx {
			if (term.GetExpressionClass() != ExpressionClass::BOUND_REF) {
				return {};
			}
			auto output = IndexOf(term.Cast<BoundReferenceExpression>());
			auto &column = get.GetColumnIds()[get.projection_ids.empty() ? output : idx_t(get.projection_ids[output])];
			return column.IsVirtualColumn() ? optional_idx() : column.GetPrimaryIndex();
		}));
	}
	data.Replace(data.Plan().without_covered(Engine(context), filter, marks, rows));
}

PhysicalOperator &LakeCatalog::PlanDelete(ClientContext &context, PhysicalPlanGenerator &planner, LogicalDelete &op) {
	auto marks = new_marks();
	idx_t covered_rows = 0;
	if (!op.return_chunk) {
		TakeCoveredFiles(context, *op.children[0], *marks, covered_rows);
	}
	auto &modify = PlanDelete(context, planner, op, planner.CreatePlan(*op.children[0])).Cast<LakeModify>();
	modify.marks = std::move(marks);
	modify.covered_rows = covered_rows;
	return modify;
}

PhysicalOperator &LakeCatalog::PlanDelete(ClientContext &context, PhysicalPlanGenerator &planner, LogicalDelete &op,
                                          PhysicalOperator &plan) {
	auto types = TypesOf(op.expressions);
	auto &projection =
	    planner.Make<PhysicalProjection>(std::move(types), std::move(op.expressions), plan.estimated_cardinality);
	projection.children.push_back(plan);
	auto &modify = MakeModify(context, planner, "DELETE", op, projection, 0);
	modify.keeps_order = false;
	SetAction(modify, MergeActionType::MERGE_DELETE, InputColumns(projection, ROW_ID_COLUMNS));
	return modify;
}

PhysicalOperator &LakeCatalog::PlanMergeInto(ClientContext &context, PhysicalPlanGenerator &planner,
                                             LogicalMergeInto &op, PhysicalOperator &plan) {
	auto &modify = MakeModify(context, planner, "MERGE", op, plan, op.row_id_start);
	modify.is_merge = true;
	modify.source_marker = op.source_marker;
	for (auto &[match, actions] : op.actions) {
		for (auto &action : actions) {
			auto type = action->action_type;
			auto values =
			    type == MergeActionType::MERGE_UPDATE
			        ? UpdatedColumns(action->columns, action->expressions, op.bound_defaults)
			    : type == MergeActionType::MERGE_INSERT
			        ? InsertedColumns(action->column_index_map, std::move(action->expressions), op.bound_defaults)
			    : type == MergeActionType::MERGE_DELETE ? InputColumns(plan, op.row_id_start + ROW_ID_COLUMNS)
			                                            : std::move(action->expressions);
			modify.actions[match].push_back({type, std::move(action->condition), std::move(values)});
		}
	}
	return modify;
}

} // namespace ducklake
