#include "catalog/constraints.hpp"

#include "catalog/clauses.hpp"
#include "statement/action.hpp"

namespace ducklake {

static bool IsIndex(const TableConstraint &constraint) {
	return constraint.kind == ConstraintKind::Index || constraint.kind == ConstraintKind::UniqueIndex;
}

bool LakeTable::HasIndexes() const {
	return std::any_of(described.begin(), described.end(), IsIndex);
}

//! The rule of DuckDB's own indexes, so that a table can be copied back.
static void RequireKeyType(const LogicalType &type) {
	auto physical = type.InternalType();
	if (type.IsNested() || physical == PhysicalType::STRUCT || physical == PhysicalType::INTERVAL) {
		throw InvalidTypeException(type, "Invalid type for index key.");
	}
}

TableConstraint ConstraintOf(const Constraint &constraint, const SqlName &table, const ColumnList &columns) {
	TableConstraint described {};
	if (constraint.type == ConstraintType::CHECK) {
		described.kind = ConstraintKind::Check;
		described.expressions.push_back(SqlOverColumns(*constraint.Cast<CheckConstraint>().expression, table, columns));
	} else if (constraint.type == ConstraintType::UNIQUE) {
		auto &key = constraint.Cast<UniqueConstraint>();
		described.kind = key.IsPrimaryKey() ? ConstraintKind::PrimaryKey : ConstraintKind::Unique;
		described.is_inline = key.HasIndex();
		for (auto index : key.GetLogicalIndexes(columns)) {
			RequireKeyType(columns.GetColumn(index).Type());
			described.columns.push_back(Std(columns.GetColumn(index).Name()));
		}
	} else {
		auto &key = constraint.Cast<ForeignKeyConstraint>();
		described.kind = ConstraintKind::ForeignKey;
		// A table that is copied may have been renamed since it came to refer to itself.
		described.name = Std(key.info.type == ForeignKeyType::FK_TYPE_SELF_REFERENCE_TABLE ? table : key.info.table);
		described.columns = Texts(key.fk_columns);
		described.parent_columns = Texts(key.pk_columns);
	}
	return described;
}

static unique_ptr<Constraint> ToForeignKey(const TableConstraint &key, const LakeSchema &schema,
                                           const CreateTableInfo &table) {
	ForeignKeyInfo info;
	bool is_own = Std(key.name) == Std(NameOf(table));
	info.type = is_own ? ForeignKeyType::FK_TYPE_SELF_REFERENCE_TABLE : ForeignKeyType::FK_TYPE_FOREIGN_KEY_TABLE;
	info.schema = is_own ? SqlName() : schema.name;
	info.table = ToName(key.name);
	for (auto place : key.parent_places) {
		info.pk_keys.emplace_back(place);
	}
	for (auto &name : key.columns) {
		info.fk_keys.push_back(table.columns.GetColumn(ToName(name)).Physical());
	}
	return make_uniq<ForeignKeyConstraint>(ToNames(key.parent_columns), ToNames(key.columns), std::move(info));
}

unique_ptr<Constraint> ToConstraint(const TableConstraint &constraint, const LakeSchema &schema,
                                    const CreateTableInfo &table) {
	if (IsIndex(constraint)) {
		return nullptr;
	}
	if (constraint.kind == ConstraintKind::Check) {
		return make_uniq<CheckConstraint>(ParseExpression(Std(constraint.expressions[0])));
	}
	if (constraint.kind == ConstraintKind::ForeignKey) {
		return ToForeignKey(constraint, schema, table);
	}
	bool is_primary = constraint.kind == ConstraintKind::PrimaryKey;
	auto names = ToNames(constraint.columns);
	return constraint.is_inline
	           ? make_uniq<UniqueConstraint>(table.columns.GetColumn(names[0]).Logical(), names[0], is_primary)
			   : make_uniq<UniqueConstraint>(std::move(names), is_primary);
}

//! Their places among the columns that are not generated.
static vector<column_t> PlacesOf(const TableConstraint &constraint, const ColumnList &columns) {
	vector<column_t> places;
	for (auto &name : constraint.columns) {
		if (auto &column = columns.GetColumn(ToName(name)); !column.Generated()) {
			places.push_back(column.Physical().index);
		}
	}
	return places;
}

vector<IndexInfo> IndexInfoOf(const rust::Vec<TableConstraint> &constraints, const ColumnList &columns) {
	vector<IndexInfo> indexes;
	for (auto &constraint : constraints) {
		if (constraint.kind != ConstraintKind::Check) {
			auto places = PlacesOf(constraint, columns);
			auto &index = indexes.emplace_back();
			index.is_primary = constraint.kind == ConstraintKind::PrimaryKey;
			index.is_foreign = constraint.kind == ConstraintKind::ForeignKey;
			index.is_unique = !index.is_foreign && constraint.kind != ConstraintKind::Index;
			index.column_set.insert(places.begin(), places.end());
		}
	}
	return indexes;
}

namespace {

struct LakeIndex : IndexCatalogEntry {
	LakeIndex(LakeSchema &schema, CreateIndexInfo &info)
	    : IndexCatalogEntry(schema.catalog, schema, info), table(info.table) {
	}

	SqlName GetSchemaName() const override {
		return schema.name;
	}
	SqlName GetTableName() const override {
		return table;
	}

	SqlName table;
};

unique_ptr<CatalogEntry> MakeIndex(LakeSchema &schema, const LakeTable &table, const TableConstraint &index) {
	CreateIndexInfo info;
	SetName(info, schema, ToName(index.name));
	info.table = table.name;
	info.index_type = "ART";
	info.constraint_type =
	    index.kind == ConstraintKind::UniqueIndex ? IndexConstraintType::UNIQUE : IndexConstraintType::NONE;
	info.column_ids = PlacesOf(index, table.GetColumns());
	info.comment = index.comment.is_null ? Value() : FromText(index.comment);
	for (auto &sql : index.expressions) {
		info.parsed_expressions.push_back(ParseExpression(Std(sql)));
	}
	return make_uniq<LakeIndex>(schema, info);
}

} // namespace

void FindIndexes(LakeSchema &schema, const Text &name, const std::function<void(CatalogEntry &)> &callback) {
	auto &transaction = schema.transaction;
	for (auto &relation : transaction.session->indexed_tables(transaction.engine, schema.id, name)) {
		auto &table = transaction.Entry(schema, relation, PRESENT).Cast<LakeTable>();
		for (auto &index : table.described) {
			if (IsIndex(index) && (name.is_null || StringUtil::CIEquals(Std(index.name), Std(name.value)))) {
				auto key = "index " + std::to_string(relation.identity()) + " " + Std(index.name);
				callback(transaction.Remember(key, [&] { return MakeIndex(schema, table, index); }));
			}
		}
	}
}

optional_ptr<CatalogEntry> LakeSchema::CreateIndex(CatalogTransaction, CreateIndexInfo &info,
                                                   TableCatalogEntry &table) {
	if (!info.index_type.empty() && !StringUtil::CIEquals(info.index_type, "ART")) {
		throw BinderException("Unknown index type: %s. A lake has only the default one", info.index_type);
	}
	TableConstraint index {};
	index.kind =
	    info.constraint_type == IndexConstraintType::NONE ? ConstraintKind::Index : ConstraintKind::UniqueIndex;
	index.name = Std(NameOf(info));
	index.comment = ToText(info.comment);
	for (auto &expression : info.parsed_expressions) {
		index.expressions.push_back(SqlOverColumns(*expression, table.name, table.GetColumns()));
	}
	transaction.session->create_index(transaction.engine, *table.Cast<LakeTable>().relation, index,
	                                  ToOnConflict(info.on_conflict));
	return nullptr;
}

unique_ptr<LogicalOperator> LakeCatalog::BindCreateIndex(Binder &binder, CreateStatement &statement,
                                                         TableCatalogEntry &table, unique_ptr<LogicalOperator> scan) {
	std::shared_ptr<CreateInfo> info(statement.info.release());
	for (auto &expression : info->Cast<CreateIndexInfo>().parsed_expressions) {
		auto copy = expression->Copy();
		auto bound = IndexBinder(binder, binder.context).Bind(copy);
		if (!bound->IsConsistent()) {
			throw BinderException("Index keys cannot contain expressions with side effects.");
		}
		RequireKeyType(TypeOf(*bound));
	}
	auto &columns = scan->Cast<LogicalGet>().GetColumnIds();
	if (columns.empty()) {
		throw BinderException("CREATE INDEX does not refer to any columns in the base table!");
	}
	if (std::any_of(columns.begin(), columns.end(), std::mem_fn(&ColumnIndex::IsVirtualColumn))) {
		throw BinderException("cannot create an index on the rowid, or on another virtual column");
	}
	return Action(LogicalType::BIGINT, [info, &table](ClientContext &context) {
		table.schema.CreateIndex(table.schema.GetCatalogTransaction(context), info->Cast<CreateIndexInfo>(), table);
	});
}

unique_ptr<LogicalOperator> LakeCatalog::BindAlterAddIndex(Binder &, TableCatalogEntry &table,
                                                           unique_ptr<LogicalOperator>, unique_ptr<CreateIndexInfo>,
                                                           unique_ptr<AlterTableInfo> alteration) {
	std::shared_ptr<AlterInfo> info(alteration.release());
	return Action(LogicalType::BOOLEAN, [info, &schema = table.schema](ClientContext &context) {
		schema.Alter(schema.GetCatalogTransaction(context), *info);
	});
}

} // namespace ducklake
