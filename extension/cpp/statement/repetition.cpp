#include "statement/repetition.hpp"

#include "catalog/transaction.hpp"
#include "statement/recipe.hpp"

namespace ducklake {

Repetition::Repetition(ClientContext &user, const Recipe &recipe) : user(user), recipe(recipe), connection(*user.db) {
	auto &own = Context();
	own.config.user_settings = user.config.user_settings;
	own.config.user_variables = user.config.user_variables;
	own.config.enable_progress_bar = false;
	auto &users_data = ClientData::Get(user);
	auto &data = ClientData::Get(own);
	data.temporary_objects = users_data.temporary_objects;
	data.prepared_statements = users_data.prepared_statements;
	data.catalog_search_path->Set(users_data.catalog_search_path->GetSetPaths(), CatalogSetPathType::SET_DIRECTLY);
	connection.BeginTransaction();
}

unique_ptr<SQLStatement> Repetition::FromPlan() {
	try {
		return recipe.plan ? make_uniq<LogicalPlanStatement>(LoadPlan(Context(), recipe)) : nullptr;
	} catch (std::exception &) {
		return nullptr;
	}
}

//! A statement that a program has built from relations has no text, or that of the query alone.
unique_ptr<SQLStatement> Repetition::FromText() {
	if (recipe.reads_once) {
		return nullptr;
	}
	vector<unique_ptr<SQLStatement>> statements;
	if (recipe.statement) {
		statements.push_back(recipe.statement->Copy());
	} else {
		statements = connection.ExtractStatements(user.GetCurrentQuery());
	}
	if (statements.size() != 1 || statements[0]->type == StatementType::RELATION_STATEMENT ||
	    (statements[0]->type == StatementType::SELECT_STATEMENT && !recipe.is_call)) {
		return nullptr;
	}
	return std::move(statements[0]);
}

//! Such as a relation of the client's program, which only the user's connection finds by its name.
bool Repetition::MissesClientsSource(const ErrorData &error) const {
	auto name = error.ExtraInfo().find("name");
	return error.Type() == ExceptionType::CATALOG && !recipe.table_names.empty() && name != error.ExtraInfo().end() &&
	       !recipe.table_names.count(name->second);
}

void Repetition::Run(bool may_use_plan) {
	auto statement = may_use_plan ? FromPlan() : nullptr;
	if (!statement) {
		statement = FromText();
	}
	if (!statement) {
		obstacle = recipe.reads_once ? Obstacle::SourceIsSpent : Obstacle::MadeByClient;
		throw InvalidInputException("The statement cannot be made again");
	}
	auto parameters = statement->named_param_map.empty() ? NameMap<BoundParameterData>() : recipe.parameters;
	unique_ptr<QueryResult> rows;
	try {
		rows = RunStatement(connection, std::move(statement), parameters);
	} catch (std::exception &error) {
		if (MissesClientsSource(ErrorData(error))) {
			obstacle = Obstacle::MadeByClient;
		}
		throw;
	}
	result = make_uniq<ColumnDataCollection>(Allocator::DefaultAllocator(), recipe.result_types);
	for (auto chunk = rows->Fetch(); chunk && chunk->size() > 0; chunk = rows->Fetch()) {
		if (chunk->GetTypes() != recipe.result_types) {
			obstacle = Obstacle::OtherColumns;
			throw InvalidInputException("The statement now returns other columns");
		}
		result->Append(*chunk);
	}
}

unique_ptr<ColumnDataCollection> Repetition::Finish() {
	connection.Commit();
	return std::move(result);
}

} // namespace ducklake
