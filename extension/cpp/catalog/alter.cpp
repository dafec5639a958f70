// Describes ALTER and COMMENT statements to Rust, which makes or refuses the changes.
#include "catalog/clauses.hpp"
#include "catalog/schema.hpp"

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

//! Binding an expression now also keeps out a default that would fail every insert.
static DefaultClause FoldedDefault(ClientContext &context, const ParsedExpression &expression,
                                   const LogicalType &type) {
	auto clause = DefaultOf(expression);
	if (clause.kind == DefaultKind::Literal) {
		return clause;
	}
	if (auto value = Fold(context, expression, type)) {
		clause.is_constant = true;
		clause.value = ToText(*value);
	}
	return clause;
}

static Alter Addition(ClientContext &context, const vector<SqlName> &parent, const ColumnDefinition &column) {
	auto alter = Alteration(AlterKind::AddColumn, parent);
	alter.column = ColumnOf(column);
	if (alter.column.default_clause.kind != DefaultKind::None) {
		alter.column.default_clause = FoldedDefault(context, column.DefaultValue(), column.Type());
	}
	return alter;
}

static bool IsPlainCast(const ChangeColumnTypeInfo &info) {
	if (info.expression->GetExpressionClass() != ExpressionClass::CAST) {
		return false;
	}
	return OperandOf(info.expression->Cast<CastExpression>()).Equals(ColumnRefExpression(AlteredPath(info)));
}

static Alter TableAlteration(ClientContext &context, AlterTableInfo &info) {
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
		return Conditional(Addition(context, {}, add.new_column), add.if_column_not_exists);
	}
	case AlterTableType::ADD_FIELD: {
		auto &add = info.Cast<AddFieldInfo>();
		return Conditional(Addition(context, add.column_path, add.new_field), add.if_field_not_exists);
	}
	case AlterTableType::REMOVE_COLUMN:
		return Conditional(Alteration(AlterKind::DropColumn, {info.GetColumnName()}),
		                   info.Cast<RemoveColumnInfo>().if_column_exists);
	case AlterTableType::REMOVE_FIELD: {
		auto &remove = info.Cast<RemoveFieldInfo>();
		return Conditional(Alteration(AlterKind::DropColumn, remove.column_path), remove.if_column_exists);
	}
	case AlterTableType::ALTER_COLUMN_TYPE: {
		auto &change = info.Cast<ChangeColumnTypeInfo>();
		if (!IsPlainCast(change)) {
			return Alteration(AlterKind::RetypeUsing, AlteredPath(info));
		}
		auto alter = Alteration(AlterKind::Retype, AlteredPath(info));
		alter.column.field = ToField(Std(AlteredPath(info).back()), change.target_type);
		return alter;
	}
	case AlterTableType::SET_DEFAULT: {
		auto alter = Alteration(AlterKind::SetDefault, AlteredPath(info));
		if (auto &expression = info.Cast<SetDefaultInfo>().expression) {
			alter.column.default_clause = FoldedDefault(context, *expression, LogicalType::INVALID);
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
		return Alteration(AlterKind::Constraint);
	}
}

static Alter AlterationOf(ClientContext &context, AlterInfo &info) {
	switch (info.type) {
	case AlterType::ALTER_TABLE:
		return TableAlteration(context, info.Cast<AlterTableInfo>());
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
		alterations.push_back(AlterationOf(context, *step));
	}
	transaction.session->alter(transaction.engine, id, Std(NameOf(*steps[0])), EntryKind::Table, Slice(alterations));
}

void LakeSchema::Alter(CatalogTransaction catalog_transaction, AlterInfo &info) {
	auto alteration = AlterationOf(catalog_transaction.GetContext(), info);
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
