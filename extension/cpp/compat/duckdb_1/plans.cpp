// Bound expressions, filters, table functions and statistics, in DuckDB 1.5.
#include "scan/scan.hpp"

namespace ducklake {

const LogicalType &TypeOf(const Expression &expression) {
	return expression.return_type;
}

const Value &ValueOf(const BoundConstantExpression &constant) {
	return constant.value;
}

idx_t IndexOf(const BoundReferenceExpression &reference) {
	return reference.index;
}

ColumnBinding BindingOf(const BoundColumnRefExpression &column) {
	return column.binding;
}

bool IsCorrelated(const BoundColumnRefExpression &column) {
	return column.depth > 0;
}

string NameOf(const BoundFunctionExpression &call) {
	return call.function.name;
}

optional_ptr<FunctionData> BindDataOf(const BoundFunctionExpression &call) {
	return call.bind_info.get();
}

pair<ExpressionType, ExpressionType> ComparisonsOf(const Expression &between) {
	auto &range = between.Cast<BoundBetweenExpression>();
	return {range.LowerComparisonType(), range.UpperComparisonType()};
}

pair<ExpressionType, vector<const Expression *>> PartsOf(const JoinCondition &condition) {
	return {condition.comparison, {condition.left.get(), condition.right.get()}};
}

unique_ptr<Expression> IsNotNull(unique_ptr<Expression> operand) {
	auto test = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NOT_NULL, LogicalType::BOOLEAN);
	test->children.push_back(std::move(operand));
	return std::move(test);
}

SerializationOptions NewestSerialization() {
	SerializationOptions options;
	options.serialization_compatibility = SerializationCompatibility::Latest();
	return options;
}

ColumnFilters FiltersOf(const TableFilterSet &filters) {
	ColumnFilters list;
	for (auto &[place, filter] : filters.filters) {
		list.emplace_back(place, filter.get());
	}
	return list;
}

ColumnFilters FiltersOf(const LogicalGet &get) {
	return FiltersOf(get.table_filters);
}

unique_ptr<Expression> ToTest(const TableFilter &filter, const Expression &column) {
	return filter.ToExpression(column);
}

void HideZonedCast(unique_ptr<Expression> &) {
}

bool IsOptional(const TableFilter &filter) {
	return filter.filter_type == TableFilterType::OPTIONAL_FILTER;
}

ExpressionType TopNComparison(const TableFilter &filter) {
	if (IsOptional(filter) && filter.Cast<OptionalFilter>().child_filter) {
		return TopNComparison(*filter.Cast<OptionalFilter>().child_filter);
	}
	if (filter.filter_type == TableFilterType::CONJUNCTION_AND) {
		for (auto &child : filter.Cast<ConjunctionAndFilter>().child_filters) {
			if (auto found = TopNComparison(*child); found != ExpressionType::INVALID) {
				return found;
			}
		}
	}
	auto bound =
	    filter.filter_type == TableFilterType::DYNAMIC_FILTER ? filter.Cast<DynamicFilter>().filter_data : nullptr;
	return bound && bound->filter ? bound->filter->comparison_type : ExpressionType::INVALID;
}

void AddFilter(TableFilterSet &filters, idx_t place, const TableFilter &filter) {
	filters.PushFilter(ColumnIndex(place), filter.Copy());
}

void AddFilter(TableFilterSet &filters, idx_t place, ExpressionType comparison, Value constant) {
	AddFilter(filters, place, ConstantFilter(comparison, std::move(constant)));
}

void RunToEnd(Binder &binder) {
	binder.GetStatementProperties().output_type = QueryResultOutputType::FORCE_MATERIALIZED;
}

string FunctionName(const LogicalGet &get) {
	return get.function.name;
}

SqlName ExportedDatabase(const LogicalExport &plan) {
	return plan.copy_info->catalog;
}

unique_ptr<AlterInfo> TakeAlteration(LogicalOperator &plan) {
	return unique_ptr_cast<ParseInfo, AlterInfo>(std::move(plan.Cast<LogicalSimple>().info));
}

void SetParameters(TableFunction &function, FunctionDescription &description, const vector<LogicalType> &positional,
                   const vector<pair<string, LogicalType>> &named) {
	// DuckDB finds an overload's description by its positional types alone.
	function.arguments = description.parameter_types = positional;
	function.named_parameters.insert(named.begin(), named.end());
	// A listing pairs the names with the types in the map's order.
	for (auto &parameter : function.named_parameters) {
		description.parameter_names.push_back(parameter.first);
	}
}

void SetDescription(ScalarFunctionCatalogEntry &entry, const FunctionDescription &description) {
	entry.descriptions = {description};
}

void EachOverload(ScalarFunctionCatalogEntry &entry, const std::function<void(ScalarFunction &)> &change) {
	std::for_each(entry.functions.functions.begin(), entry.functions.functions.end(), change);
}

//! Only a draw sets it. That of a temporary sequence leaves the transaction alone.
void SetLastValue(ClientContext &context, SequenceCatalogEntry &sequence, int64_t value) {
	// DuckDB draws no value whose successor would overflow.
	int64_t successor;
	if (!TryAddOperator::Operation(value, sequence.GetData().increment, successor)) {
		return;
	}
	sequence.ReplayValue(1, value);
	sequence.temporary = true;
	sequence.NextValue(DuckTransaction::Get(context, Catalog::GetSystemCatalog(context)));
	sequence.temporary = false;
}

void AddScanReports(TableFunction &function) {
	function.get_bind_info = [](const optional_ptr<FunctionData> bound) {
		auto table = bound->Cast<ScanData>().table;
		return table ? BindInfo(*table) : BindInfo(ScanType::EXTERNAL);
	};
	function.dynamic_to_string = [](TableFunctionDynamicToStringInput &input) {
		return ScanReport(*input.global_state);
	};
}

void AddGeometryType(BaseStatistics &statistics, int32_t wkb_type) {
	GeometryStats::GetTypes(statistics).AddWKBType(wkb_type);
}

void SetStringBounds(BaseStatistics &statistics, string_t least, string_t greatest, bool) {
	StringStats::SetMin(statistics, least);
	StringStats::SetMax(statistics, greatest);
}

} // namespace ducklake
