// Statements that DuckDB's parser rejects and Rust recognizes.
//
// A parser extension's plan can only be a table function, so that function stands in until binding is over.
#include "functions/functions.hpp"
#include "statement/script_text.hpp"

namespace ducklake {

namespace {

constexpr char PLACEHOLDER[] = "ducklake_statement";

struct Parsed : ParserExtensionParseData, TableFunctionInfo {
	Parsed(string text, std::shared_ptr<rust::Box<Statement>> statement)
	    : text(text), statement(std::move(statement)), script(std::make_shared<DoubtfulScript>(text)) {
	}
	unique_ptr<ParserExtensionParseData> Copy() const override {
		return make_uniq<Parsed>(*this);
	}
	string ToString() const override {
		return text;
	}

	string text;
	std::shared_ptr<rust::Box<Statement>> statement;
	std::shared_ptr<DoubtfulScript> script;
};

//! The placeholder makes these changes itself, since no plan of DuckDB's holds more than one.
struct Alterations : TableFunctionData {
	bool SupportStatementCache() const override {
		return false;
	}

	optional_ptr<LakeSchema> schema;
	vector<unique_ptr<AlterInfo>> steps;
};

vector<unique_ptr<SQLStatement>> ParseSql(const rust::String &sql, Parser parser) {
	parser.ParseQuery(Std(sql));
	return std::move(parser.statements);
}

ParserExtensionParseResult Parse(const string &text) {
	std::shared_ptr<rust::Box<Statement>> statement;
	vector<unique_ptr<SQLStatement>> parsed;
	vector<size_t> tokens;
	try {
		for (auto &token : Parser::Tokenize(text)) {
			tokens.push_back(token.start);
		}
		statement = std::make_shared<rust::Box<Statement>>(recognize_statement(text, Slice(tokens)));
		parsed = ParseSql((*statement)->to_sql("lake", Slice(Texts({DEFAULT_SCHEMA}))), PlainParser());
	} catch (std::exception &) {
		refuse_nested_names(text, Slice(tokens));
		return ParserExtensionParseResult();
	}
	if (!parsed[0]->named_param_map.empty() && parsed[0]->type != StatementType::PREPARE_STATEMENT) {
		throw ParserException("DuckDB passes no parameters to an extension's statement. Write AT (VERSION => ...) "
		                      "in place of AS OF, or call the statement's function");
	}
	if (parsed[0]->type == StatementType::MULTI_STATEMENT && (*statement)->target().empty()) {
		throw ParserException("A PIVOT without IN cannot hold AS OF. Write AT (VERSION => ...) in its place");
	}
	return ParserExtensionParseResult(make_uniq<Parsed>(text, std::move(statement)));
}

ParserExtensionPlanResult Plan(ParserExtensionInfo *, ClientContext &, unique_ptr<ParserExtensionParseData> parsed) {
	ParserExtensionPlanResult plan;
	plan.function = TableFunction(
	    PLACEHOLDER, {},
	    [](ClientContext &context, TableFunctionInput &input, DataChunk &) {
		    auto &alterations = input.bind_data->Cast<Alterations>();
		    alterations.schema.get_mutable()->AlterTable(context, alterations.steps);
	    },
	    [](ClientContext &, TableFunctionBindInput &, vector<LogicalType> &types,
		   vector<SqlName> &names) -> unique_ptr<FunctionData> {
		    types = {LogicalType::BOOLEAN};
		    names = {"Success"};
		    return make_uniq<Alterations>();
	    });
	plan.function.function_info = make_shared_ptr<Parsed>(static_cast<Parsed &>(*parsed));
	return plan;
}

//! The database and schema in which DuckDB finds the name, or would create it.
FullName Locate(ClientContext &context, const Statement &statement) {
	auto name = Qualify(context, ToNames(statement.target()));
	auto if_absent = statement.takes_dropped_table() ? OnEntryNotFound::RETURN_NULL : OnEntryNotFound::THROW_EXCEPTION;
	if (auto entry = FindEntry(context, CatalogType::TABLE_ENTRY, name, if_absent)) {
		return {entry->ParentCatalog().GetName(), SchemaPathOf(entry->ParentSchema()), name.name};
	}
	if (name.schema.empty()) {
		name.schema = name.catalog.empty() ? CurrentSchema(context) : SchemaPath {DEFAULT_SCHEMA};
	}
	return {Catalog::GetCatalog(context, name.catalog).GetName(), name.schema, name.name};
}

//! DuckDB spells ADD COLUMN with a computed default as ADD, UPDATE and SET DEFAULT. Constraints may follow.
vector<unique_ptr<SQLStatement>> WithoutUpdate(unique_ptr<SQLStatement> statement) {
	vector<unique_ptr<SQLStatement>> steps;
	if (statement->type != StatementType::MULTI_STATEMENT) {
		steps.push_back(std::move(statement));
		return steps;
	}
	steps = std::move(statement->Cast<MultiStatement>().statements);
	if (steps[1]->type == StatementType::UPDATE_STATEMENT) {
		auto &set = steps[2]->Cast<AlterStatement>().info->Cast<SetDefaultInfo>();
		steps[0]->Cast<AlterStatement>().info->Cast<AddColumnInfo>().new_column.SetDefaultValue(
		    std::move(set.expression));
		steps.erase(steps.begin() + 1, steps.begin() + 3);
	}
	return steps;
}

} // namespace

bool IsOwnStatement(LogicalOperator &plan) {
	return plan.type == LogicalOperatorType::LOGICAL_GET && FunctionName(plan.Cast<LogicalGet>()) == PLACEHOLDER;
}

void BindOwnStatement(Binder &binder, BoundStatement &bound) {
	if (!IsOwnStatement(*bound.plan)) {
		return;
	}
	auto &context = binder.context;
	auto &placeholder = bound.plan->Cast<LogicalGet>();
	auto &own = static_cast<Parsed &>(*placeholder.function.function_info);
	own.script->ClearIfExact(context);
	auto &statement = **own.statement;
	FullName place {"", {DEFAULT_SCHEMA}, ""};
	bool has_target = !statement.target().empty();
	if (has_target) {
		place = Locate(context, statement);
		if (!IsLake(Catalog::GetCatalog(context, place.catalog))) {
			throw BinderException("%s", Std(statement.outside_lake(Std(place.catalog))));
		}
	}
	auto parsed = ParseSql(statement.to_sql(Std(place.catalog), Slice(Texts(place.schema))), SessionParser(context));
	binder.bind_context.RemoveContext(binder.bind_context.GetBindingAliases());
	binder.GetStatementProperties().always_require_rebind = true;
	if (!has_target || parsed[0]->type == StatementType::CALL_STATEMENT ||
	    parsed[0]->type == StatementType::SELECT_STATEMENT) {
		bound = binder.Bind(*parsed[0]);
		return;
	}
	auto &alterations = placeholder.bind_data->Cast<Alterations>();
	alterations.schema = LakeTransaction::Get(context, Std(place.catalog))
	                         .FindSchema(place.schema, PRESENT, OnEntryNotFound::THROW_EXCEPTION);
	for (auto &step : parsed) {
		for (auto &alter : WithoutUpdate(std::move(step))) {
			alterations.steps.push_back(TakeAlteration(*binder.Bind(*alter).plan));
		}
	}
}

void RegisterStatements(DBConfig &config) {
	ParserExtension parser;
	SetStatementReader(parser, Parse);
	parser.plan_function = Plan;
	ParserExtension::Register(config, parser);
}

} // namespace ducklake
