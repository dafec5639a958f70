// Describes ALTER and COMMENT statements to Rust, which makes or refuses the changes.
#include "catalog/clauses.hpp"
#include "catalog/constraints.hpp"

namespace ducklake {

static Alter Alteration(AlterKind kind, const vector<SqlName> &path = {}, Text text = NoText()) {
	Alter alter {};
	alter.kind = kind;
	alter.path = Texts(path);
	alter.text = std::move(text);
	return alter;
}

static Alter Conditional(Alter alter, bool is_conditional) {
	alter.is_conditional = is_conditional;
	return alter;
}

static Alter Addition(ClientContext &context, LakeSchema &schema, const vector<SqlName> &parent,
                      const ColumnDefinition &column) {
	auto alter = Alteration(AlterKind::AddColumn, parent);
	alter.column = ColumnOf(column);
	if (alter.column.default_clause.kind != DefaultKind::None) {
		alter.column.default_clause = FoldedDefault(context, schema, column.DefaultValue(), column.Type());
	}
	return alter;
}

static bool IsPlainCast(const ChangeColumnTypeInfo &info) {
	if (info.expression->GetExpressionClass() != ExpressionClass::CAST) {
		return false;
	}
	return OperandOf(info.expression->Cast<CastExpression>()).Equals(ColumnRefExpression(AlteredPath(info)));
}

//! Null for a view.
static optional_ptr<TableCatalogEntry> AlteredTable(ClientContext &context, LakeSchema &schema, const AlterInfo &info) {
	auto entry = schema.GetEntry(schema.GetCatalogTransaction(context), CatalogType::TABLE_ENTRY, NameOf(info));
	return entry && entry->type == CatalogType::TABLE_ENTRY ? &entry->Cast<TableCatalogEntry>() : nullptr;
}

static Alter Retyping(ClientContext &context, LakeSchema &schema, ChangeColumnTypeInfo &change) {
	auto alter = Alteration(AlterKind::Retype, AlteredPath(change));
	alter.column.field = ToField(Std(AlteredPath(change).back()), change.target_type);
	auto table = AlteredTable(context, schema, change);
	if (table && !IsPlainCast(change)) {
		// Only for its errors.
		vector<LogicalIndex> columns;
		auto copy = change.expression->Copy();
		AlterBinder(*Binder::CreateBinder(context), context, *table, columns, change.target_type).Bind(copy);
		alter.text = SomeText(SqlOverColumns(*change.expression, table->name, table->GetColumns()));
	}
	return alter;
}

static Alter ConstraintAddition(ClientContext &context, LakeSchema &schema, AddConstraintInfo &info) {
	auto table = AlteredTable(context, schema, info);
	if (!table || info.constraint->type != ConstraintType::UNIQUE) {
		return Alteration(AlterKind::Other);
	}
	auto alter = Alteration(AlterKind::AddConstraint);
	alter.constraint = ConstraintOf(*info.constraint, table->name, table->GetColumns());
	return alter;
}

static Alter TableAlteration(ClientContext &context, LakeSchema &schema, AlterTableInfo &info) {
	switch (info.alter_table_type) {
	case AlterTableType::RENAME_TABLE:
		return Alteration(AlterKind::Rename, {}, SomeText(Std(info.Cast<RenameTableInfo>().new_table_name)));
	case AlterTableType::RENAME_COLUMN:
		return Alteration(AlterKind::RenameColumn, {info.Cast<RenameColumnInfo>().old_name},
		                  SomeText(Std(info.Cast<RenameColumnInfo>().new_name)));
	case AlterTableType::RENAME_FIELD:
		return Alteration(AlterKind::RenameColumn, info.Cast<RenameFieldInfo>().column_path,
		                  SomeText(Std(info.Cast<RenameFieldInfo>().new_name)));
	case AlterTableType::ADD_COLUMN: {
		auto &add = info.Cast<AddColumnInfo>();
		return Conditional(Addition(context, schema, {}, add.new_column), add.if_column_not_exists);
	}
	case AlterTableType::ADD_FIELD: {
		auto &add = info.Cast<AddFieldInfo>();
		return Conditional(Addition(context, schema, add.column_path, add.new_field), add.if_field_not_exists);
	}
	case AlterTableType::REMOVE_COLUMN: {
		auto alter = Alteration(AlterKind::DropColumn, {info.GetColumnName()});
		alter.cascade = info.Cast<RemoveColumnInfo>().cascade;
		return Conditional(std::move(alter), info.Cast<RemoveColumnInfo>().if_column_exists);
	}
	case AlterTableType::REMOVE_FIELD: {
		auto &remove = info.Cast<RemoveFieldInfo>();
		return Conditional(Alteration(AlterKind::DropColumn, remove.column_path), remove.if_column_exists);
	}
	case AlterTableType::ALTER_COLUMN_TYPE:
		return Retyping(context, schema, info.Cast<ChangeColumnTypeInfo>());
	case AlterTableType::ADD_CONSTRAINT:
		return ConstraintAddition(context, schema, info.Cast<AddConstraintInfo>());
	case AlterTableType::SET_DEFAULT: {
		auto alter = Alteration(AlterKind::SetDefault, AlteredPath(info));
		if (auto &expression = info.Cast<SetDefaultInfo>().expression) {
			alter.column.default_clause = FoldedDefault(context, schema, *expression, LogicalType::INVALID);
		}
		return alter;
	}
	case AlterTableType::SET_NOT_NULL:
		return Alteration(AlterKind::SetNotNull, AlteredPath(info));
	case AlterTableType::DROP_NOT_NULL:
		return Alteration(AlterKind::DropNotNull, AlteredPath(info));
	case AlterTableType::SET_PARTITIONED_BY: {
		auto alter = Alteration(AlterKind::PartitionBy);
		alter.partition_by = PartitionKeys(info.Cast<SetPartitionedByInfo>().partition_keys);
		return alter;
	}
	case AlterTableType::SET_SORTED_BY: {
		auto alter = Alteration(AlterKind::SortBy);
		for (auto &order : info.Cast<SetSortedByInfo>().orders) {
			alter.sort_by.push_back({StoredText(*order.expression), order.type == OrderType::DESCENDING,
			                         order.null_order == OrderByNullType::NULLS_FIRST});
		}
		return alter;
	}
	case AlterTableType::SET_TABLE_OPTIONS: {
		auto alter = Alteration(AlterKind::SetOptions);
		alter.options = OptionsOf(context, info.Cast<SetTableOptionsInfo>().table_options);
		return alter;
	}
	case AlterTableType::RESET_TABLE_OPTIONS: {
		auto &names = info.Cast<ResetTableOptionsInfo>().table_options;
		return Alteration(AlterKind::ResetOptions, vector<SqlName>(names.begin(), names.end()));
	}
	default:
		return Alteration(AlterKind::Other);
	}
}

static Alter AlterationOf(ClientContext &context, LakeSchema &schema, AlterInfo &info) {
	switch (info.type) {
	case AlterType::ALTER_TABLE:
		return TableAlteration(context, schema, info.Cast<AlterTableInfo>());
	case AlterType::ALTER_VIEW:
		return Alteration(AlterKind::Rename, {}, SomeText(Std(info.Cast<RenameViewInfo>().new_view_name)));
	case AlterType::SET_COMMENT:
		return Alteration(AlterKind::Comment, {}, ToText(info.Cast<SetCommentInfo>().comment_value));
	case AlterType::SET_COLUMN_COMMENT: {
		auto &comment = info.Cast<SetColumnCommentInfo>();
		return Alteration(AlterKind::CommentOnColumn, {comment.column_name}, ToText(comment.comment_value));
	}
	default:
		return Alteration(AlterKind::Other);
	}
}

static bool AddsColumnWithDefaultNull(const Alter &alter) {
	auto &clause = alter.column.default_clause;
	return alter.kind == AlterKind::AddColumn && alter.path.empty() && clause.is_constant && clause.value.is_null;
}

void LakeSchema::AlterTable(ClientContext &context, const vector<unique_ptr<AlterInfo>> &steps) {
	vector<ducklake::Alter> alterations;
	for (auto &step : steps) {
		alterations.push_back(AlterationOf(context, *this, *step));
	}
	transaction.session->alter(transaction.engine, id, Std(NameOf(*steps[0])), EntryKind::Table, Slice(alterations));
}

void LakeSchema::Alter(CatalogTransaction catalog_transaction, AlterInfo &info) {
	auto alteration = AlterationOf(catalog_transaction.GetContext(), *this, info);
	if (alteration.kind == AlterKind::CommentOnColumn && info.GetCatalogType() == CatalogType::VIEW_ENTRY) {
		auto &view = GetEntry(catalog_transaction, CatalogType::VIEW_ENTRY, NameOf(info))->Cast<ViewCatalogEntry>();
		view.BindView(catalog_transaction.GetContext(), BindViewAction::FORCE_REBIND);
		alteration.query_columns = Texts(view.GetColumnInfo()->names);
	}
	transaction.has_added_placeholder = AddsColumnWithDefaultNull(alteration);
	transaction.session->alter(transaction.engine, id, Std(NameOf(info)), KindOf(info.GetCatalogType()),
	                           {&alteration, 1});
}

} // namespace ducklake
