// What DuckDB's binder asks of a lake's table.
#include "catalog/entries.hpp"
#include "scan/scan.hpp"

namespace ducklake {

LakeTable::LakeTable(LakeSchema &schema, CreateTableInfo &info, rust::Box<Relation> relation)
    : TableBase(schema.catalog, schema, info), transaction(schema.transaction), relation(std::move(relation)) {
}

TableFunction LakeTable::GetScanFunction(ClientContext &, unique_ptr<FunctionData> &bind_data) {
	bind_data = make_uniq<ScanData>(transaction, transaction.session->scan(transaction.engine, *relation), this);
	return ScanFunction();
}

TableStorageInfo LakeTable::GetStorageInfo(ClientContext &) {
	TableStorageInfo info;
	info.cardinality = NumericCast<idx_t>(transaction.session->estimate_rows(transaction.engine, *relation));
	return info;
}

//! An update writes whole rows, so it needs every column.
void LakeTable::BindUpdateConstraints(Binder &, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
                                      ClientContext &) {
	// DuckDB turns ADD COLUMN with a default such as `true` into an ADD with DEFAULT NULL, an UPDATE and a SET DEFAULT.
	bool follows_add =
	    std::exchange(transaction.has_added_placeholder, false) && update.columns.size() == 1 && !update.return_chunk;
	bool sets_all_rows =
	    projection.children.size() == 1 && projection.children[0].get() == &get && projection.expressions.size() == 1;
	if (follows_add && sets_all_rows && projection.expressions[0]->IsFoldable() &&
	    projection.expressions[0]->IsConsistent() &&
	    transaction.session->can_fill(transaction.engine, *relation, update.columns[0].index)) {
		update.bound_defaults[update.columns[0].index] = projection.expressions[0]->Copy();
		update.update_is_del_and_insert = false;
		auto no_rows = make_uniq<LogicalFilter>(make_uniq<BoundConstantExpression>(Value::BOOLEAN(false)));
		no_rows->AddChild(std::move(projection.children[0]));
		projection.children[0] = std::move(no_rows);
		return;
	}
	physical_index_set_t all;
	for (auto &column : GetColumns().Physical()) {
		all.insert(column.Physical());
	}
	LogicalUpdate::BindExtraColumns(*this, get, projection, update, all);
	update.update_is_del_and_insert = true;
}

virtual_column_map_t LakeTable::GetVirtualColumns() const {
	return VirtualColumns();
}

vector<column_t> LakeTable::GetRowIdColumns() const {
	return {PART_COLUMN, POSITION_COLUMN, COLUMN_IDENTIFIER_ROW_ID};
}

} // namespace ducklake
