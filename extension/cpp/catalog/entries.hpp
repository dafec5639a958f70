// DuckDB's catalog entries for the lake's tables, views and macros.
#pragma once

#include "catalog/schema.hpp"

namespace ducklake {

class LakeTable : public TableBase {
public:
	LakeTable(LakeSchema &schema, CreateTableInfo &info, const RelationInfo &table, rust::Box<Relation> relation);

	unique_ptr<CreateInfo> GetInfo() const override;
	TableFunction GetScanFunction(ClientContext &context, unique_ptr<FunctionData> &bind_data) override;
	unique_ptr<BaseStatistics> GetStatistics(ClientContext &, column_t) override {
		return nullptr;
	}
	TableStorageInfo GetStorageInfo(ClientContext &context) override;
	void BindUpdateConstraints(Binder &, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
	                           ClientContext &) override;
	virtual_column_map_t GetVirtualColumns() const override;
	vector<column_t> GetRowIdColumns() const override;
	bool HasIndexes() const;

	LakeTransaction &transaction;
	rust::Box<Relation> relation;
	//! Its constraints and indexes.
	const rust::Vec<TableConstraint> described;
	//! Only a listing needs the number of its rows, which costs a query.
	atomic<bool> is_listed {false};

private:
	const string layout;
};

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const Relation &relation);
unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const MacroInfo &macro);
unique_ptr<CreateInfo> InfoOf(LakeSchema &schema, const Definition &definition);

} // namespace ducklake
