// A lake as one of DuckDB's catalogs.
#pragma once

#include "threads.hpp"
#include "values.hpp"

namespace ducklake {

//! Stands for the transaction's own view, in place of a snapshot id.
constexpr int64_t PRESENT = -1;

class LakeCatalog : public Catalog {
public:
	LakeCatalog(AttachedDatabase &db, rust::Box<Attachment> attachment);

	void Initialize(bool) override {
	}
	string GetCatalogType() override;
	OptionalName GetDefaultSchema() const override;
	optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction transaction, CreateSchemaInfo &info) override;
	void DropSchema(ClientContext &context, DropInfo &info) override;
	optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction, const EntryLookupInfo &lookup,
	                                              OnEntryNotFound if_not_found) override;
	void ScanSchemas(ClientContext &context, std::function<void(SchemaCatalogEntry &)> callback) override;
	ErrorData SupportsCreateTable(BoundCreateTableInfo &info) override;
	unique_ptr<LogicalOperator> BindCreateIndex(Binder &, CreateStatement &, TableCatalogEntry &,
	                                            unique_ptr<LogicalOperator>) override;
	unique_ptr<LogicalOperator> BindAlterAddIndex(Binder &, TableCatalogEntry &, unique_ptr<LogicalOperator>,
	                                              unique_ptr<CreateIndexInfo>, unique_ptr<AlterTableInfo>) override;

	PhysicalOperator &PlanCreateTableAs(ClientContext &context, PhysicalPlanGenerator &planner, LogicalCreateTable &op,
	                                    PhysicalOperator &plan) override;
	PhysicalOperator &PlanInsert(ClientContext &context, PhysicalPlanGenerator &planner, LogicalInsert &op,
	                             optional_ptr<PhysicalOperator> plan) override;
	PhysicalOperator &PlanDelete(ClientContext &context, PhysicalPlanGenerator &planner, LogicalDelete &op) override;
	PhysicalOperator &PlanDelete(ClientContext &context, PhysicalPlanGenerator &planner, LogicalDelete &op,
	                             PhysicalOperator &plan) override;
	PhysicalOperator &PlanUpdate(ClientContext &context, PhysicalPlanGenerator &planner, LogicalUpdate &op,
	                             PhysicalOperator &plan) override;
	PhysicalOperator &PlanMergeInto(ClientContext &context, PhysicalPlanGenerator &planner, LogicalMergeInto &op,
	                                PhysicalOperator &plan) override;

	DatabaseSize GetDatabaseSize(ClientContext &context) override;
	bool InMemory() override {
		return false;
	}
	string GetDBPath() override {
		return Std(info.path);
	}
	bool SupportsTimeTravel() const override {
		return !info.is_window;
	}
	bool IsEncrypted() const override {
		return info.is_encrypted;
	}
	//! ATTACH OR REPLACE always attaches anew, so that its options count.
	bool HasConflictingAttachOptions(const string &, const AttachOptions &) override {
		return true;
	}
	void OnDetach(ClientContext &context) override;

	rust::Box<Attachment> attachment;
	const AttachmentInfo info;
	weak_ptr<AttachedDatabase> window;
};

class LakeSchema;

//! Owns the catalog entries that it has handed to DuckDB. They are cheap views of the lake's own definitions.
class LakeTransaction : public Transaction {
public:
	LakeTransaction(TransactionManager &manager, ClientContext &context, LakeCatalog &catalog);
	~LakeTransaction() override;

	static LakeTransaction &Get(ClientContext &context, Catalog &catalog);
	static LakeTransaction &Get(ClientContext &context, const string &lake);

	int64_t Resolve(const EntryLookupInfo &lookup);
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
	//! The last ALTER added a column with DEFAULT NULL.
	bool has_added_placeholder = false;
	//! The last query that was an EXPORT DATABASE, and the definitions for it, in order.
	idx_t exporting_query = MAXIMUM_QUERY_ID;
	vector<unique_ptr<CatalogEntry>> exported;

private:
	mutex lock;
	unordered_map<string, unique_ptr<CatalogEntry>> entries;
	vector<shared_ptr<SideWork>> side_work;
};

class LakeSchema : public SchemaCatalogEntry {
public:
	LakeSchema(LakeTransaction &transaction, CreateSchemaInfo &info, int64_t id);

	void Scan(ClientContext &context, CatalogType type, const std::function<void(CatalogEntry &)> &callback) override;
	void Scan(CatalogType type, const std::function<void(CatalogEntry &)> &callback) override;
	void ScanForExport(CatalogType type, const std::function<void(CatalogEntry &)> &callback);
	//! Allows for `main` to exist where it is imported.
	unique_ptr<CreateInfo> GetInfo() const override;
	optional_ptr<CatalogEntry> LookupEntry(CatalogTransaction, const EntryLookupInfo &lookup) override;
	SimilarCatalogEntry GetSimilarEntry(CatalogTransaction, const EntryLookupInfo &lookup) override;
	optional_ptr<CatalogEntry> CreateTable(CatalogTransaction, BoundCreateTableInfo &info) override;
	optional_ptr<CatalogEntry> CreateView(CatalogTransaction, CreateViewInfo &info) override;
	optional_ptr<CatalogEntry> CreateFunction(CatalogTransaction, CreateFunctionInfo &info) override;
	void DropEntry(ClientContext &context, DropInfo &info) override;
	void Alter(CatalogTransaction, AlterInfo &info) override;
	//! Makes all of the changes to one table, or none.
	void AlterTable(ClientContext &context, const vector<unique_ptr<AlterInfo>> &steps);

	optional_ptr<CatalogEntry> CreateIndex(CatalogTransaction, CreateIndexInfo &, TableCatalogEntry &) override;
	optional_ptr<CatalogEntry> CreateSequence(CatalogTransaction, CreateSequenceInfo &) override;
	optional_ptr<CatalogEntry> CreateType(CatalogTransaction, CreateTypeInfo &) override;
	optional_ptr<CatalogEntry> CreateTableFunction(CatalogTransaction, CreateTableFunctionInfo &) override;
	optional_ptr<CatalogEntry> CreateCopyFunction(CatalogTransaction, CreateCopyFunctionInfo &) override;
	optional_ptr<CatalogEntry> CreatePragmaFunction(CatalogTransaction, CreatePragmaFunctionInfo &) override;
	optional_ptr<CatalogEntry> CreateCollation(CatalogTransaction, CreateCollationInfo &) override;

	LakeTransaction &transaction;
	const int64_t id;
};

class LakeTable : public TableBase {
public:
	LakeTable(LakeSchema &schema, CreateTableInfo &info, rust::Box<Relation> relation);

	TableFunction GetScanFunction(ClientContext &context, unique_ptr<FunctionData> &bind_data) override;
	unique_ptr<BaseStatistics> GetStatistics(ClientContext &, column_t) override {
		return nullptr;
	}
	TableStorageInfo GetStorageInfo(ClientContext &context) override;
	void BindUpdateConstraints(Binder &, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
	                           ClientContext &) override;
	virtual_column_map_t GetVirtualColumns() const override;
	vector<column_t> GetRowIdColumns() const override;

	LakeTransaction &transaction;
	rust::Box<Relation> relation;
};

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const Relation &relation);
unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const MacroInfo &macro);
unique_ptr<CreateInfo> InfoOf(LakeSchema &schema, const Definition &definition);

unique_ptr<CatalogEntry> MakeShortForm(LakeSchema &schema, const string &name);
bool HasShortForm(const string &name);
bool IsLake(Catalog &catalog);
OnConflict ToOnConflict(OnCreateConflict on_conflict);
[[noreturn]] void Refuse(Unsupported what);

unique_ptr<TransactionManager> MakeTransactionManager(AttachedDatabase &db, LakeCatalog &catalog);
//! From now on, for Engine::HasFailedStatement.
void WatchForFailedStatements(ClientContext &context);
void RegisterFunctions(ExtensionLoader &loader);
void RegisterStatements(DBConfig &config);
//! Puts the plan of one of our statements in the place of what stands for it.
void BindOwnStatement(Binder &binder, BoundStatement &statement);
unique_ptr<LogicalOperator> BindAppend(Binder &binder, LakeTransaction &transaction, const Call &call,
                                       TableIndex bind_index);
//! Prepares the definitions if the plan exports a lake.
void NoteExport(Binder &binder, LogicalOperator &plan);
//! Gives DELETE ... RETURNING the columns that DuckDB would fetch from its own storage.
void AddReturnedColumns(LogicalOperator &plan);
//! A change in a WITH clause and another to the same table would each start from the old rows, and could both keep one.
void RefuseOverlappingChanges(LogicalOperator &plan);

} // namespace ducklake
