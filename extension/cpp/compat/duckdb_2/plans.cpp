// Bound expressions, filters, table functions and statistics, in DuckDB 2.
#include "scan/scan.hpp"

namespace ducklake {

const LogicalType &TypeOf(const Expression &expression) {
	return expression.GetReturnType();
}

const Value &ValueOf(const BoundConstantExpression &constant) {
	return constant.GetValue();
}

idx_t IndexOf(const BoundReferenceExpression &reference) {
	return reference.Index();
}

ColumnBinding BindingOf(const BoundColumnRefExpression &column) {
	return column.Binding();
}

bool IsCorrelated(const BoundColumnRefExpression &column) {
	return column.Depth() > 0;
}

string NameOf(const BoundFunctionExpression &call) {
	return Std(call.Function().GetName());
}

optional_ptr<FunctionData> BindDataOf(const BoundFunctionExpression &call) {
	return call.BindInfo().get();
}

pair<ExpressionType, ExpressionType> ComparisonsOf(const Expression &between) {
	auto &call = between.Cast<BoundFunctionExpression>();
	return {BoundBetweenExpression::LowerComparisonType(call), BoundBetweenExpression::UpperComparisonType(call)};
}

pair<ExpressionType, vector<const Expression *>> PartsOf(const JoinCondition &condition) {
	if (!condition.IsComparison()) {
		return {ExpressionType::INVALID, {}};
	}
	return {condition.GetComparisonType(), {&condition.GetLHS(), &condition.GetRHS()}};
}

unique_ptr<Expression> IsNotNull(unique_ptr<Expression> operand) {
	auto test = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NOT_NULL, LogicalType::BOOLEAN);
	test->GetChildrenMutable().push_back(std::move(operand));
	return std::move(test);
}

SerializationOptions NewestSerialization() {
	SerializationOptions options;
	options.storage_compatibility = StorageCompatibility::Latest();
	return options;
}

ColumnFilters FiltersOf(const TableFilterSet &filters) {
	// Filters over several columns go only to DuckDB's own tables.
	ColumnFilters list;
	for (auto &entry : filters) {
		list.emplace_back(entry.GetIndex(), &entry.Filter());
	}
	return list;
}

ColumnFilters FiltersOf(const LogicalGet &get) {
	auto list = FiltersOf(get.table_filters);
	for (auto &entry : list) {
		entry.first = get.GetColumnIds()[entry.first].GetPrimaryIndex();
	}
	return list;
}

static bool IsZoned(const LogicalType &type) {
	return type.id() == LogicalTypeId::TIMESTAMP_TZ || type.id() == LogicalTypeId::TIMESTAMP_TZ_NS;
}

//! DuckDB takes a day to have 24 hours, and so skips rows in the last hour of a day of 25.
void HideZonedCast(unique_ptr<Expression> &filter) {
	if (!BoundComparisonExpression::IsComparison(*filter) &&
	    filter->GetExpressionType() != ExpressionType::COMPARE_BETWEEN) {
		return;
	}
	bool has_zoned_cast = false;
	for (auto &operand : filter->Cast<BoundFunctionExpression>().GetChildren()) {
		has_zoned_cast |= BoundCastExpression::IsCast(*operand) &&
		                  (IsZoned(operand->GetReturnType()) ||
		                   IsZoned(BoundCastExpression::SourceType(operand->Cast<BoundFunctionExpression>())));
	}
	if (has_zoned_cast) {
		auto hidden = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_COALESCE, LogicalType::BOOLEAN);
		hidden->GetChildrenMutable().push_back(std::move(filter));
		hidden->GetChildrenMutable().push_back(make_uniq<BoundConstantExpression>(Value::BOOLEAN(false)));
		filter = std::move(hidden);
	}
}

//! DuckDB wraps optional and moving filters in functions, whose real test is in their bind data.
static void Unwrap(unique_ptr<Expression> &test) {
	if (test->GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION) {
		return ExpressionIterator::EnumerateChildren(*test, Unwrap);
	}
	if (test->GetExpressionClass() != ExpressionClass::BOUND_FUNCTION ||
	    !TableFilterFunctions::IsTableFilterFunction(test->Cast<BoundFunctionExpression>().Function())) {
		return;
	}
	auto &call = test->Cast<BoundFunctionExpression>();
	auto &input = *call.GetChildren()[0];
	auto bound = NameOf(call) == DynamicFilterScalarFun::NAME && call.BindInfo()
	                 ? call.BindInfo()->Cast<DynamicFilterFunctionData>().filter_data
	                 : nullptr;
	if (auto wrapped = ExpressionFilter::GetOptionalFilterChild(call)) {
		auto plain = wrapped->Copy();
		ExpressionFilter::ReplaceExpressionRecursive(plain, input);
		test = std::move(plain);
		Unwrap(test);
	} else if (bound && bound->initialized) {
		test = bound->ToExpression(input);
	} else {
		test = make_uniq<BoundConstantExpression>(Value::BOOLEAN(true));
	}
}

unique_ptr<Expression> ToTest(const TableFilter &filter, const Expression &column) {
	auto test = filter.ToExpression(column);
	Unwrap(test);
	return test;
}

bool IsOptional(const TableFilter &filter) {
	return ExpressionFilter::IsOptionalFilter(filter);
}

ExpressionType TopNComparison(const TableFilter &filter) {
	auto bound = ExpressionFilter::GetOptionalDynamicFilterData(filter);
	return bound ? bound->comparison_type : ExpressionType::INVALID;
}

void AddFilter(TableFilterSet &filters, idx_t place, const TableFilter &filter) {
	filters.PushFilter(ProjectionIndex(place), filter.Cast<ExpressionFilter>().Copy());
}

void AddFilter(TableFilterSet &filters, idx_t place, ExpressionType comparison, Value constant) {
	AddFilter(filters, place, *ExpressionFilter::CreateComparisonFilter(comparison, std::move(constant)));
}

//! Any modified database will do. Naming the lake would refuse a dry run on a read-only one.
void RunToEnd(Binder &binder) {
	auto &temporary = ClientData::Get(binder.context).temporary_objects->GetCatalog();
	binder.GetStatementProperties().RegisterDBModify(temporary, binder.context, DatabaseModificationType());
}

string FunctionName(const LogicalGet &get) {
	return Std(get.function.GetName());
}

SqlName ExportedDatabase(const LogicalExport &plan) {
	return plan.copy_info->GetQualifiedName().Catalog();
}

unique_ptr<AlterInfo> TakeAlteration(LogicalOperator &plan) {
	return std::move(plan.Cast<LogicalAlter>().info);
}

void SetParameters(TableFunction &function, FunctionDescription &description, const vector<LogicalType> &positional,
                   const vector<pair<string, LogicalType>> &named) {
	description.parameter_types = positional;
	for (idx_t i = 0; i < positional.size(); i++) {
		function.GetSignature().AddPositionalOnly(Identifier(description.parameter_names[i]), positional[i]);
	}
	if (named.empty()) {
		return;
	}
	// Unlike keyword parameters, these are absent from a call that does not give them.
	function.GetSignature().WithTypedKwargs("options", [&](TypedKwargs &options) {
		for (auto &[name, type] : named) {
			options.Add(Identifier(name), type);
			description.parameter_names.push_back(name);
		}
	});
}

void SetDescription(ScalarFunctionCatalogEntry &entry, const FunctionDescription &description) {
	entry.descriptions = {description};
	entry.functions.ApplyToFunctions([&](ScalarFunction &function) {
		for (idx_t i = 0; i < description.parameter_names.size(); i++) {
			function.GetSignature().GetParameter(i).SetName(Identifier(description.parameter_names[i]));
		}
	});
}

void EachOverload(ScalarFunctionCatalogEntry &entry, const std::function<void(ScalarFunction &)> &change) {
	entry.functions.ApplyToFunctions(change);
}

void SetLastValue(ClientContext &, SequenceCatalogEntry &sequence, int64_t value) {
	sequence.ReplayValue(1, value, value);
}

void AddScanReports(TableFunction &function) {
	function.get_table_entry = [](optional_ptr<const FunctionData> bound) {
		return bound->Cast<ScanData>().table;
	};
	function.get_metrics = [](TableFunctionGetMetricsInput &input) {
		if (input.global_state) {
			for (auto &[name, text] : ScanReport(*input.global_state)) {
				input.operator_metrics.AddExtraInfo(name, text);
			}
		}
	};
}

void AddGeometryType(BaseStatistics &statistics, int32_t wkb_type) {
	if (!GeometryStats::GetTypes(statistics).TryAddWKBType(wkb_type)) {
		GeometryStats::GetTypes(statistics) = GeometryTypeSet::Unknown();
	}
}

void SetStringBounds(BaseStatistics &statistics, string_t least, string_t greatest, bool is_exact) {
	auto kind = is_exact ? StringStatsType::EXACT_STATS : StringStatsType::TRUNCATED_STATS;
	StringStats::SetMin(statistics, least, kind);
	StringStats::SetMax(statistics, greatest, kind);
}

//! Statistics hold whole texts here, and DuckDB answers from them.
void RegisterTextExtremes(DBConfig &) {
}

} // namespace ducklake
