// MIN and MAX of text without a scan, in DuckDB 1.5, whose statistics keep only eight bytes of a bound.
#include "scan/scan.hpp"

namespace ducklake {

//! The scan of a lake, if the operator passes on all of its rows.
static optional_ptr<ScanData> WholeScanIn(LogicalOperator &input) {
	if (input.type == LogicalOperatorType::LOGICAL_PROJECTION) {
		return WholeScanIn(*input.children[0]);
	}
	auto scan = ScanOf(input);
	if (!scan) {
		return nullptr;
	}
	auto &get = input.Cast<LogicalGet>();
	bool is_whole = get.table_filters.filters.empty() && !get.dynamic_filters && !get.extra_info.sample_options;
	// A watched scan has to run, since that is when it tells what it looks for.
	return is_whole && !scan->is_watched ? scan : nullptr;
}

//! The table's column that an expression over the output of projections and a scan stands for.
static optional_idx ColumnBehind(const Expression &expression, const LogicalOperator &input) {
	if (expression.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
		return {};
	}
	auto index = expression.Cast<BoundColumnRefExpression>().binding.column_index;
	if (input.type == LogicalOperatorType::LOGICAL_PROJECTION) {
		return ColumnBehind(*input.expressions[index], *input.children[0]);
	}
	auto &column = input.Cast<LogicalGet>().GetColumnIds()[index];
	return column.IsVirtualColumn() || column.HasChildren() ? optional_idx() : column.GetPrimaryIndex();
}

static bool IsPlainCall(const unique_ptr<Expression> &expression) {
	if (expression->GetExpressionClass() != ExpressionClass::BOUND_AGGREGATE) {
		return false;
	}
	auto &call = expression->Cast<BoundAggregateExpression>();
	auto &type = call.return_type;
	bool is_extreme = (call.function.name == "min" || call.function.name == "max") && call.children.size() == 1 &&
	                  call.children[0]->return_type == type &&
	                  (type == LogicalType::VARCHAR || type.IsNumeric() || type.IsTemporal());
	return !call.filter && (is_extreme || call.function.name == "count_star");
}

//! The value of each of the aggregate's calls, or none at all.
static vector<Value> AnswersTo(ClientContext &context, const LogicalAggregate &aggregate) {
	auto &calls = aggregate.expressions;
	auto &input = *aggregate.children[0];
	auto gives_text = [](const unique_ptr<Expression> &call) {
		return call->return_type == LogicalType::VARCHAR;
	};
	bool gives_one_row =
	    aggregate.groups.empty() && aggregate.grouping_sets.size() <= 1 && aggregate.grouping_functions.empty();
	auto scan = WholeScanIn(input);
	if (!scan || !gives_one_row || std::none_of(calls.begin(), calls.end(), gives_text) ||
	    !std::all_of(calls.begin(), calls.end(), IsPlainCall)) {
		return {};
	}
	auto count = scan->Plan().count(Engine(context));
	if (count < 0) {
		return {};
	}
	vector<Value> answers;
	for (auto &expression : calls) {
		auto &call = expression->Cast<BoundAggregateExpression>();
		if (call.children.empty()) {
			answers.push_back(Value::BIGINT(count));
			continue;
		}
		auto column = ColumnBehind(*call.children[0], input);
		auto extremes = column.IsValid() ? ExtremesOf(context, *scan, column.GetIndex()) : std::nullopt;
		if (!extremes) {
			return {};
		}
		answers.push_back(call.function.name == "min" ? extremes->first : extremes->second);
	}
	return answers;
}

static void AnswerAggregates(ClientContext &context, unique_ptr<LogicalOperator> &plan) {
	for (auto &child : plan->children) {
		AnswerAggregates(context, child);
	}
	if (plan->type != LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
		return;
	}
	auto &aggregate = plan->Cast<LogicalAggregate>();
	vector<LogicalType> types;
	vector<vector<unique_ptr<Expression>>> rows(1);
	for (auto &answer : AnswersTo(context, aggregate)) {
		types.push_back(answer.type());
		rows[0].push_back(make_uniq<BoundConstantExpression>(answer));
	}
	if (types.empty()) {
		return;
	}
	auto constants = make_uniq<LogicalExpressionGet>(aggregate.aggregate_index, std::move(types), std::move(rows));
	constants->children.push_back(make_uniq<LogicalDummyScan>(aggregate.group_index));
	plan = std::move(constants);
}

void RegisterTextExtremes(DBConfig &config) {
	OptimizerExtension extension;
	extension.optimize_function = [](OptimizerExtensionInput &input, unique_ptr<LogicalOperator> &plan) {
		if (!Optimizer::OptimizerDisabled(input.context, OptimizerType::STATISTICS_PROPAGATION)) {
			AnswerAggregates(input.context, plan);
		}
	};
	OptimizerExtension::Register(config, std::move(extension));
}

} // namespace ducklake
