#include "catalog/transaction.hpp"

#include "catalog/entries.hpp"
#include "functions/functions.hpp"

namespace ducklake {

LakeTransaction::LakeTransaction(TransactionManager &manager, ClientContext &context, LakeCatalog &catalog)
    : Transaction(manager, context), catalog(catalog), engine(context, Std(catalog.GetName())),
      session(catalog.attachment->begin(Std(catalog.GetName()))),
      serialized_scans(std::make_shared<map<string, unique_ptr<FunctionData>>>()) {
}

LakeTransaction::~LakeTransaction() = default;

LakeTransaction &LakeTransaction::Get(ClientContext &context, Catalog &catalog) {
	return Transaction::Get(context, catalog).Cast<LakeTransaction>();
}

LakeTransaction &LakeTransaction::Get(ClientContext &context, const string &lake) {
	auto database = DatabaseManager::Get(context).GetDatabase(context, ToName(lake));
	if (!database) {
		throw BinderException("Failed to find attached database \"%s\"", lake);
	}
	if (!StringUtil::StartsWith(database->GetCatalog().GetCatalogType(), "ducklake")) {
		throw BinderException("Attached database \"%s\" does not refer to a DuckLake database", lake);
	}
	return Get(context, database->GetCatalog());
}

int64_t LakeTransaction::Resolve(const EntryLookupInfo &lookup) {
	auto at = lookup.GetAtClause();
	return at ? session->resolve(engine, Std(at->Unit()), at->GetValue().ToString()) : PRESENT;
}

CatalogEntry &LakeTransaction::Remember(const string &key, const std::function<unique_ptr<CatalogEntry>()> &make) {
	unique_lock<mutex> guard(lock);
	if (auto known = entries.find(key); known != entries.end()) {
		return *known->second;
	}
	// Making an entry can bind a type, which looks up others.
	guard.unlock();
	auto made = make();
	guard.lock();
	return *entries.try_emplace(key, std::move(made)).first->second;
}

optional_ptr<LakeSchema> LakeTransaction::FindSchema(const SchemaPath &path, int64_t at, OnEntryNotFound if_not_found) {
	auto name = Texts(path.empty() ? SchemaPath {ToName(catalog.info.default_schema)} : path);
	bool must_exist = if_not_found == OnEntryNotFound::THROW_EXCEPTION;
	for (auto &schema : session->schema(engine, Slice(name), at, must_exist)) {
		return &Entry(schema);
	}
	if (must_exist) {
		throw BinderException("Schema \"%s\" not found in DuckLakeCatalog \"%s\"", Dotted(name),
		                      Std(catalog.GetName()));
	}
	return nullptr;
}

LakeSchema &LakeTransaction::Entry(const SchemaInfo &schema) {
	LakeSchema *entry = nullptr;
	for (idx_t depth = 0; depth < schema.ids.size(); depth++) {
		auto make = [&, parent = entry] {
			CreateSchemaInfo info;
			SetName(info, ToName(schema.names[depth]));
			return make_uniq<LakeSchema>(*this, info, parent, schema.ids[depth]);
		};
		entry = &Remember("schema " + std::to_string(schema.ids[depth]), make).Cast<LakeSchema>();
	}
	return *entry;
}

CatalogEntry &LakeTransaction::Entry(LakeSchema &schema, const Relation &relation, int64_t at) {
	auto key = std::to_string(relation.identity()) + " " + std::to_string(at);
	auto &entry = Remember(key, [&] { return MakeEntry(schema, relation); });
	// The entries of indexes count on that of their table to last.
	if (at == PRESENT && entry.type == CatalogType::TABLE_ENTRY && !entry.Cast<LakeTable>().HasIndexes()) {
		ForgetEarlier(schema, entry, key);
	}
	return entry;
}

//! Or each ALTER would leave a copy of all columns until the commit. No plan outlasts its query.
void LakeTransaction::ForgetEarlier(LakeSchema &schema, CatalogEntry &entry, const string &key) {
	auto query = engine.Context().transaction.GetActiveQuery();
	lock_guard<mutex> guard(lock);
	auto earlier = std::exchange(latest[{schema.id, Std(entry.name)}], {key, query});
	if (earlier.key != key && earlier.query != query) {
		entries.erase(earlier.key);
	}
}

CatalogEntry &LakeTransaction::Entry(LakeSchema &schema, const MacroInfo &macro) {
	return Remember("macro " + std::to_string(macro.id), [&] { return MakeEntry(schema, macro); });
}

optional_ptr<CatalogEntry> LakeTransaction::ShortForm(LakeSchema &schema, const string &name) {
	if (!HasShortForm(name)) {
		return nullptr;
	}
	return Remember("function " + std::to_string(schema.id) + " " + name, [&] { return MakeShortForm(schema, name); });
}

shared_ptr<SideWork> LakeTransaction::StartSideWork(ClientContext &context, std::function<void()> work) {
	lock_guard<mutex> guard(lock);
	return side_work.emplace_back(make_shared_ptr<SideWork>(context, std::move(work)));
}

void LakeTransaction::StopSideWork() {
	unique_lock<mutex> guard(lock);
	auto started = std::move(side_work);
	guard.unlock();
	for (auto &work : started) {
		work->Stop();
	}
}

class LakeTransactionManager : public TransactionManager {
public:
	LakeTransactionManager(AttachedDatabase &db, LakeCatalog &catalog) : TransactionManager(db), catalog(catalog) {
	}

	Transaction &StartTransaction(ClientContext &context) override {
		WatchForFailedStatements(context);
		catalog.maintainer->Enrol(context);
		auto transaction = make_uniq<LakeTransaction>(*this, context, catalog);
		transaction->session->begin(transaction->engine);
		lock_guard<mutex> guard(lock);
		auto &place = open[transaction.get()];
		place = std::move(transaction);
		return *place;
	}

	ErrorData CommitTransaction(ClientContext &context, Transaction &transaction) override {
		auto ended = Take(transaction);
		try {
			ended->session->commit(ended->engine);
		} catch (std::exception &error) {
			return ErrorData(error);
		}
		if (!catalog.info.is_window) {
			catalog.maintainer->Wake(context, db);
		}
		return ErrorData();
	}

	void RollbackTransaction(Transaction &transaction) override {
		auto ended = Take(transaction);
		ended->StopSideWork();
		ended->session->rollback(ended->engine);
	}

	void Checkpoint(ClientContext &context, bool) override {
		auto &transaction = LakeTransaction::Get(context, catalog);
		transaction.session->checkpoint(transaction.engine);
	}

private:
	unique_ptr<LakeTransaction> Take(Transaction &transaction) {
		lock_guard<mutex> guard(lock);
		return std::move(open.extract(&transaction).mapped());
	}

	LakeCatalog &catalog;
	mutex lock;
	unordered_map<Transaction *, unique_ptr<LakeTransaction>> open;
};

unique_ptr<TransactionManager> MakeTransactionManager(AttachedDatabase &db, LakeCatalog &catalog) {
	return make_uniq<LakeTransactionManager>(db, catalog);
}

} // namespace ducklake
