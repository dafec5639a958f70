// Plans `append` as an INSERT from whatever its source names.
#include "catalog.hpp"

namespace ducklake {

static unique_ptr<TableRef> FindRelation(ClientContext &context, const string &source) {
	vector<FullName> readings {{"", "", ToName(source)}};
	try {
		readings.push_back(ParseName(source));
	} catch (ParserException &) {
		// A path need not be a valid name.
	}
	for (auto name : readings) {
		Binder::BindSchemaOrCatalog(context, name.catalog, name.schema);
		if (FindEntry(context, CatalogType::TABLE_ENTRY, name, OnEntryNotFound::RETURN_NULL)) {
			return TableNamed(name);
		}
	}
	return nullptr;
}

static unique_ptr<TableRef> FindSource(ClientContext &context, const string &source) {
	auto found = FindRelation(context, source);
	if (!found && FileSystem::HasGlob(source)) {
		// Left to itself, DuckDB would read only the columns of a glob's first file.
		found = ReadFilesWith(context, source, "union_by_name");
	}
	return found ? std::move(found) : TableNamed({"", "", ToName(source)});
}

static SelectNode &SelectOf(SelectStatement &statement) {
	return statement.node->Cast<SelectNode>();
}

unique_ptr<LogicalOperator> BindAppend(Binder &binder, LakeTransaction &transaction, const Call &call,
                                       TableIndex bind_index) {
	auto &context = binder.context;
	auto source = Std(call.source());
	auto everything = ParseSelect("SELECT *");
	SelectOf(*everything).from_table = FindSource(context, source);
	auto describer = Binder::CreateBinder(context, &binder);
	describer->SetCanContainNulls(true);
	auto described = describer->Bind(*everything->node);
	vector<Field> columns;
	for (idx_t i = 0; i < described.names.size(); i++) {
		columns.push_back(ToField(Std(described.names[i]), described.types[i]));
	}

	auto parser = PlainParser();
	parser.ParseQuery(Std(call.to_insert(transaction.engine, *transaction.session, Slice(columns))));
	SelectOf(SourceOf(parser.statements[0]->Cast<InsertStatement>())).from_table = FindSource(context, source);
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
