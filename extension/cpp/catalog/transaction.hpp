// A transaction on a lake, as one of DuckDB's.
#pragma once

#include "catalog/catalog.hpp"
#include "engine/threads.hpp"

namespace ducklake {

class LakeSchema;

//! Owns the catalog entries that it has handed to DuckDB. They are cheap views of the lake's own definitions.
class LakeTransaction : public Transaction {
public:
	LakeTransaction(TransactionManager &manager, ClientContext &context, LakeCatalog &catalog);
	~LakeTransaction() override;

	static LakeTransaction &Get(ClientContext &context, Catalog &catalog);
	static LakeTransaction &Get(ClientContext &context, const string &lake);

	int64_t Resolve(const EntryLookupInfo &lookup);
	//! An empty path stands for the default schema.
	optional_ptr<LakeSchema> FindSchema(const SchemaPath &path, int64_t at, OnEntryNotFound if_not_found);
	LakeSchema &Entry(const SchemaInfo &schema);
	CatalogEntry &Entry(LakeSchema &schema, const Relation &relation, int64_t at);
	CatalogEntry &Entry(LakeSchema &schema, const MacroInfo &macro);
	optional_ptr<CatalogEntry> ShortForm(LakeSchema &schema, const string &name);
	shared_ptr<SideWork> StartSideWork(ClientContext &context, std::function<void()> work);
	//! A connection that closes rolls back before it ends its query.
	void StopSideWork();
	CatalogEntry &Remember(const string &key, const std::function<unique_ptr<CatalogEntry>()> &make);
	bool IsExporting(ClientContext &context) const;

	LakeCatalog &catalog;
	Engine engine;
	rust::Box<Session> session;
	std::shared_ptr<map<string, unique_ptr<FunctionData>>> serialized_scans;
	//! The operators of the present statement that have yet to hand over their rows. The last has the keys checked.
	atomic<int64_t> unfinished_writers {0};
	//! The last ALTER added a column with DEFAULT NULL.
	bool has_added_placeholder = false;
	//! The last query that was an EXPORT DATABASE, and the definitions for it, in order.
	idx_t exporting_query = MAXIMUM_QUERY_ID;
	vector<unique_ptr<CatalogEntry>> exported;

private:
	struct LatestEntry {
		string key;
		idx_t query;
	};

	void ForgetEarlier(LakeSchema &schema, CatalogEntry &entry, const string &key);

	mutex lock;
	//! By the schema and name of a table.
	map<pair<int64_t, string>, LatestEntry> latest;
	unordered_map<string, unique_ptr<CatalogEntry>> entries;
	vector<shared_ptr<SideWork>> side_work;
};

unique_ptr<TransactionManager> MakeTransactionManager(AttachedDatabase &db, LakeCatalog &catalog);

} // namespace ducklake
