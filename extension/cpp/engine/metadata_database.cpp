#include "engine/metadata_database.hpp"

#include <pthread.h>

namespace ducklake {

static mutex users_lock;
//! How many lakes use each database.
static unordered_map<AttachedDatabase *, idx_t> users;

//! DuckDB checkpoints a database that it closes, unless it is invalid. A child would overwrite its parent's blocks
//! and remove its log.
static void InvalidateInChild() {
	for (auto &user : users) {
		ValidChecker::Invalidate(*user.first, "It belongs to the process of which this one is a fork");
	}
	users_lock.unlock();
}

std::unique_ptr<MetadataDatabase> Engine::AttachMetadata(rust::Str name, rust::Str path,
                                                         rust::Slice<const Pair> options) const {
	AttachInfo info;
	info.name = ToName(name);
	info.path = Std(path);
	for (auto &option : options) {
		info.options[Std(option.name)] = Value(Std(option.value));
	}
	AttachOptions parsed(info.options, DBConfig::GetConfig(db).options.access_mode);
	// DuckDB opens a file once, so a lake that is attached twice shares it.
	shared_ptr<AttachedDatabase> attached;
	for (auto &other : DatabaseManager::Get(db).GetDatabases()) {
		lock_guard<mutex> guard(users_lock);
		if (users.count(other.get()) && other->GetCatalog().GetDBPath() == info.path &&
		    !other->GetCatalog().InMemory()) {
			attached = other;
		} else if (users.count(other.get()) && StringUtil::CIEquals(Std(other->GetName()), Std(name))) {
			info.on_conflict = OnCreateConflict::REPLACE_ON_CONFLICT;
		}
	}
	if (attached && ValidChecker::IsInvalidated(*attached)) {
		throw IOException("%s", ValidChecker::InvalidatedMessage(*attached));
	}
	if (attached && attached->IsReadOnly() && parsed.access_mode != AccessMode::READ_ONLY) {
		throw InvalidInputException("It is attached read-only already. Detach that lake first");
	}
	if (!attached) {
		// Without a type, DuckDB would take a SQLite file too, through another extension.
		parsed.db_type = "duckdb";
		attached = DatabaseManager::Get(db).AttachDatabase(Context(), info, parsed);
	}
	return std::make_unique<MetadataDatabase>(std::move(attached));
}

MetadataDatabase::MetadataDatabase(shared_ptr<AttachedDatabase> attached_p) : attached(std::move(attached_p)) {
	static std::once_flag installed;
	std::call_once(installed,
	               [] { pthread_atfork([] { users_lock.lock(); }, [] { users_lock.unlock(); }, InvalidateInChild); });
	lock_guard<mutex> guard(users_lock);
	users[attached.get()]++;
}

MetadataDatabase::~MetadataDatabase() {
	Leave();
}

bool MetadataDatabase::Leave() const {
	lock_guard<mutex> guard(users_lock);
	return !has_left.exchange(true) && --users[attached.get()] == 0 && users.erase(attached.get());
}

void MetadataDatabase::Release(const Engine &engine) const {
	auto &manager = DatabaseManager::Get(attached->GetDatabase());
	if (Leave() && manager.GetDatabase(attached->GetName()) == attached) {
		manager.DetachDatabase(engine.Context(), attached->GetName(), OnEntryNotFound::RETURN_NULL);
	}
}

size_t MetadataDatabase::Identity() const {
	return reinterpret_cast<size_t>(attached.get());
}

rust::String MetadataDatabase::Name() const {
	return Std(attached->GetName());
}

uint64_t MetadataDatabase::LastCommit() const {
	return DuckTransactionManager::Get(*attached).GetLastCommit();
}

std::unique_ptr<MetadataTransaction> MetadataDatabase::Begin() const {
	return std::make_unique<MetadataTransaction>(*attached);
}

MetadataTransaction::MetadataTransaction(AttachedDatabase &attached)
    : attached(attached), connection(attached.GetDatabase()) {
	auto &context = *connection.context;
	context.transaction.SetAutoCommit(false);
	// A transaction that outlasts the lake's DETACH still finds the database by its name.
	auto owner = attached.shared_from_this();
	MetaTransaction::Get(context).UseDatabase(owner);
	context.client_data->catalog_search_path->Set(CatalogSearchEntry(attached.GetName(), DEFAULT_SCHEMA),
	                                              CatalogSetPathType::SET_DIRECTLY);
}

void MetadataTransaction::Query(rust::Str sql, rust::Slice<const Cell> parameters) {
	NameMap<BoundParameterData> values;
	auto statements = connection.ExtractStatements(Std(sql));
	for (idx_t i = 0; i < parameters.size(); i++) {
		auto name = ToName(std::to_string(i + 1));
		if (statements[0]->named_param_map.count(name)) {
			values.emplace(name, BoundParameterData(ToValue(parameters[i])));
		}
	}
	result = RunStatement(connection, std::move(statements[0]), values);
}

size_t MetadataTransaction::Fetch() {
	chunk = result->Fetch();
	return chunk && chunk->size() > 0 ? reinterpret_cast<size_t>(chunk.get()) : 0;
}

optional_ptr<TableCatalogEntry> MetadataTransaction::Find(rust::Str schema, rust::Str table,
                                                          OnEntryNotFound if_missing) {
	auto &context = *connection.context;
	auto found = attached.GetCatalog().GetSchema(context, ToName(schema), if_missing);
	auto entry = found ? found->GetEntry(found->GetCatalogTransaction(context), CatalogType::TABLE_ENTRY, ToName(table))
	                   : nullptr;
	if (entry && entry->type == CatalogType::TABLE_ENTRY) {
		return &entry->Cast<TableCatalogEntry>();
	}
	if (if_missing == OnEntryNotFound::THROW_EXCEPTION) {
		throw CatalogException("The catalog has no table %s", Std(table));
	}
	return nullptr;
}

//! Appending to the table's storage spares planning and running an INSERT.
void MetadataTransaction::Append(rust::Str schema, rust::Str table, size_t row_count, rust::Slice<const Cell> cells) {
	auto &context = *connection.context;
	auto &entry = Find(schema, table, OnEntryNotFound::THROW_EXCEPTION)->Cast<DuckTableEntry>();
	MetaTransaction::Get(context).ModifyDatabase(attached, DatabaseModificationType::INSERT_DATA);
	DataChunk rows;
	rows.Initialize(context, entry.GetTypes(), row_count);
	FillChunk(rows, row_count, cells);
	entry.GetStorage().LocalAppend(entry, context, rows, Binder::CreateBinder(context)->BindConstraints(entry));
}

int64_t MetadataTransaction::StoredRows(rust::Str schema, rust::Str table) {
	auto entry = Find(schema, table, OnEntryNotFound::RETURN_NULL);
	if (!entry) {
		return -1;
	}
	auto &storage = entry->GetStorage();
	auto own = LocalStorage::Get(*connection.context, attached).AddedRows(storage);
	return NumericCast<int64_t>(storage.GetTotalRows() + own);
}

void MetadataTransaction::Commit() {
	connection.context->transaction.Commit();
}

} // namespace ducklake
