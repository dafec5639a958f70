// Describes DuckDB's filters to the lake, which decides what they prove.
#include "scan.hpp"

namespace ducklake {

static Filter Plain(FilterKind kind) {
	return {kind, {}, {}, {}, {}};
}

Filter AllOf() {
	return Plain(FilterKind::And);
}

static vector<const Expression *> OperandsOf(const Expression &expression) {
	vector<const Expression *> operands;
	ExpressionIterator::EnumerateChildren(expression, [&](const Expression &operand) { operands.push_back(&operand); });
	return operands;
}

static bool FindPath(const Expression &expression, const ColumnResolver &resolve, Filter &filter) {
	if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) {
		auto column = resolve(expression);
		if (column.IsValid()) {
			filter.path.push_back(column.GetIndex());
		}
		return column.IsValid();
	}
	auto &call = expression.Cast<BoundFunctionExpression>();
	bool extracts = NameOf(call) == "struct_extract" || NameOf(call) == "struct_extract_at";
	auto operands = OperandsOf(call);
	if (!extracts || !BindDataOf(call) || TypeOf(*operands[0]).id() != LogicalTypeId::STRUCT ||
	    !FindPath(*operands[0], resolve, filter)) {
		return false;
	}
	filter.path.push_back(BindDataOf(call)->Cast<StructExtractBindData>().index);
	return true;
}

static Filter Test(FilterKind kind, const Expression &term, const ColumnResolver &resolve) {
	auto filter = Plain(kind);
	auto column = &term;
	if (term.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION && OperandsOf(term).size() == 1) {
		filter.function = NameOf(term.Cast<BoundFunctionExpression>());
		column = OperandsOf(term)[0];
	}
	return FindPath(*column, resolve, filter) ? filter : Plain(FilterKind::Unknown);
}

static const map<ExpressionType, FilterKind> COMPARISONS {
    {ExpressionType::COMPARE_EQUAL, FilterKind::Equal},
    {ExpressionType::COMPARE_NOT_DISTINCT_FROM, FilterKind::Equal},
    {ExpressionType::COMPARE_NOTEQUAL, FilterKind::NotEqual},
    {ExpressionType::COMPARE_LESSTHAN, FilterKind::Less},
    {ExpressionType::COMPARE_LESSTHANOREQUALTO, FilterKind::LessOrEqual},
    {ExpressionType::COMPARE_GREATERTHAN, FilterKind::Greater},
    {ExpressionType::COMPARE_GREATERTHANOREQUALTO, FilterKind::GreaterOrEqual}};
static Filter Compare(const Expression &left, ExpressionType comparison, const Expression &right,
                      const ColumnResolver &resolve) {
	auto is_constant = [](const Expression &side) {
		return side.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT &&
		       !ValueOf(side.Cast<BoundConstantExpression>()).IsNull();
	};
	if (!COMPARISONS.count(comparison) || TypeOf(left) != TypeOf(right) || is_constant(left) == is_constant(right)) {
		return Plain(FilterKind::Unknown);
	}
	if (is_constant(left)) {
		return Compare(right, FlipComparisonExpression(comparison), left, resolve);
	}
	auto filter = Test(COMPARISONS.at(comparison), left, resolve);
	filter.constant = ToText(ValueOf(right.Cast<BoundConstantExpression>())).value;
	return filter;
}

Filter ToFilter(const Expression &expression, const ColumnResolver &resolve) {
	auto kind = expression.GetExpressionType();
	auto filter = Plain(kind == ExpressionType::CONJUNCTION_OR || kind == ExpressionType::COMPARE_IN ? FilterKind::Or
	                                                                                                 : FilterKind::And);
	auto operands = OperandsOf(expression);
	switch (kind) {
	case ExpressionType::CONJUNCTION_AND:
	case ExpressionType::CONJUNCTION_OR:
		for (auto operand : operands) {
			filter.children.push_back(ToFilter(*operand, resolve));
		}
		return filter;
	case ExpressionType::COMPARE_IN:
		for (idx_t i = 1; i < operands.size(); i++) {
			filter.children.push_back(Compare(*operands[0], ExpressionType::COMPARE_EQUAL, *operands[i], resolve));
		}
		return filter;
	case ExpressionType::COMPARE_BETWEEN: {
		auto [lower, upper] = ComparisonsOf(expression);
		filter.children.push_back(Compare(*operands[0], lower, *operands[1], resolve));
		filter.children.push_back(Compare(*operands[0], upper, *operands[2], resolve));
		return filter;
	}
	case ExpressionType::OPERATOR_IS_NULL:
		return Test(FilterKind::IsNull, *operands[0], resolve);
	case ExpressionType::OPERATOR_IS_NOT_NULL:
		return Test(FilterKind::IsNotNull, *operands[0], resolve);
	case ExpressionType::OPERATOR_NOT:
		return Compare(*operands[0], ExpressionType::COMPARE_EQUAL, BoundConstantExpression(Value::BOOLEAN(false)),
		               resolve);
	default:
		return COMPARISONS.count(kind) ? Compare(*operands[0], kind, *operands[1], resolve)
		                               : Compare(expression, ExpressionType::COMPARE_EQUAL,
		                                         BoundConstantExpression(Value::BOOLEAN(true)), resolve);
	}
}

Filter ToFilter(const TableFilter &filter, column_t column, const LogicalType &type) {
	return ToFilter(*ToTest(filter, BoundReferenceExpression(type, 0)), [&](const Expression &expression) {
		return expression.GetExpressionClass() == ExpressionClass::BOUND_REF && !IsVirtualColumn(column)
		           ? optional_idx(column)
				   : optional_idx();
	});
}

} // namespace ducklake
