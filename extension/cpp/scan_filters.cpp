// Describes DuckDB's filters to the lake, which decides what they prove.
#include "scan.hpp"

namespace ducklake {

static Filter Plain(FilterKind kind) {
	return {kind, {}, {}, {}, {}};
}

Filter AllOf() {
	return Plain(FilterKind::And);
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
	bool extracts = call.function.name == "struct_extract" || call.function.name == "struct_extract_at";
	if (!extracts || !call.bind_info || call.children[0]->return_type.id() != LogicalTypeId::STRUCT ||
	    !FindPath(*call.children[0], resolve, filter)) {
		return false;
	}
	filter.path.push_back(call.bind_info->Cast<StructExtractBindData>().index);
	return true;
}

static Filter Test(FilterKind kind, const Expression &term, const ColumnResolver &resolve) {
	auto filter = Plain(kind);
	auto column = &term;
	if (term.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION &&
	    term.Cast<BoundFunctionExpression>().children.size() == 1) {
		filter.function = term.Cast<BoundFunctionExpression>().function.name;
		column = term.Cast<BoundFunctionExpression>().children[0].get();
	}
	return FindPath(*column, resolve, filter) ? filter : Plain(FilterKind::Unknown);
}

static Filter Compare(const Expression &left, ExpressionType comparison, const Expression &right,
                      const ColumnResolver &resolve) {
	static const map<ExpressionType, FilterKind> KINDS {
	    {ExpressionType::COMPARE_EQUAL, FilterKind::Equal},
	    {ExpressionType::COMPARE_NOT_DISTINCT_FROM, FilterKind::Equal},
	    {ExpressionType::COMPARE_NOTEQUAL, FilterKind::NotEqual},
	    {ExpressionType::COMPARE_LESSTHAN, FilterKind::Less},
	    {ExpressionType::COMPARE_LESSTHANOREQUALTO, FilterKind::LessOrEqual},
	    {ExpressionType::COMPARE_GREATERTHAN, FilterKind::Greater},
	    {ExpressionType::COMPARE_GREATERTHANOREQUALTO, FilterKind::GreaterOrEqual}};
	auto is_constant = [](const Expression &side) {
		return side.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT &&
		       !side.Cast<BoundConstantExpression>().value.IsNull();
	};
	if (!KINDS.count(comparison) || left.return_type != right.return_type || is_constant(left) == is_constant(right)) {
		return Plain(FilterKind::Unknown);
	}
	if (is_constant(left)) {
		return Compare(right, FlipComparisonExpression(comparison), left, resolve);
	}
	auto filter = Test(KINDS.at(comparison), left, resolve);
	filter.constant = ToText(right.Cast<BoundConstantExpression>().value).value;
	return filter;
}

Filter ToFilter(const Expression &expression, const ColumnResolver &resolve) {
	auto kind = expression.GetExpressionType();
	auto filter = Plain(kind == ExpressionType::CONJUNCTION_OR || kind == ExpressionType::COMPARE_IN ? FilterKind::Or
	                                                                                                 : FilterKind::And);
	switch (kind) {
	case ExpressionType::CONJUNCTION_AND:
	case ExpressionType::CONJUNCTION_OR:
		for (auto &child : expression.Cast<BoundConjunctionExpression>().children) {
			filter.children.push_back(ToFilter(*child, resolve));
		}
		return filter;
	case ExpressionType::COMPARE_IN: {
		auto &operands = expression.Cast<BoundOperatorExpression>().children;
		for (idx_t i = 1; i < operands.size(); i++) {
			filter.children.push_back(Compare(*operands[0], ExpressionType::COMPARE_EQUAL, *operands[i], resolve));
		}
		return filter;
	}
	case ExpressionType::COMPARE_BETWEEN: {
		auto &between = expression.Cast<BoundBetweenExpression>();
		filter.children.push_back(Compare(*between.input, between.LowerComparisonType(), *between.lower, resolve));
		filter.children.push_back(Compare(*between.input, between.UpperComparisonType(), *between.upper, resolve));
		return filter;
	}
	case ExpressionType::OPERATOR_IS_NULL:
	case ExpressionType::OPERATOR_IS_NOT_NULL:
		return Test(kind == ExpressionType::OPERATOR_IS_NULL ? FilterKind::IsNull : FilterKind::IsNotNull,
		            *expression.Cast<BoundOperatorExpression>().children[0], resolve);
	case ExpressionType::OPERATOR_NOT:
		return Compare(*expression.Cast<BoundOperatorExpression>().children[0], ExpressionType::COMPARE_EQUAL,
		               BoundConstantExpression(Value::BOOLEAN(false)), resolve);
	default:
		if (expression.GetExpressionClass() != ExpressionClass::BOUND_COMPARISON) {
			return Compare(expression, ExpressionType::COMPARE_EQUAL, BoundConstantExpression(Value::BOOLEAN(true)),
			               resolve);
		}
		auto &comparison = expression.Cast<BoundComparisonExpression>();
		return Compare(*comparison.left, kind, *comparison.right, resolve);
	}
}

Filter ToFilter(const TableFilter &filter, column_t column, const LogicalType &type) {
	return ToFilter(*filter.ToExpression(BoundReferenceExpression(type, 0)), [&](const Expression &expression) {
		return expression.GetExpressionClass() == ExpressionClass::BOUND_REF && !IsVirtualColumn(column)
		           ? optional_idx(column)
				   : optional_idx();
	});
}

} // namespace ducklake
