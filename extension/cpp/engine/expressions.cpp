// Parses, binds and evaluates SQL expressions.
#include "ducklake/src/bridge/engine.rs.h"

namespace ducklake {

unique_ptr<ParsedExpression> ParseExpression(const string &sql) {
	auto expressions = ParseExpressions(sql);
	if (expressions.size() != 1) {
		throw ParserException("Expected one expression: %s", sql);
	}
	return std::move(expressions[0]);
}

rust::String QuoteIfNeeded(rust::Str identifier) {
	return ColumnRefExpression(ToName(identifier)).ToString();
}

bool CanBeAlias(rust::Str word) {
	auto category = Parser::IsKeyword(StringUtil::Lower(Std(word)));
	return category != KeywordCategory::KEYWORD_RESERVED && category != KeywordCategory::KEYWORD_TYPE_FUNC;
}

//! Visits the names that mean a column, which leaves out struct fields and the parameters of lambdas.
static void VisitColumnNames(ParsedExpression &expression, case_insensitive_set_t hidden,
                             const std::function<void(SqlName &)> &visit) {
	if (expression.GetExpressionClass() == ExpressionClass::COLUMN_REF) {
		auto &name = PartsOf(expression.Cast<ColumnRefExpression>())[0];
		return hidden.count(Std(name)) ? void() : visit(name);
	}
	if (expression.GetExpressionClass() == ExpressionClass::LAMBDA) {
		if (auto parameters = ParametersOf(expression.Cast<LambdaExpression>())) {
			VisitColumnNames(*parameters, {}, [&](SqlName &name) { hidden.insert(Std(name)); });
		}
	}
	ParsedExpressionIterator::EnumerateChildren(
	    expression, [&](ParsedExpression &child) { VisitColumnNames(child, hidden, visit); });
}

rust::Vec<rust::String> Engine::ColumnsIn(rust::Str expression) const {
	rust::Vec<rust::String> names;
	VisitColumnNames(*ParseExpression(Std(expression)), {}, [&](SqlName &name) { names.push_back(Std(name)); });
	return names;
}

rust::String Engine::RenameColumnIn(rust::Str expression, rust::Str from, rust::Str to) const {
	auto parsed = ParseExpression(Std(expression));
	VisitColumnNames(*parsed, {},
	                 [&](SqlName &name) { name = StringUtil::CIEquals(Std(name), Std(from)) ? ToName(to) : name; });
	return parsed->ToString();
}

unique_ptr<ParsedExpression> Engine::ParseSortKey(rust::Str expression) const {
	return ParseExpression(Std(load_sort_key(expression, lake_name)));
}

unique_ptr<Expression> Engine::BindOverColumns(unique_ptr<ParsedExpression> expression, const vector<SqlName> &names,
                                               const vector<LogicalType> &types, const SchemaPath &schema) const {
	auto &context = Context();
	auto binder = Binder::CreateBinder(context);
	if (!schema.empty() && !lake_name.empty()) {
		binder->EntryRetriever().SetSearchPath({SearchEntry(ToName(lake_name), schema)});
	}
	binder->bind_context.AddGenericBinding(TableIndex(0), "_ducklake_rows", names, types);
	auto bound = ExpressionBinder(*binder, context).Bind(expression);
	if (bound->HasSubquery()) {
		throw BinderException("A subquery cannot be used here");
	}
	ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
	    bound, [](BoundColumnRefExpression &column, unique_ptr<Expression> &place) {
		    place = make_uniq<BoundReferenceExpression>(TypeOf(column), BindingOf(column).column_index);
	    });
	return bound;
}

unique_ptr<Expression> Engine::BindOverTerms(rust::Str sql, const Terms &terms) const {
	vector<LogicalType> types;
	for (auto &column : terms.columns) {
		types.push_back(DeclaredTypeOf(column));
	}
	return BindOverColumns(ParseSortKey(sql), NamesOf(Slice(terms.columns)), types, ToNames(terms.schema));
}

void Engine::CheckExpression(rust::Str expression, rust::Slice<const Field> columns,
                             rust::Slice<const rust::String> schema) const {
	BindOverColumns(ParseSortKey(expression), NamesOf(columns), TypesOf(columns), ToNames(schema));
}

static void Substitute(unique_ptr<ParsedExpression> &expression, const ParsedExpression &synonym,
                       const SqlName &column) {
	if (expression->Equals(synonym)) {
		expression = make_uniq<ColumnRefExpression>(column);
	}
	ParsedExpressionIterator::EnumerateChildren(
	    *expression, [&](unique_ptr<ParsedExpression> &child) { Substitute(child, synonym, column); });
}

rust::Vec<uint8_t> Engine::TestRows(rust::Str condition, rust::Slice<const Field> columns,
                                    rust::Slice<const rust::String> synonyms, rust::Slice<const Cell> cells) const {
	auto parsed = ParseExpression(Std(condition));
	auto names = NamesOf(columns);
	for (idx_t i = 0; i < columns.size(); i++) {
		if (!synonyms[i].empty()) {
			Substitute(parsed, *ParseExpression(Std(synonyms[i])), names[i]);
		}
	}
	auto test = BoundCastExpression::AddCastToType(
	    Context(), BindOverColumns(std::move(parsed), names, TypesOf(columns)), LogicalType::BOOLEAN);
	rust::Vec<uint8_t> verdicts;
	if (!cells.empty()) {
		auto rows = DecodeRows(columns, cells);
		Vector result(LogicalType::BOOLEAN);
		ExpressionExecutor(Context(), *test).ExecuteExpression(rows->rows, result);
		for (idx_t row = 0; row < rows->rows.size(); row++) {
			verdicts.push_back(Value::NotDistinctFrom(result.GetValue(row), Value::BOOLEAN(true)));
		}
	}
	return verdicts;
}

} // namespace ducklake
