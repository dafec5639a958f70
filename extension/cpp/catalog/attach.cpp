// ATTACH, of a lake and of the window onto its catalog.
#include "catalog/transaction.hpp"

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
	AttachRequest request {
	    name, info.path, {}, db.IsReadOnly(), info.options.count("read_write") || info.options.count("readwrite")};
	// They may hold passwords, and DuckDB would list whatever stays here.
	for (auto &[option, value] : std::exchange(options.options, {})) {
		request.options.push_back(ToArgument(option, value));
	}
	auto lake = make_uniq<LakeCatalog>(db, attach(Engine(context), request));
	lake->maintainer->Enrol(context);
	db.tags["data_path"] = Std(lake->info.data_path);
	if (lake->info.is_read_only) {
		db.SetReadOnlyDatabase();
	}
	if (!lake->info.window_name.empty()) {
		AttachWindow(context, *lake);
	}
	return std::move(lake);
}

void RegisterStorage(DBConfig &config) {
	auto storage = make_shared_ptr<StorageExtension>();
	storage->attach = Attach;
	storage->create_transaction_manager = [](optional_ptr<StorageExtensionInfo>, AttachedDatabase &attached,
	                                         Catalog &catalog) {
		return MakeTransactionManager(attached, catalog.Cast<LakeCatalog>());
	};
	StorageExtension::Register(config, "ducklake", std::move(storage));
}

} // namespace ducklake
