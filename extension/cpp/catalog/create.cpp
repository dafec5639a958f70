// Describes CREATE and DROP statements to the lake.
#include "catalog/clauses.hpp"
#include "catalog/constraints.hpp"
#include "catalog/macros.hpp"

namespace ducklake {

//! A copied table also lists the tables that refer to it, which say so themselves.
static bool IsParentsSide(const Constraint &constraint) {
	return constraint.type == ConstraintType::FOREIGN_KEY &&
	       constraint.Cast<ForeignKeyConstraint>().info.type == ForeignKeyType::FK_TYPE_PRIMARY_KEY_TABLE;
}

optional_ptr<CatalogEntry> LakeSchema::CreateTable(CatalogTransaction catalog_transaction,
                                                   BoundCreateTableInfo &bound) {
	auto &info = bound.Base();
	NewTable table {Std(NameOf(info)),
	                {},
	                {},
	                PartitionKeys(info.partition_keys),
	                {},
	                ToText(info.comment),
	                OptionsOf(catalog_transaction.GetContext(), info.options)};
	for (auto &column : info.columns.Logical()) {
		table.columns.push_back(ColumnOf(column));
		auto &clause = table.columns.back().default_clause;
		if (clause.kind == DefaultKind::Expression && StoredType(column.Type()) != column.Type()) {
			clause = FoldedDefault(catalog_transaction.GetContext(), *this, column.DefaultValue(), column.Type());
		}
	}
	for (auto &constraint : info.constraints) {
		if (constraint->type == ConstraintType::NOT_NULL) {
			table.columns[constraint->Cast<NotNullConstraint>().index.index].is_required = true;
		} else if (!IsParentsSide(*constraint)) {
			table.constraints.push_back(ConstraintOf(*constraint, NameOf(info), info.columns));
		}
	}
	for (auto &key : info.sort_keys) {
		table.sort_by.push_back({StoredText(*key), false, false});
	}
	transaction.session->create_table(transaction.engine, id, table, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::TABLE_ENTRY, NameOf(info));
}

optional_ptr<CatalogEntry> LakeSchema::CreateView(CatalogTransaction catalog_transaction, CreateViewInfo &info) {
	NewView view {Std(NameOf(info)), StoredText(*info.query->node), Texts(info.aliases), ToText(info.comment), {},
	              IsSecure(info)};
	for (auto &[column, comment] : info.column_comments_map) {
		if (!comment.IsNull()) {
			view.column_comments.push_back({Std(column), comment.ToString()});
		}
	}
	transaction.session->create_view(transaction.engine, id, view, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::VIEW_ENTRY, NameOf(info));
}

optional_ptr<CatalogEntry> LakeSchema::CreateFunction(CatalogTransaction catalog_transaction,
                                                      CreateFunctionInfo &info) {
	if (info.type != CatalogType::MACRO_ENTRY && info.type != CatalogType::TABLE_MACRO_ENTRY) {
		Refuse(Unsupported::Function);
	}
	MacroInfo macro {0, Std(NameOf(info)), info.type == CatalogType::TABLE_MACRO_ENTRY, {}};
	for (auto &function : info.Cast<CreateMacroInfo>().macros) {
		macro.overloads.push_back(OverloadOf(catalog_transaction.GetContext(), *function));
	}
	transaction.session->create_macro(transaction.engine, id, macro, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, info.type, NameOf(info));
}

void LakeSchema::DropEntry(ClientContext &, DropInfo &info) {
	transaction.session->drop_entry(transaction.engine, id, Std(NameOf(info)), KindOf(info.type), info.cascade);
}

} // namespace ducklake
