#include "catalog.hpp"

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
    : Catalog(db), attachment(std::move(attachment_p)), info(attachment->info()) {
}

string LakeCatalog::GetCatalogType() {
	return info.is_window ? "ducklake_metadata" : "ducklake";
}

OptionalName LakeCatalog::GetDefaultSchema() const {
	return ToName(info.default_schema);
}

optional_ptr<CatalogEntry> LakeCatalog::CreateSchema(CatalogTransaction catalog_transaction, CreateSchemaInfo &create) {
	auto &transaction = LakeTransaction::Get(catalog_transaction.GetContext(), *this);
	transaction.session->create_schema(transaction.engine, Std(NameOf(create)), ToOnConflict(create.on_conflict));
	return GetSchema(catalog_transaction, NameOf(create), OnEntryNotFound::RETURN_NULL).get();
}

void LakeCatalog::DropSchema(ClientContext &context, DropInfo &drop) {
	auto &transaction = LakeTransaction::Get(context, *this);
	transaction.session->drop_schema(transaction.engine, Std(NameOf(drop)),
	                                 drop.if_not_found == OnEntryNotFound::RETURN_NULL, drop.cascade);
}

optional_ptr<SchemaCatalogEntry> LakeCatalog::LookupSchema(CatalogTransaction catalog_transaction,
                                                           const EntryLookupInfo &lookup,
                                                           OnEntryNotFound if_not_found) {
	auto &transaction = LakeTransaction::Get(catalog_transaction.GetContext(), *this);
	auto name = lookup.GetEntryName().empty() ? Std(info.default_schema) : lookup.GetEntryName();
	for (auto &schema : transaction.session->schemas(transaction.engine, SomeText(name), transaction.Resolve(lookup))) {
		return &transaction.Entry(schema);
	}
	if (if_not_found == OnEntryNotFound::THROW_EXCEPTION) {
		throw BinderException("Schema \"%s\" not found in DuckLakeCatalog \"%s\"", name, Std(GetName()));
	}
	return nullptr;
}

void LakeCatalog::ScanSchemas(ClientContext &context, std::function<void(SchemaCatalogEntry &)> callback) {
	auto &transaction = LakeTransaction::Get(context, *this);
	for (auto &schema : transaction.session->schemas(transaction.engine, NoText(), PRESENT)) {
		callback(transaction.Entry(schema));
	}
}

ErrorData LakeCatalog::SupportsCreateTable(BoundCreateTableInfo &create) {
	return create.Base().options.empty()
	           ? ErrorData()
			   : ErrorData(ExceptionType::NOT_IMPLEMENTED, Std(refusal(Unsupported::TableOptions)));
}

unique_ptr<LogicalOperator> LakeCatalog::BindCreateIndex(Binder &, CreateStatement &, TableCatalogEntry &,
                                                         unique_ptr<LogicalOperator>) {
	Refuse(Unsupported::Index);
}

unique_ptr<LogicalOperator> LakeCatalog::BindAlterAddIndex(Binder &, TableCatalogEntry &, unique_ptr<LogicalOperator>,
                                                           unique_ptr<CreateIndexInfo>, unique_ptr<AlterTableInfo>) {
	Refuse(Unsupported::Key);
}

DatabaseSize LakeCatalog::GetDatabaseSize(ClientContext &context) {
	auto &transaction = LakeTransaction::Get(context, *this);
	DatabaseSize size;
	size.bytes = NumericCast<idx_t>(transaction.session->database_size(transaction.engine));
	return size;
}

void LakeCatalog::OnDetach(ClientContext &context) {
	auto &manager = DatabaseManager::Get(context);
	auto own_window = window.lock();
	if (own_window && manager.GetDatabase(own_window->GetName()) == own_window) {
		manager.DetachDatabase(context, own_window->GetName(), OnEntryNotFound::RETURN_NULL);
	}
	attachment->detach(Engine(context));
}

LakeSchema::LakeSchema(LakeTransaction &transaction, CreateSchemaInfo &info, int64_t id)
    : SchemaCatalogEntry(transaction.catalog, info), transaction(transaction), id(id) {
}

static bool IsRelation(CatalogType type) {
	return type == CatalogType::TABLE_ENTRY || type == CatalogType::VIEW_ENTRY;
}

//! Whether the kind of entry is looked for among table macros or scalar ones, if either.
static std::optional<bool> WantsTableMacro(CatalogType type) {
	if (type == CatalogType::TABLE_FUNCTION_ENTRY || type == CatalogType::TABLE_MACRO_ENTRY) {
		return true;
	}
	bool is_scalar = type == CatalogType::SCALAR_FUNCTION_ENTRY || type == CatalogType::MACRO_ENTRY ||
	                 type == CatalogType::AGGREGATE_FUNCTION_ENTRY;
	return is_scalar ? std::optional(false) : std::nullopt;
}

static void Find(LakeSchema &schema, CatalogType type, const Text &name, int64_t at,
                 const std::function<void(CatalogEntry &)> &callback) {
	auto &transaction = schema.transaction;
	if (IsRelation(type)) {
		for (auto &relation : transaction.session->relations(transaction.engine, schema.id, name, at)) {
			callback(transaction.Entry(schema, relation, at));
		}
	} else if (auto returns_table = WantsTableMacro(type)) {
		for (auto &macro : transaction.session->macros(transaction.engine, schema.id, name, at)) {
			if (macro.returns_table == *returns_table) {
				callback(transaction.Entry(schema, macro));
			}
		}
	}
}

void LakeSchema::Scan(ClientContext &context, CatalogType type, const std::function<void(CatalogEntry &)> &callback) {
	if (transaction.IsExporting(context)) {
		return ScanForExport(type, callback);
	}
	Scan(type, callback);
}

void LakeSchema::Scan(CatalogType type, const std::function<void(CatalogEntry &)> &callback) {
	Find(*this, type, NoText(), PRESENT, callback);
}

optional_ptr<CatalogEntry> LakeSchema::LookupEntry(CatalogTransaction, const EntryLookupInfo &lookup) {
	optional_ptr<CatalogEntry> found;
	Find(*this, lookup.GetCatalogType(), SomeText(lookup.GetEntryName()), transaction.Resolve(lookup),
	     [&](CatalogEntry &entry) { found = &entry; });
	bool may_be_built_in =
	    !found && lookup.GetCatalogType() == CatalogType::TABLE_FUNCTION_ENTRY && !transaction.catalog.info.is_window;
	return may_be_built_in ? transaction.ShortForm(*this, lookup.GetEntryName()) : found;
}

SimilarCatalogEntry LakeSchema::GetSimilarEntry(CatalogTransaction catalog_transaction, const EntryLookupInfo &lookup) {
	if (!IsRelation(lookup.GetCatalogType())) {
		return SchemaCatalogEntry::GetSimilarEntry(catalog_transaction, lookup);
	}
	SimilarCatalogEntry best;
	for (auto &name : transaction.session->relation_names(transaction.engine, id)) {
		auto score = StringUtil::SimilarityRating(Std(name), lookup.GetEntryName());
		if (score > best.score) {
			best.score = score;
			best.name = ToName(name);
		}
	}
	return best;
}

optional_ptr<CatalogEntry> LakeSchema::CreateIndex(CatalogTransaction, CreateIndexInfo &, TableCatalogEntry &) {
	Refuse(Unsupported::Index);
}

optional_ptr<CatalogEntry> LakeSchema::CreateSequence(CatalogTransaction, CreateSequenceInfo &) {
	Refuse(Unsupported::Sequence);
}

optional_ptr<CatalogEntry> LakeSchema::CreateType(CatalogTransaction, CreateTypeInfo &) {
	Refuse(Unsupported::UserType);
}

optional_ptr<CatalogEntry> LakeSchema::CreateTableFunction(CatalogTransaction, CreateTableFunctionInfo &) {
	Refuse(Unsupported::Function);
}

optional_ptr<CatalogEntry> LakeSchema::CreateCopyFunction(CatalogTransaction, CreateCopyFunctionInfo &) {
	Refuse(Unsupported::Function);
}

optional_ptr<CatalogEntry> LakeSchema::CreatePragmaFunction(CatalogTransaction, CreatePragmaFunctionInfo &) {
	Refuse(Unsupported::Function);
}

optional_ptr<CatalogEntry> LakeSchema::CreateCollation(CatalogTransaction, CreateCollationInfo &) {
	Refuse(Unsupported::Function);
}

} // namespace ducklake
