#include "extension.hpp"

#include "catalog/objects.hpp"
#include "functions/call.hpp"
#include "functions/functions.hpp"
#include "scan/search.hpp"
#include "statement/action.hpp"
#include "statement/autocommit.hpp"
#include "statement/script_text.hpp"
#include "write/modify.hpp"

namespace ducklake {

rust::String LinkedVersion() {
	return DuckDB::LibraryVersion();
}

void RegisterExtension(size_t database) {
	auto &db = *reinterpret_cast<DatabaseWrapper *>(database)->database->instance;
	auto &config = DBConfig::GetConfig(db);
	RegisterStorage(config);
	RegisterTextExtremes(config);

	PlannerExtension planner;
	planner.post_bind_function = [](PlannerExtensionInput &input, BoundStatement &statement) {
		if (statement.plan) {
			BindOwnStatement(input.binder, statement);
			NoteExport(input.binder, *statement.plan);
			KeepFromStorage(input.context, statement.plan);
			CountWriters(*statement.plan);
			AddReturnedColumns(*statement.plan);
			KeepPositionalCallsInPlace(*statement.plan);
			WatchScans(input.context, *statement.plan);
			CommitBeforeResult(input.binder, statement);
		}
	};
	PlannerExtension::Register(config, planner);
	RegisterStatements(config);
	RegisterStatementKeeper(db);

	OptimizerExtension optimizer;
	optimizer.pre_optimize_function = [](OptimizerExtensionInput &input, unique_ptr<LogicalOperator> &plan) {
		PrepareForReruns(input.context, *plan);
	};
	optimizer.optimize_function = [](OptimizerExtensionInput &input, unique_ptr<LogicalOperator> &plan) {
		AttachConditions(input.context, *plan);
	};
	OptimizerExtension::Register(config, optimizer);

	RegisterSettings(config);
	if (!db.GetLogManager().LookupLogType(LOG_TYPE)) {
		db.GetLogManager().RegisterLogType(make_uniq<LogType>(LOG_TYPE, LogLevel::LOG_INFO));
	}
	ExtensionLoader loader(db, "ducklake");
	RegisterSecret(loader);
	RegisterFunctions(loader);
	ExtendSequenceFunctions(loader);
}

} // namespace ducklake
