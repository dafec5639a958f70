// Names and parsed SQL, in DuckDB 1.5.
#include "compat/compat.hpp"

namespace ducklake {

bool HasNestedSchemas() {
	return false;
}

SchemaPath SchemaPathOf(const CreateSchemaInfo &info) {
	return {info.schema};
}

SchemaPath SchemaPathOf(const DropInfo &info) {
	return {info.name};
}

SchemaPath SchemaPathOf(const EntryLookupInfo &lookup) {
	return lookup.GetEntryName().empty() ? SchemaPath() : SchemaPath {lookup.GetEntryName()};
}

SchemaPath SchemaPathOf(const SchemaCatalogEntry &schema) {
	return {schema.name};
}

CatalogSearchEntry SearchEntry(const SqlName &catalog, const SchemaPath &schema) {
	return CatalogSearchEntry(catalog, schema.back());
}

template <class INFO>
static auto &NameIn(INFO &info) {
	switch (info.type) {
	case CatalogType::TABLE_ENTRY:
		return info.template Cast<CreateTableInfo>().table;
	case CatalogType::VIEW_ENTRY:
		return info.template Cast<CreateViewInfo>().view_name;
	case CatalogType::INDEX_ENTRY:
		return info.template Cast<CreateIndexInfo>().index_name;
	case CatalogType::SEQUENCE_ENTRY:
		return info.template Cast<CreateSequenceInfo>().name;
	case CatalogType::TYPE_ENTRY:
		return info.template Cast<CreateTypeInfo>().name;
	default:
		return info.template Cast<CreateFunctionInfo>().name;
	}
}

SqlName NameOf(const CreateInfo &info) {
	return NameIn(info);
}

SqlName NameOf(const DropInfo &info) {
	return info.name;
}

SqlName NameOf(const AlterInfo &info) {
	return info.name;
}

void SetName(CreateSchemaInfo &info, const SqlName &name) {
	info.schema = name;
}

void SetName(CreateInfo &info, const SchemaCatalogEntry &schema, const SqlName &name) {
	info.catalog = schema.catalog.GetName();
	info.schema = schema.name;
	NameIn(info) = name;
}

SchemaPath ParentOf(const CreateInfo &info) {
	return {info.schema};
}

vector<SqlName> ParseName(const string &text) {
	return QualifiedName::ParseComponents(text);
}

FullName Qualify(ClientContext &context, vector<SqlName> parts) {
	if (parts.size() > 3) {
		throw ParserException("A name has at most three parts: %s", StringUtil::Join(parts, "."));
	}
	parts.insert(parts.begin(), 3 - parts.size(), SqlName());
	Binder::BindSchemaOrCatalog(context, parts[0], parts[1]);
	return {parts[0], parts[1].empty() ? SchemaPath() : SchemaPath {parts[1]}, parts[2]};
}

optional_ptr<CatalogEntry> FindEntry(ClientContext &context, CatalogType type, const FullName &name,
                                     OnEntryNotFound if_absent) {
	auto schema = name.schema.empty() ? SqlName() : name.schema.back();
	return Catalog::GetEntry(context, name.catalog, schema, EntryLookupInfo(type, name.name), if_absent);
}

SchemaPath CurrentSchema(ClientContext &context) {
	return {ClientData::Get(context).catalog_search_path->GetDefault().schema};
}

Parser PlainParser() {
	return Parser();
}

Parser SessionParser(ClientContext &context) {
	return Parser(context.GetParserOptions());
}

unique_ptr<SelectStatement> ParseSelect(const string &sql) {
	return CreateViewInfo::ParseSelect(sql);
}

vector<unique_ptr<ParsedExpression>> ParseExpressions(const string &sql) {
	return Parser::ParseExpressionList(sql);
}

string StoredText(const QueryNode &query) {
	return query.ToString();
}

string StoredText(const ParsedExpression &expression) {
	return expression.ToString();
}

struct ReaderInfo : ParserExtensionInfo {
	StatementReader read;
};

static atomic<idx_t> syntax_errors {0};

idx_t UntracedSyntaxErrors() {
	return syntax_errors;
}

void SetStatementReader(ParserExtension &extension, StatementReader read) {
	auto reader = make_shared_ptr<ReaderInfo>();
	reader->read = read;
	extension.parser_info = std::move(reader);
	extension.parse_function = [](ParserExtensionInfo *info, const string &text) {
		try {
			auto result = static_cast<ReaderInfo *>(info)->read(text);
			syntax_errors += result.parse_data ? 0 : 1;
			return result;
		} catch (...) {
			syntax_errors++;
			throw;
		}
	};
}

string MatchName(MergeActionCondition match) {
	return MergeIntoStatement::ActionConditionToString(match);
}

bool IsSecure(const CreateViewInfo &view) {
	return false;
}

vector<SqlName> AlteredPath(const AlterTableInfo &info) {
	switch (info.alter_table_type) {
	case AlterTableType::SET_DEFAULT:
		return {info.Cast<SetDefaultInfo>().column_name};
	case AlterTableType::ALTER_COLUMN_TYPE:
		return {info.Cast<ChangeColumnTypeInfo>().column_name};
	case AlterTableType::SET_NOT_NULL:
		return {info.Cast<SetNotNullInfo>().column_name};
	default:
		return {info.Cast<DropNotNullInfo>().column_name};
	}
}

Value LiteralOf(const ConstantExpression &constant) {
	return constant.value;
}

unique_ptr<ParsedExpression> ToLiteral(const Value &value) {
	return make_uniq<ConstantExpression>(value);
}

const SqlName &NameOf(const FunctionExpression &call) {
	return call.function_name;
}

vector<SqlName> QualifiersOf(const FunctionExpression &call) {
	vector<SqlName> names {call.catalog, call.schema};
	names.erase(std::remove(names.begin(), names.end(), ""), names.end());
	return names;
}

const ParsedExpression &OperandOf(const CastExpression &cast) {
	return *cast.child;
}

vector<SqlName> &PartsOf(ColumnRefExpression &column) {
	return column.column_names;
}

optional_ptr<ParsedExpression> ParametersOf(LambdaExpression &lambda) {
	bool is_lambda = lambda.syntax_type == LambdaSyntaxType::LAMBDA_KEYWORD ||
	                 lambda.expr->GetExpressionClass() != ExpressionClass::CONSTANT;
	return is_lambda ? lambda.lhs.get() : nullptr;
}

} // namespace ducklake
