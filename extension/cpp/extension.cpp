#include "extension.hpp"

#include "catalog/schema.hpp"
#include "functions/call.hpp"
#include "functions/functions.hpp"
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
			RefuseOverlappingChanges(*statement.plan);
			AddReturnedColumns(*statement.plan);
			KeepPositionalCallsInPlace(*statement.plan);
		}
	};
	PlannerExtension::Register(config, planner);
	RegisterStatements(config);

	RegisterSettings(config);
	ExtensionLoader loader(db, "ducklake");
	RegisterSecret(loader);
	RegisterFunctions(loader);
}

} // namespace ducklake
