#include "catalog/schema.hpp"

#include "catalog/constraints.hpp"
#include "catalog/objects.hpp"

namespace ducklake {

LakeSchema::LakeSchema(LakeTransaction &transaction, CreateSchemaInfo &info, LakeSchema *parent, int64_t id)
    : SchemaBase(transaction.catalog, info, parent), transaction(transaction), id(id) {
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

static void FindChildren(LakeSchema &parent, const Text &name, int64_t at,
                         const std::function<void(CatalogEntry &)> &callback) {
	auto &transaction = parent.transaction;
	if (!name.is_null) {
		auto path = SchemaPathOf(parent);
		path.push_back(ToName(name.value));
		if (auto child = transaction.FindSchema(path, at, OnEntryNotFound::RETURN_NULL)) {
			callback(*child);
		}
		return;
	}
	for (auto &other : transaction.session->schemas(transaction.engine)) {
		if (other.ids.size() > 1 && other.ids[other.ids.size() - 2] == parent.id) {
			callback(transaction.Entry(other));
		}
	}
}

static void Find(LakeSchema &schema, CatalogType type, const Text &name, int64_t at,
                 const std::function<void(CatalogEntry &)> &callback) {
	auto &transaction = schema.transaction;
	if (type == CatalogType::SCHEMA_ENTRY) {
		FindChildren(schema, name, at, callback);
	} else if (IsRelation(type)) {
		for (auto &relation : transaction.session->relations(transaction.engine, schema.id, name, at)) {
			auto &entry = transaction.Entry(schema, relation, at);
			if (name.is_null && entry.type == CatalogType::TABLE_ENTRY) {
				entry.Cast<LakeTable>().is_listed = true;
			}
			callback(entry);
		}
	} else if (type == CatalogType::INDEX_ENTRY) {
		FindIndexes(schema, name, callback);
	} else if (type == CatalogType::SEQUENCE_ENTRY || type == CatalogType::TYPE_ENTRY) {
		FindObjects(schema, type, name, at, callback);
	} else if (auto returns_table = WantsTableMacro(type)) {
		for (auto &macro : transaction.session->macros(transaction.engine, schema.id, name, at)) {
			if (macro.returns_table == *returns_table) {
				callback(transaction.Entry(schema, macro));
			}
		}
	}
}

void LakeSchema::Scan(ClientContext &context, CatalogType type, const std::function<void(CatalogEntry &)> &callback) {
	bool is_ordered_by_duckdb =
	    type == CatalogType::SEQUENCE_ENTRY || type == CatalogType::TYPE_ENTRY || type == CatalogType::INDEX_ENTRY;
	if (transaction.IsExporting(context) && !is_ordered_by_duckdb) {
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
