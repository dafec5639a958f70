#include "catalog/clauses.hpp"

namespace ducklake {

std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type,
                          const string &clause, optional_ptr<SchemaCatalogEntry> home) {
	auto binder = Binder::CreateBinder(context);
	if (home) {
		binder->EntryRetriever().SetSearchPath({SearchEntry(home->catalog.GetName(), SchemaPathOf(*home))});
	}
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

DefaultClause FoldedDefault(ClientContext &context, SchemaCatalogEntry &home, const ParsedExpression &expression,
                            const LogicalType &type) {
	auto clause = DefaultOf(expression);
	if (clause.kind == DefaultKind::Literal) {
		return clause;
	}
	if (auto value = Fold(context, expression, type, "DEFAULT value", home)) {
		clause.is_constant = true;
		clause.value = ToText(*value);
	}
	return clause;
}

static void Unqualify(ParsedExpression &expression, const SqlName &table, const ColumnList &columns) {
	ParsedExpressionIterator::EnumerateChildren(expression,
	                                            [&](ParsedExpression &child) { Unqualify(child, table, columns); });
	if (expression.GetExpressionClass() != ExpressionClass::COLUMN_REF) {
		return;
	}
	// A database and schemas may stand before the table.
	auto &parts = PartsOf(expression.Cast<ColumnRefExpression>());
	for (auto part = parts.begin(); part + 1 != parts.end(); part++) {
		if (StringUtil::CIEquals(Std(*part), Std(table)) && columns.ColumnExists(part[1])) {
			parts.erase(parts.begin(), part + 1);
			return;
		}
		if (columns.ColumnExists(*part)) {
			return;
		}
	}
}

string SqlOverColumns(const ParsedExpression &expression, const SqlName &table, const ColumnList &columns) {
	auto copy = expression.Copy();
	Unqualify(*copy, table, columns);
	return StoredText(*copy);
}

NewColumn ColumnOf(const ColumnDefinition &column) {
	NewColumn described {};
	described.field = ToField(Std(column.Name()), column.Type());
	described.field.comment = ToText(column.Comment());
	if (column.Generated()) {
		// DuckDB has put a cast to the column's type around it, and does so again when it is loaded.
		auto &expression = column.GeneratedExpression();
		bool is_cast = expression.GetExpressionClass() == ExpressionClass::CAST;
		described.generated = StoredText(is_cast ? OperandOf(expression.Cast<CastExpression>()) : expression);
	} else if (column.HasDefaultValue()) {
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
	case CatalogType::INDEX_ENTRY:
		return EntryKind::Index;
	case CatalogType::SEQUENCE_ENTRY:
		return EntryKind::Sequence;
	case CatalogType::TYPE_ENTRY:
		return EntryKind::Type;
	default:
		return EntryKind::Other;
	}
}

} // namespace ducklake
