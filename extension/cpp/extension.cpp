// Registers the storage type, its settings and its secrets.
#include "call.hpp"

namespace ducklake {

//! Hands the window onto a catalog to the ATTACH that is run for it, on the same thread.
static thread_local std::optional<rust::Box<Attachment>> pending_window;

static void AttachWindow(ClientContext &context, LakeCatalog &lake) {
	auto &manager = DatabaseManager::Get(context);
	AttachInfo info;
	info.name = ToName(lake.info.window_name);
	auto old = manager.GetDatabase(info.name);
	if (old && (old->GetVisibility() == AttachVisibility::HIDDEN ||
	            old->GetCatalog().GetCatalogType() == "ducklake_metadata")) {
		manager.DetachDatabase(context, info.name, OnEntryNotFound::RETURN_NULL);
	}
	AttachOptions options({{"type", Value("ducklake")}, {"hidden", Value::BOOLEAN(lake.info.window_is_hidden)}},
	                      AccessMode::READ_ONLY);
	pending_window = lake.attachment->window();
	try {
		lake.window = manager.AttachDatabase(context, info, options);
	} catch (...) {
		pending_window.reset();
		throw;
	}
}

static unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo>, ClientContext &context, AttachedDatabase &db,
                                  const string &name, AttachInfo &info, AttachOptions &options) {
	if (pending_window) {
		return make_uniq<LakeCatalog>(db, *std::exchange(pending_window, std::nullopt));
	}
	if (info.on_conflict == OnCreateConflict::ERROR_ON_CONFLICT &&
	    DatabaseManager::Get(context).GetDatabase(ToName(name))) {
		throw BinderException("Failed to attach database: database with name \"%s\" already exists", name);
	}
	vector<Argument> arguments;
	// They may hold passwords, and DuckDB would list whatever stays here.
	for (auto &[option, value] : std::exchange(options.options, {})) {
		arguments.push_back(ToArgument(option, value));
	}
	auto lake = make_uniq<LakeCatalog>(db, attach(Engine(context), name, info.path, Slice(arguments), db.IsReadOnly(),
	                                              info.options.count("read_write") || info.options.count("readwrite")));
	db.tags["data_path"] = Std(lake->info.data_path);
	if (lake->info.is_read_only) {
		db.SetReadOnlyDatabase();
	}
	if (!lake->info.window_name.empty()) {
		AttachWindow(context, *lake);
	}
	return std::move(lake);
}

static unique_ptr<BaseSecret> CreateSecret(ClientContext &, CreateSecretInput &input) {
	auto required = Std(secret_parameters()[0].name);
	if (!input.options.count(required)) {
		throw InvalidInputException("A secret of TYPE ducklake requires %s", required);
	}
	auto secret = make_uniq<KeyValueSecret>(input.scope, input.type, input.provider, input.name);
	for (auto &[name, value] : input.options) {
		secret->secret_map[ToName(name)] = value;
		if (may_hold_password(ToArgument(name, value))) {
			secret->redact_keys.insert(ToName(name));
		}
	}
	return std::move(secret);
}

static void RegisterSecret(ExtensionLoader &loader) {
	SecretType type;
	type.name = "ducklake";
	type.deserializer = KeyValueSecret::Deserialize<KeyValueSecret>;
	type.default_provider = "config";
	loader.RegisterSecretType(type);
	CreateSecretFunction function {"ducklake", "config", CreateSecret, {}};
	for (auto &parameter : secret_parameters()) {
		auto is_map = parameter.value == "MAP";
		function.named_parameters[ToName(parameter.name)] =
		    is_map ? LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR) : NamedType(Std(parameter.value));
	}
	loader.RegisterFunction(function);
}

static void CheckSize(ClientContext &, SetScope, Value &value) {
	if (!value.IsNull()) {
		check_size(value.ToString());
	}
}

static void CheckIsolation(ClientContext &, SetScope, Value &value) {
	check_isolation(value.ToString());
}

rust::String LinkedVersion() {
	return DuckDB::LibraryVersion();
}

void RegisterExtension(size_t database) {
	auto &db = *reinterpret_cast<DatabaseWrapper *>(database)->database->instance;
	auto &config = DBConfig::GetConfig(db);
	auto storage = make_shared_ptr<StorageExtension>();
	storage->attach = Attach;
	storage->create_transaction_manager = [](optional_ptr<StorageExtensionInfo>, AttachedDatabase &attached,
	                                         Catalog &catalog) {
		return MakeTransactionManager(attached, catalog.Cast<LakeCatalog>());
	};
	StorageExtension::Register(config, "ducklake", std::move(storage));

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

	for (auto &setting : setting_declarations()) {
		auto type = NamedType(Std(setting.type_name));
		bool is_isolation = setting.kind == SettingKind::Isolation;
		config.AddExtensionOption(ToName(setting.name), Std(setting.description), type,
		                          FromText(setting.default_text, type),
		                          is_isolation                        ? CheckIsolation
		                          : setting.kind == SettingKind::Size ? CheckSize
		                                                              : nullptr,
		                          is_isolation ? SetScope::SESSION : SetScope::GLOBAL);
	}
	ExtensionLoader loader(db, "ducklake");
	RegisterSecret(loader);
	RegisterFunctions(loader);
}

} // namespace ducklake
