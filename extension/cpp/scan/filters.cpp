#include "scan/filters.hpp"

namespace ducklake {

static const map<ExpressionType, FilterKind> OPERATORS {
    {ExpressionType::CONJUNCTION_AND, FilterKind::And},
    {ExpressionType::CONJUNCTION_OR, FilterKind::Or},
    {ExpressionType::OPERATOR_NOT, FilterKind::Not},
    {ExpressionType::OPERATOR_IS_NULL, FilterKind::IsNull},
    {ExpressionType::OPERATOR_IS_NOT_NULL, FilterKind::IsNotNull},
    {ExpressionType::COMPARE_IN, FilterKind::In},
    {ExpressionType::COMPARE_EQUAL, FilterKind::Equal},
    {ExpressionType::COMPARE_NOT_DISTINCT_FROM, FilterKind::NotDistinct},
    {ExpressionType::COMPARE_NOTEQUAL, FilterKind::NotEqual},
    {ExpressionType::COMPARE_LESSTHAN, FilterKind::Less},
    {ExpressionType::COMPARE_LESSTHANOREQUALTO, FilterKind::LessOrEqual},
    {ExpressionType::COMPARE_GREATERTHAN, FilterKind::Greater},
    {ExpressionType::COMPARE_GREATERTHANOREQUALTO, FilterKind::GreaterOrEqual}};

using Operands = vector<const Expression *>;

static Filter Plain(FilterKind kind) {
	Filter filter {};
	filter.kind = kind;
	return filter;
}

Filter AllOf() {
	return Plain(FilterKind::And);
}

static Operands OperandsOf(const Expression &expression) {
	Operands operands;
	ExpressionIterator::EnumerateChildren(expression, [&](const Expression &operand) { operands.push_back(&operand); });
	return operands;
}

static Filter Applied(FilterKind kind, const Operands &operands, const ColumnResolver &resolve) {
	auto filter = Plain(kind);
	for (auto operand : operands) {
		auto described = ToFilter(*operand, resolve);
		described.has_type_of_first = TypeOf(*operand) == TypeOf(*operands[0]);
		filter.operands.push_back(std::move(described));
	}
	return filter;
}

static Filter BetweenOf(const Expression &between, const ColumnResolver &resolve) {
	auto operands = OperandsOf(between);
	auto [lower, upper] = ComparisonsOf(between);
	auto filter = AllOf();
	filter.operands.push_back(Applied(OPERATORS.at(lower), {operands[0], operands[1]}, resolve));
	filter.operands.push_back(Applied(OPERATORS.at(upper), {operands[0], operands[2]}, resolve));
	return filter;
}

static Filter CallOf(const BoundFunctionExpression &call, const ColumnResolver &resolve) {
	auto name = NameOf(call);
	auto operands = OperandsOf(call);
	bool extracts = name == "struct_extract" || name == "struct_extract_at";
	if (extracts && BindDataOf(call) && TypeOf(*operands[0]).id() == LogicalTypeId::STRUCT) {
		auto filter = Applied(FilterKind::Field, {operands[0]}, resolve);
		filter.index = BindDataOf(call)->Cast<StructExtractBindData>().index;
		return filter;
	}
	if (operands.size() != 1) {
		return Plain(FilterKind::Other);
	}
	auto filter = Applied(FilterKind::Function, operands, resolve);
	filter.text = SomeText(name);
	return filter;
}

Filter ToFilter(const Expression &expression, const ColumnResolver &resolve) {
	if (auto known = OPERATORS.find(expression.GetExpressionType()); known != OPERATORS.end()) {
		return Applied(known->second, OperandsOf(expression), resolve);
	}
	if (expression.GetExpressionType() == ExpressionType::COMPARE_BETWEEN) {
		return BetweenOf(expression, resolve);
	}
	if (expression.GetExpressionType() == ExpressionType::OPERATOR_CAST) {
		auto filter = Applied(FilterKind::Cast, OperandsOf(expression), resolve);
		filter.text = SomeText(TypeOf(expression).ToString());
		return filter;
	}
	if (expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
		return CallOf(expression.Cast<BoundFunctionExpression>(), resolve);
	}
	auto filter = Plain(FilterKind::Other);
	if (expression.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT) {
		filter.kind = FilterKind::Constant;
		filter.text = ToText(ValueOf(expression.Cast<BoundConstantExpression>()));
	} else if (auto column = resolve(expression); column.IsValid()) {
		filter.kind = FilterKind::Column;
		filter.index = column.GetIndex();
	}
	return filter;
}

Filter ToFilter(const TableFilter &filter, column_t column, const LogicalType &type) {
	return ToFilter(*ToTest(filter, BoundReferenceExpression(type, 0)), [&](const Expression &expression) {
		return expression.GetExpressionClass() == ExpressionClass::BOUND_REF && !IsVirtualColumn(column)
		           ? optional_idx(column)
				   : optional_idx();
	});
}

bool TestsDistinctness(const Expression &expression) {
	bool found = expression.GetExpressionType() == ExpressionType::COMPARE_DISTINCT_FROM;
	ExpressionIterator::EnumerateChildren(expression,
	                                      [&](const Expression &child) { found |= TestsDistinctness(child); });
	return found;
}

TestTraits TraitsOf(const Expression &test) {
	TestTraits traits {};
	traits.can_fail = test.CanThrow();
	traits.tests_distinctness = TestsDistinctness(test);
	ExpressionIterator::VisitExpression<BoundConstantExpression>(test, [&](const BoundConstantExpression &constant) {
		auto &value = ValueOf(constant);
		if (value.type().IsFloating() && !value.IsNull()) {
			auto number = value.GetValue<double>();
			traits.has_float_zero |= number == 0;
			traits.has_nan |= std::isnan(number);
		}
	});
	return traits;
}

} // namespace ducklake
