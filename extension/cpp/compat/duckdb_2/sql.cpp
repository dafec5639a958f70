// Names and parsed SQL, in DuckDB 2.
#include "compat/compat.hpp"

namespace ducklake {

bool HasNestedSchemas() {
	return true;
}

//! A schema's name begins with its catalog unless it has only one part. Empty parts stand for nothing.
static SchemaPath WithoutCatalog(const QualifiedName &name) {
	auto &parts = name.Path();
	SchemaPath path;
	for (idx_t i = parts.size() > 1 ? 1 : 0; i < parts.size(); i++) {
		if (!parts[i].empty()) {
			path.push_back(parts[i]);
		}
	}
	return path;
}

SchemaPath SchemaPathOf(const CreateSchemaInfo &info) {
	return WithoutCatalog(info.GetQualifiedName().Parent());
}

SchemaPath SchemaPathOf(const DropInfo &info) {
	return WithoutCatalog(info.GetQualifiedName());
}

SchemaPath SchemaPathOf(const EntryLookupInfo &lookup) {
	return WithoutCatalog(lookup.GetQualifiedName());
}

SchemaPath SchemaPathOf(const SchemaCatalogEntry &schema) {
	return schema.GetSchemaPath();
}

CatalogSearchEntry SearchEntry(const SqlName &catalog, const SchemaPath &schema) {
	return CatalogSearchEntry::FromSchemaPath(catalog, schema);
}

SqlName NameOf(const CreateInfo &info) {
	return info.GetQualifiedName().Name();
}

SqlName NameOf(const DropInfo &info) {
	return info.GetQualifiedName().Name();
}

SqlName NameOf(const AlterInfo &info) {
	return info.GetQualifiedName().Name();
}

void SetName(CreateSchemaInfo &info, const SqlName &name) {
	info.SetSchema(name);
}

//! The constructors that take a schema drop the schemas above it.
void SetName(CreateInfo &info, const SchemaCatalogEntry &schema, const SqlName &name) {
	info.SetQualifiedName(schema.GetQualifiedName(name));
}

SchemaPath ParentOf(const CreateInfo &info) {
	return info.GetQualifiedName().SchemaPath();
}

vector<SqlName> ParseName(const string &text) {
	return QualifiedName::ParseComponents(text);
}

FullName Qualify(ClientContext &context, vector<SqlName> parts) {
	CatalogEntryRetriever retriever(context);
	auto name = QualifiedName::FromPath(std::move(parts));
	try {
		name = Binder::BindTableName(retriever, name);
	} catch (BinderException &error) {
		if (name.Path().size() < 3) {
			throw;
		}
		// The database has no nested schemas.
		throw ParserException("%s", ErrorData(error).RawMessage());
	}
	return {name.Catalog(), name.SchemaPath(), name.Name()};
}

optional_ptr<CatalogEntry> FindEntry(ClientContext &context, CatalogType type, const FullName &name,
                                     OnEntryNotFound if_absent) {
	auto qualified = QualifiedName::FromCatalogSchema(name.catalog, name.schema, name.name);
	return Catalog::GetEntry(context, EntryLookupInfo(type, qualified), if_absent);
}

SchemaPath CurrentSchema(ClientContext &context) {
	return ClientData::Get(context).catalog_search_path->GetDefault().GetSchemaPath();
}

Parser PlainParser() {
	return Parser::GetBuiltinParser();
}

Parser SessionParser(ClientContext &context) {
	return Parser(context);
}

//! Rewrites what DuckDB 1.5 and 2 would take differently.
static void Reconcile(unique_ptr<ParsedExpression> &expression) {
	ParsedExpressionIterator::EnumerateChildren(*expression, Reconcile);
	if (expression->GetExpressionClass() == ExpressionClass::SUBQUERY) {
		ParsedExpressionIterator::EnumerateQueryNodeChildren(*expression->Cast<SubqueryExpression>().Subquery()->node,
		                                                     Reconcile);
	} else if (expression->GetExpressionClass() == ExpressionClass::LAMBDA) {
		// DuckDB 2 refuses `x -> x + 1`, unless an older version has stored it.
		auto &syntax = expression->Cast<LambdaExpression>().GetLambdaSyntaxTypeMutable();
		syntax = syntax == LambdaSyntaxType::SINGLE_ARROW ? LambdaSyntaxType::SINGLE_ARROW_STORAGE : syntax;
	} else if (expression->GetExpressionClass() == ExpressionClass::CONSTANT) {
		// DuckDB 1.5 takes X'41' and B'01' for the strings 'x41' and 'b01'.
		auto &literal = expression->Cast<ConstantExpression>().GetLiteral();
		if (literal.kind == LiteralKind::HEX || literal.kind == LiteralKind::BIT) {
			auto value = literal.ToValue();
			auto cast = make_uniq<CastExpression>(value.type(), ConstantExpression::String(value.ToString()));
			cast->SetAlias(expression->GetAlias());
			expression = std::move(cast);
		}
	}
}

unique_ptr<SelectStatement> ParseSelect(const string &sql) {
	auto parser = PlainParser();
	auto select = CreateViewInfo::ParseSelect(parser, sql);
	ParsedExpressionIterator::EnumerateQueryNodeChildren(*select->node, Reconcile);
	return select;
}

vector<unique_ptr<ParsedExpression>> ParseExpressions(const string &sql) {
	auto expressions = PlainParser().ParseExpressionList(sql);
	std::for_each(expressions.begin(), expressions.end(), Reconcile);
	return expressions;
}

string StoredText(const QueryNode &query) {
	auto copy = query.Copy();
	ParsedExpressionIterator::EnumerateQueryNodeChildren(*copy, Reconcile);
	return copy->ToString();
}

string StoredText(const ParsedExpression &expression) {
	auto copy = expression.Copy();
	Reconcile(copy);
	return copy->ToString();
}

struct ReaderInfo : ParserExtensionInfo {
	StatementReader read;
};

//! DuckDB gives the tokens of all that remains of the query, and no text.
static ParserExtensionParseResult ReadTokens(ParserExtensionInfo *info, const vector<SimpleToken> &tokens) {
	string text;
	int64_t count = 0;
	for (auto &token : tokens) {
		if (token.type == TokenType::END_OF_INPUT) {
			break;
		}
		count++;
		if (token.type == TokenType::TERMINATOR) {
			break;
		}
		text += token.type == TokenType::COMMENT ? "" : token.text + " ";
	}
	auto result = info->Cast<ReaderInfo>().read(text);
	result.consumed_tokens = result.parse_data ? count : 0;
	return result;
}

idx_t UntracedSyntaxErrors() {
	return 0;
}

void SetStatementReader(ParserExtension &extension, StatementReader read) {
	auto reader = make_shared_ptr<ReaderInfo>();
	reader->read = read;
	extension.parser_info = std::move(reader);
	extension.parse_function = ReadTokens;
}

string MatchName(MergeActionCondition match) {
	return MergeQueryNode::ActionConditionToString(match);
}

bool IsSecure(const CreateViewInfo &view) {
	return view.security_type != ViewSecurityType::REGULAR_VIEW;
}

vector<SqlName> AlteredPath(const AlterTableInfo &info) {
	switch (info.alter_table_type) {
	case AlterTableType::SET_DEFAULT:
		return info.Cast<SetDefaultInfo>().column_path;
	case AlterTableType::ALTER_COLUMN_TYPE:
		return info.Cast<ChangeColumnTypeInfo>().column_path;
	case AlterTableType::SET_NOT_NULL:
		return info.Cast<SetNotNullInfo>().column_path;
	default:
		return info.Cast<DropNotNullInfo>().column_path;
	}
}

Value LiteralOf(const ConstantExpression &constant) {
	return constant.GetLiteral().ToValue();
}

unique_ptr<ParsedExpression> ToLiteral(const Value &value) {
	return ConstantExpression::FromValue(value);
}

const SqlName &NameOf(const FunctionExpression &call) {
	return call.FunctionName();
}

vector<SqlName> QualifiersOf(const FunctionExpression &call) {
	auto names = call.GetQualifiedName().Path();
	names.pop_back();
	names.erase(std::remove_if(names.begin(), names.end(), std::mem_fn(&SqlName::empty)), names.end());
	return names;
}

const ParsedExpression &OperandOf(const CastExpression &cast) {
	return cast.Child();
}

vector<SqlName> &PartsOf(ColumnRefExpression &column) {
	return column.ColumnNamesMutable();
}

optional_ptr<ParsedExpression> ParametersOf(LambdaExpression &lambda) {
	bool is_lambda = lambda.GetLambdaSyntaxType() == LambdaSyntaxType::LAMBDA_KEYWORD ||
	                 lambda.Right().GetExpressionClass() != ExpressionClass::CONSTANT;
	return is_lambda ? lambda.LeftMutable().get() : nullptr;
}

} // namespace ducklake
