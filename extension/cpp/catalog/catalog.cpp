#include "catalog/schema.hpp"

namespace ducklake {

void Refuse(Unsupported what) {
	throw NotImplementedException("%s", Std(refusal(what)));
}

bool IsLake(Catalog &catalog) {
	return catalog.GetCatalogType() == "ducklake";
}

OnConflict ToOnConflict(OnCreateConflict on_conflict) {
	return on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT    ? OnConflict::Ignore
	       : on_conflict == OnCreateConflict::REPLACE_ON_CONFLICT ? OnConflict::Replace
	                                                              : OnConflict::Fail;
}

LakeCatalog::LakeCatalog(AttachedDatabase &db, rust::Box<Attachment> attachment_p)
    : CatalogBase(db), attachment(std::move(attachment_p)), info(attachment->info()),
      maintainer(std::make_shared<Maintainer>(*attachment)) {
}

LakeCatalog::~LakeCatalog() {
	maintainer->Close();
}

string LakeCatalog::GetCatalogType() {
	return info.is_window ? "ducklake_metadata" : "ducklake";
}

OptionalName LakeCatalog::GetDefaultSchema() const {
	return ToName(info.default_schema);
}

optional_ptr<CatalogEntry> LakeCatalog::CreateSchema(CatalogTransaction catalog_transaction, CreateSchemaInfo &create) {
	auto &transaction = LakeTransaction::Get(catalog_transaction.GetContext(), *this);
	auto path = SchemaPathOf(create);
	transaction.session->create_schema(transaction.engine, Slice(Texts(path)), ToOnConflict(create.on_conflict));
	return transaction.FindSchema(path, PRESENT, OnEntryNotFound::RETURN_NULL).get();
}

void LakeCatalog::DropSchema(ClientContext &context, DropInfo &drop) {
	auto &transaction = LakeTransaction::Get(context, *this);
	transaction.session->drop_schema(transaction.engine, Slice(Texts(SchemaPathOf(drop))),
	                                 drop.if_not_found == OnEntryNotFound::RETURN_NULL, drop.cascade);
}

optional_ptr<SchemaCatalogEntry> LakeCatalog::LookupSchema(CatalogTransaction catalog_transaction,
                                                           const EntryLookupInfo &lookup,
                                                           OnEntryNotFound if_not_found) {
	auto &transaction = LakeTransaction::Get(catalog_transaction.GetContext(), *this);
	return transaction.FindSchema(SchemaPathOf(lookup), transaction.Resolve(lookup), if_not_found).get();
}

void LakeCatalog::ScanSchemas(ClientContext &context, std::function<void(SchemaCatalogEntry &)> callback) {
	auto &transaction = LakeTransaction::Get(context, *this);
	for (auto &schema : transaction.session->schemas(transaction.engine)) {
		callback(transaction.Entry(schema));
	}
}

ErrorData LakeCatalog::SupportsCreateTable(BoundCreateTableInfo &) {
	return ErrorData();
}

DatabaseSize LakeCatalog::GetDatabaseSize(ClientContext &context) {
	auto &transaction = LakeTransaction::Get(context, *this);
	DatabaseSize size;
	size.bytes = NumericCast<idx_t>(transaction.session->database_size(transaction.engine));
	return size;
}

void LakeCatalog::OnDetach(ClientContext &context) {
	maintainer->Close();
	auto &manager = DatabaseManager::Get(context);
	auto own_window = window.lock();
	if (own_window && manager.GetDatabase(own_window->GetName()) == own_window) {
		manager.DetachDatabase(context, own_window->GetName(), OnEntryNotFound::RETURN_NULL);
	}
	attachment->detach(Engine(context));
}

} // namespace ducklake
