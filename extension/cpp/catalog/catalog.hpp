// A lake as one of DuckDB's catalogs.
#pragma once

#include "catalog/maintainer.hpp"

namespace ducklake {

//! Stands for the transaction's own view, in place of a snapshot id.
constexpr int64_t PRESENT = -1;

class LakeCatalog : public CatalogBase {
public:
	LakeCatalog(AttachedDatabase &db, rust::Box<Attachment> attachment);
	~LakeCatalog() override;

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
	bool SupportsNestedSchemas() const override {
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
	const std::shared_ptr<Maintainer> maintainer;
	weak_ptr<AttachedDatabase> window;
};

bool IsLake(Catalog &catalog);
OnConflict ToOnConflict(OnCreateConflict on_conflict);
[[noreturn]] void Refuse(Unsupported what);

//! Lets ATTACH take the type `ducklake`.
void RegisterStorage(DBConfig &config);

} // namespace ducklake
