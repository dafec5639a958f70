// What DuckDB's binder asks of a lake's table.
#include "catalog/constraints.hpp"
#include "scan/scan.hpp"

namespace ducklake {

LakeTable::LakeTable(LakeSchema &schema, CreateTableInfo &info, const RelationInfo &table, rust::Box<Relation> relation)
    : TableBase(schema.catalog, schema, info), transaction(schema.transaction), relation(std::move(relation)),
      described(table.constraints), layout(Std(table.layout)) {
}

namespace {

//! Only its SQL has the partition and sort keys, which a copy in one of DuckDB's own databases could not take.
struct LaidOutTableInfo : CreateTableInfo {
	string ToString() const override {
		auto sql = CreateTableInfo::ToString();
		return sql.insert(sql.rfind(';'), layout);
	}

	string layout;
};

} // namespace

unique_ptr<CreateInfo> LakeTable::GetInfo() const {
	auto plain = unique_ptr_cast<CreateInfo, CreateTableInfo>(TableBase::GetInfo());
	auto info = make_uniq<LaidOutTableInfo>();
	plain->CopyProperties(*info);
	SetName(*info, schema, name);
	info->columns = std::move(plain->columns);
	for (auto &column : info->columns.Physical()) {
		auto sql = column.HasDefaultValue() ? column.DefaultValue().ToString() : "";
		if (auto portable = Std(without_lake_in_sequences(sql, Std(catalog.GetName()))); portable != sql) {
			info->columns.GetColumnMutable(column.Logical()).SetDefaultValue(ParseExpression(portable));
		}
	}
	info->constraints = std::move(plain->constraints);
	info->layout = layout;
	return std::move(info);
}

TableFunction LakeTable::GetScanFunction(ClientContext &, unique_ptr<FunctionData> &bind_data) {
	bind_data = make_uniq<ScanData>(transaction, transaction.session->scan(transaction.engine, *relation), this);
	return ScanFunction();
}

TableStorageInfo LakeTable::GetStorageInfo(ClientContext &) {
	TableStorageInfo info;
	if (is_listed) {
		info.cardinality = NumericCast<idx_t>(transaction.session->estimate_rows(transaction.engine, *relation));
	}
	info.index_info = IndexInfoOf(described, GetColumns());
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
	    transaction.session->can_fill(transaction.engine, *relation,
	                                  GetColumns().PhysicalToLogical(update.columns[0]).index)) {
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
