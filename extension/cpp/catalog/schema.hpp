// A schema of a lake, as one of DuckDB's.
#pragma once

#include "catalog/transaction.hpp"

namespace ducklake {

class LakeSchema : public SchemaBase {
public:
	LakeSchema(LakeTransaction &transaction, CreateSchemaInfo &info, LakeSchema *parent, int64_t id);

	void Scan(ClientContext &context, CatalogType type, const std::function<void(CatalogEntry &)> &callback) override;
	void Scan(CatalogType type, const std::function<void(CatalogEntry &)> &callback) override;
	void ScanForExport(CatalogType type, const std::function<void(CatalogEntry &)> &callback);
	//! For EXPORT and COPY FROM DATABASE. Allows for `main` to exist where it is imported.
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

//! Prepares the definitions if the plan exports a lake.
void NoteExport(Binder &binder, LogicalOperator &plan);

} // namespace ducklake
