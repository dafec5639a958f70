// Plans `append` as an INSERT, and lets Rust look at the source first.
#include "functions/append.hpp"

#include "functions/functions.hpp"

namespace ducklake {

rust::Vec<rust::String> SourceInspector::FindRelation(rust::Str text) const {
	auto exists = [&](const FullName &name) {
		return FindEntry(binder.context, CatalogType::TABLE_ENTRY, name, OnEntryNotFound::RETURN_NULL) != nullptr;
	};
	if (exists({"", {}, ToName(text)})) {
		return {Std(text)};
	}
	try {
		auto parts = ParseName(Std(text));
		return !parts.empty() && exists(Qualify(binder.context, parts)) ? Texts(parts) : Texts({});
	} catch (ParserException &) {
		// A path need not be a valid name.
		return {};
	}
}

BoundStatement SourceInspector::Bind(SelectStatement &select) const {
	auto own = Binder::CreateBinder(binder.context, &binder);
	own->SetCanContainNulls(true);
	return own->Bind(*select.node);
}

rust::Vec<Field> SourceInspector::Describe(rust::Str query) const {
	auto bound = Bind(*ParseSelect(Std(query)));
	rust::Vec<Field> columns;
	for (idx_t i = 0; i < bound.names.size(); i++) {
		columns.push_back(ToField(Std(bound.names[i]), ArrayType::ConvertToList(bound.types[i])));
	}
	return columns;
}

static void AddScans(LogicalOperator &op, rust::Vec<rust::String> &names) {
	if (op.type == LogicalOperatorType::LOGICAL_GET) {
		names.push_back(FunctionName(op.Cast<LogicalGet>()));
	} else if (op.type == LogicalOperatorType::LOGICAL_CTE_REF) {
		names.push_back("cte");
	}
	for (auto &child : op.children) {
		AddScans(*child, names);
	}
}

rust::Vec<rust::String> SourceInspector::Scans(rust::Str query) const {
	rust::Vec<rust::String> names;
	AddScans(*Bind(*ParseSelect(Std(query))).plan, names);
	return names;
}

//! The user's connection is busy with the statement, so this takes another.
void SourceInspector::Run(unique_ptr<SQLStatement> statement, RowReceiver &receiver) const {
	Connection connection(*binder.context.db);
	connection.context->config.user_settings = binder.context.config.user_settings;
	NameMap<BoundParameterData> parameters;
	unique_ptr<QueryResult> result;
	SideWork work(*connection.context, [&] { result = RunStatement(connection, std::move(statement), parameters); });
	while (!work.EndsWithin(std::chrono::milliseconds(20))) {
		if (IsInterrupted(binder.context)) {
			connection.Interrupt();
		}
	}
	work.ThrowIfFailed();
	for (auto chunk = result->Fetch(); chunk && chunk->size() > 0; chunk = result->Fetch()) {
		chunk->Flatten();
		receiver.receive(reinterpret_cast<size_t>(chunk.get()));
	}
}

void SourceInspector::QueryFiles(rust::Str query, RowReceiver &receiver) const {
	Run(ParseSelect(Std(query)), receiver);
}

void SourceInspector::QuerySession(rust::Str query, RowReceiver &receiver) const {
	// Only the user's connection knows its temporary views and data frames, so the other gets a bound plan.
	auto select = ParseSelect(Std(query));
	auto plan = Bind(*select).plan;
	plan->ResolveOperatorTypes();
	Run(make_uniq<LogicalPlanStatement>(std::move(plan)), receiver);
}

unique_ptr<LogicalOperator> BindAppend(Binder &binder, LakeTransaction &transaction, const Call &call,
                                       TableIndex bind_index) {
	auto parser = PlainParser();
	parser.ParseQuery(Std(call.to_insert(transaction.engine, *transaction.session, SourceInspector(binder))));
	auto &properties = binder.GetStatementProperties();
	auto return_type = properties.return_type;
	auto insert = Binder::CreateBinder(binder.context, &binder)->Bind(*parser.statements[0]).plan;
	properties.return_type = return_type;
	properties.always_require_rebind = true;

	vector<unique_ptr<Expression>> count;
	count.push_back(make_uniq<BoundColumnRefExpression>(LogicalType::BIGINT, insert->GetColumnBindings()[0]));
	auto projection = make_uniq<LogicalProjection>(bind_index, std::move(count));
	projection->AddChild(std::move(insert));
	return std::move(projection);
}

} // namespace ducklake
