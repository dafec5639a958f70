// Has EXPORT DATABASE write definitions that can be imported in their order.
//
// DuckDB sorts by dependencies only in its own databases. Elsewhere it writes tables, then macros, and then whatever
// else a scan for tables has yielded, in that order. So during an export that scan yields all definitions, as neither.
#include "catalog/entries.hpp"

namespace ducklake {

namespace {

struct ExportedEntry : StandardEntry {
	ExportedEntry(LakeSchema &schema, unique_ptr<CreateInfo> info_p)
	    : StandardEntry(CatalogType::VIEW_ENTRY, schema, schema.catalog, NameOf(*info_p)), info(std::move(info_p)) {
	}

	unique_ptr<CreateInfo> GetInfo() const override {
		return info->Copy();
	}

	unique_ptr<CreateInfo> info;
};

} // namespace

void NoteExport(Binder &binder, LogicalOperator &plan) {
	if (plan.type != LogicalOperatorType::LOGICAL_EXPORT) {
		return;
	}
	auto &context = binder.context;
	auto &catalog = Catalog::GetCatalog(context, ExportedDatabase(plan.Cast<LogicalExport>()));
	if (!IsLake(catalog)) {
		return;
	}
	binder.GetStatementProperties().always_require_rebind = true;
	auto &transaction = LakeTransaction::Get(context, catalog);
	transaction.exported.clear();
	for (auto &definition : transaction.session->exported_definitions(transaction.engine)) {
		auto &schema = transaction.Entry(definition.schema);
		transaction.exported.push_back(make_uniq<ExportedEntry>(schema, InfoOf(schema, definition)));
	}
	transaction.exporting_query = context.transaction.GetActiveQuery();
}

bool LakeTransaction::IsExporting(ClientContext &context) const {
	return exporting_query != MAXIMUM_QUERY_ID && exporting_query == context.transaction.GetActiveQuery();
}

void LakeSchema::ScanForExport(CatalogType type, const std::function<void(CatalogEntry &)> &callback) {
	if (type != CatalogType::TABLE_ENTRY) {
		return;
	}
	// Should DuckDB bind the export again, it must find the tables whose rows to copy. It writes no internal
	// definition.
	for (auto &relation : transaction.session->relations(transaction.engine, id, NoText(), PRESENT)) {
		auto &entry = transaction.Remember("internal " + std::to_string(relation.identity()),
		                                   [&] { return MakeEntry(*this, relation); });
		entry.internal = true;
		callback(entry);
	}
	auto &exported = transaction.exported;
	if (!exported.empty() && &exported[0]->ParentSchema() == this) {
		for (auto &entry : exported) {
			callback(*entry);
		}
	}
}

unique_ptr<CreateInfo> LakeSchema::GetInfo() const {
	transaction.session->require_copyable(transaction.engine, id);
	auto info = SchemaCatalogEntry::GetInfo();
	if (StringUtil::CIEquals(Std(name), DEFAULT_SCHEMA)) {
		info->on_conflict = OnCreateConflict::IGNORE_ON_CONFLICT;
	}
	return info;
}

} // namespace ducklake
