#include "catalog/clauses.hpp"

namespace ducklake {

std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type,
                          const string &clause) {
	auto binder = Binder::CreateBinder(context);
	// Otherwise a NULL of no type becomes an INTEGER.
	binder->SetCanContainNulls(true);
	ConstantBinder constants(*binder, context, clause);
	constants.target_type = type;
	auto copy = expression.Copy();
	auto bound = constants.Bind(copy);
	return bound->IsFoldable() && bound->IsConsistent()
	           ? std::optional(ExpressionExecutor::EvaluateScalar(context, *bound))
			   : std::nullopt;
}

DefaultClause DefaultOf(const ParsedExpression &expression) {
	DefaultClause clause {DefaultKind::Expression, StoredText(expression), false, NoText(), false};
	if (expression.GetExpressionClass() == ExpressionClass::CONSTANT) {
		auto value = LiteralOf(expression.Cast<ConstantExpression>());
		clause.kind = DefaultKind::Literal;
		clause.is_constant = true;
		clause.value = ToText(value);
		clause.is_number = value.type().IsNumeric();
	}
	return clause;
}

NewColumn ColumnOf(const ColumnDefinition &column) {
	NewColumn described {};
	described.field = ToField(Std(column.Name()), column.Type());
	described.field.comment = ToText(column.Comment());
	described.is_generated = column.Generated();
	described.has_compression = column.CompressionType() != CompressionType::COMPRESSION_AUTO;
	if (!column.Generated() && column.HasDefaultValue()) {
		described.default_clause = DefaultOf(column.DefaultValue());
	}
	return described;
}

rust::Vec<PartitionExpression> PartitionKeys(const vector<unique_ptr<ParsedExpression>> &expressions) {
	rust::Vec<PartitionExpression> keys;
	for (auto &expression : expressions) {
		PartitionExpression key;
		const ParsedExpression *column = expression.get();
		if (column->GetExpressionClass() == ExpressionClass::FUNCTION) {
			key.function = Std(NameOf(column->Cast<FunctionExpression>()));
			// The column is the last argument.
			ParsedExpressionIterator::EnumerateChildren(*expression, [&](const ParsedExpression &argument) {
				if (column != expression.get()) {
					key.constants.push_back(column->ToString());
				}
				column = &argument;
			});
		}
		bool is_column = column->GetExpressionClass() == ExpressionClass::COLUMN_REF &&
		                 !column->Cast<ColumnRefExpression>().IsQualified();
		key.column = is_column ? SomeText(Std(column->Cast<ColumnRefExpression>().GetColumnName())) : NoText();
		keys.push_back(std::move(key));
	}
	return keys;
}

static Value OptionValue(ClientContext &context, const ParsedExpression &expression) {
	if (expression.GetExpressionClass() == ExpressionClass::COLUMN_REF &&
	    !expression.Cast<ColumnRefExpression>().IsQualified()) {
		return Value(Std(expression.Cast<ColumnRefExpression>().GetColumnName()));
	}
	return Fold(context, expression, LogicalType::INVALID, "A table option").value_or(Value());
}

rust::Vec<Argument> OptionsOf(ClientContext &context,
                              const case_insensitive_map_t<unique_ptr<ParsedExpression>> &given) {
	rust::Vec<Argument> options;
	for (auto &[name, expression] : given) {
		options.push_back(ToArgument(name, OptionValue(context, *expression)));
	}
	return options;
}

EntryKind KindOf(CatalogType type) {
	switch (type) {
	case CatalogType::TABLE_ENTRY:
		return EntryKind::Table;
	case CatalogType::VIEW_ENTRY:
		return EntryKind::View;
	case CatalogType::MACRO_ENTRY:
		return EntryKind::Macro;
	case CatalogType::TABLE_MACRO_ENTRY:
		return EntryKind::TableMacro;
	default:
		return EntryKind::Other;
	}
}

} // namespace ducklake
