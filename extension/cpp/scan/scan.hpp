// The table function that scans a lake table or its changes.
#pragma once

#include "ducklake/src/bridge/scan.rs.h"

namespace ducklake {

class LakeTransaction;
using SharedScan = std::shared_ptr<rust::Box<Scan>>;

struct ScanData : FunctionData {
	ScanData(LakeTransaction &transaction, rust::Box<Scan> scan, optional_ptr<TableCatalogEntry> table);

	unique_ptr<FunctionData> Copy() const override;
	bool Equals(const FunctionData &other) const override;
	bool SupportStatementCache() const override {
		return false;
	}

	const Scan &Plan() const {
		return **scan;
	}
	void Replace(rust::Box<Scan> replacement);
	//! The field behind one of DuckDB's column ids, which may be that of a virtual column.
	const Field &FieldAt(column_t column) const;

	string lake;
	//! For EXPLAIN, which may come after the table's entry is gone.
	string shown_name;
	SharedScan scan;
	bool hides_statistics = false;
	//! For plans. DuckDB drops a filter that all rows of the remaining files pass.
	set<string> file_filters;
	//! Absent until the whole statement is bound.
	std::optional<ScanRole> role;
	//! The commit may repeat its search, so its plan must not depend on the rows that the table has now.
	bool is_watched = false;
	std::shared_ptr<SearchConditions> conditions;
	//! Of the geometries that the filters mention.
	vector<GeometryExtent> filter_boxes;
	optional_ptr<TableCatalogEntry> table;
	std::shared_ptr<rust::Vec<Field>> fields;
	std::weak_ptr<map<string, unique_ptr<FunctionData>>> serialized;
};

constexpr column_t PART_COLUMN = MultiFileReader::COLUMN_IDENTIFIER_FILENAME + 4;
constexpr column_t POSITION_COLUMN = PART_COLUMN + 1;

constexpr char SCAN_FUNCTION[] = "ducklake_scan";

//! Null unless the operator scans a lake's table or its changes.
optional_ptr<ScanData> ScanOf(LogicalOperator &op);
virtual_column_map_t VirtualColumns();
InsertionOrderPreservingMap<string> ScanReport(const GlobalTableFunctionState &scan);
//! Gives a function the callbacks of a scan. Its bind must return a ScanData.
void MakeScan(TableFunction &function);
TableFunction ScanFunction();
void AddOptimizerCallbacks(TableFunction &function);
void AddStatisticsCallbacks(TableFunction &function);
//! The least and the greatest value of a column of numbers, times or text, if they are known without reading rows.
std::optional<pair<Value, Value>> ExtremesOf(ClientContext &context, const ScanData &data, column_t column);

} // namespace ducklake
