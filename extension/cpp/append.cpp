// Plans `append` as an INSERT from whatever its source names.
#include "catalog.hpp"

namespace ducklake {

static unique_ptr<BaseTableRef> Named(const QualifiedName &name) {
	auto table = make_uniq<BaseTableRef>();
	table->catalog_name = name.catalog;
	table->schema_name = name.schema;
	table->table_name = name.name;
	return table;
}

static unique_ptr<TableRef> FindRelation(ClientContext &context, const string &source) {
	vector<QualifiedName> readings {{"", "", source}};
	try {
		readings.push_back(QualifiedName::Parse(source));
	} catch (ParserException &) {
		// A path need not be a valid name.
	}
	for (auto name : readings) {
		Binder::BindSchemaOrCatalog(context, name.catalog, name.schema);
		EntryLookupInfo lookup(CatalogType::TABLE_ENTRY, name.name);
		if (Catalog::GetEntry(context, name.catalog, name.schema, lookup, OnEntryNotFound::RETURN_NULL)) {
			return Named(name);
		}
	}
	return nullptr;
}

//! Left to itself, DuckDB would read only the columns of a glob's first file.
static unique_ptr<TableRef> FindFiles(ClientContext &context, const string &source) {
	if (!FileSystem::HasGlob(source)) {
		return nullptr;
	}
	const string none;
	for (auto &scan : DBConfig::GetConfig(context).replacement_scans) {
		ReplacementScanInput input(none, none, source);
		auto files = scan.function(context, input, scan.data.get());
		if (files && files->type == TableReferenceType::TABLE_FUNCTION) {
			auto by_name = make_uniq<ConstantExpression>(Value::BOOLEAN(true));
			by_name->SetAlias("union_by_name");
			files->Cast<TableFunctionRef>().function->Cast<FunctionExpression>().children.push_back(std::move(by_name));
			return files;
		}
	}
	return nullptr;
}

static unique_ptr<TableRef> FindSource(ClientContext &context, const string &source) {
	auto found = FindRelation(context, source);
	found = found ? std::move(found) : FindFiles(context, source);
	return found ? std::move(found) : Named({"", "", source});
}

static SelectNode &SelectOf(SelectStatement &statement) {
	return statement.node->Cast<SelectNode>();
}

unique_ptr<LogicalOperator> BindAppend(Binder &binder, LakeTransaction &transaction, const Call &call,
                                       idx_t bind_index) {
	auto &context = binder.context;
	auto source = Std(call.source());
	auto everything = CreateViewInfo::ParseSelect("SELECT *");
	SelectOf(*everything).from_table = FindSource(context, source);
	auto describer = Binder::CreateBinder(context, &binder);
	describer->SetCanContainNulls(true);
	auto described = describer->Bind(*everything->node);
	vector<Field> columns;
	for (idx_t i = 0; i < described.names.size(); i++) {
		columns.push_back(ToField(described.names[i], described.types[i]));
	}

	Parser parser;
	parser.ParseQuery(Std(call.to_insert(transaction.engine, *transaction.session, Slice(columns))));
	SelectOf(*parser.statements[0]->Cast<InsertStatement>().select_statement).from_table = FindSource(context, source);
	auto &properties = binder.GetStatementProperties();
	auto return_type = properties.return_type;
	auto insert = Binder::CreateBinder(context, &binder)->Bind(*parser.statements[0]).plan;
	properties.return_type = return_type;
	properties.always_require_rebind = true;

	vector<unique_ptr<Expression>> count;
	count.push_back(make_uniq<BoundColumnRefExpression>(LogicalType::BIGINT, insert->GetColumnBindings()[0]));
	auto projection = make_uniq<LogicalProjection>(bind_index, std::move(count));
	projection->AddChild(std::move(insert));
	return std::move(projection);
}

} // namespace ducklake
