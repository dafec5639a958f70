// DuckDB's catalog entries for the lake's tables, views and macros.
#include "catalog.hpp"
#include "scan.hpp"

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

static void Describe(CreateInfo &info, const RelationInfo &relation) {
	info.comment = relation.comment.is_null ? Value() : FromText(relation.comment);
	for (auto &tag : relation.tags) {
		info.tags[Std(tag.name)] = Std(tag.value);
	}
}

static unique_ptr<CatalogEntry> MakeTable(LakeSchema &schema, const Relation &relation, const RelationInfo &table) {
	CreateTableInfo info(schema, ToName(table.name));
	Describe(info, table);
	for (auto &field : table.columns) {
		ColumnDefinition column(ToName(field.name), TypeOf(field));
		if (field.default_kind == DefaultKind::Literal) {
			column.SetDefaultValue(ToLiteral(Value(Std(field.default_text))));
		} else if (field.default_kind == DefaultKind::Expression) {
			column.SetDefaultValue(ParseExpression(Std(field.default_text)));
		}
		if (!field.comment.is_null) {
			column.SetComment(FromText(field.comment));
		}
		if (!field.nullable) {
			info.constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(info.columns.LogicalColumnCount())));
		}
		info.columns.AddColumn(std::move(column));
	}
	return make_uniq<LakeTable>(schema, info, relation.duplicate());
}

struct LakeView : ViewCatalogEntry {
	LakeView(LakeSchema &schema, CreateViewInfo &info, rust::Box<Relation> relation)
	    : ViewCatalogEntry(schema.catalog, schema, info), relation(std::move(relation)) {
	}

	//! A listing shows no columns for a view whose tables are gone.
	void BindView(ClientContext &context, BindViewAction action) override {
		try {
			ViewCatalogEntry::BindView(context, action);
		} catch (std::exception &) {
			UpdateBinding({}, {});
			throw;
		}
	}

	//! Keeps the identity that this entry is remembered by from being reused.
	rust::Box<Relation> relation;
};

static unique_ptr<CatalogEntry> MakeView(LakeSchema &schema, const Relation &relation, const RelationInfo &view) {
	CreateViewInfo info(schema, ToName(view.name));
	Describe(info, view);
	info.sql = Std(view.sql);
	try {
		info.query = ParseSelect(info.sql);
		info.aliases = ToNames(view.aliases);
	} catch (std::exception &error) {
		// It must fail when it is queried, and not in a listing or a DROP.
		auto message =
		    StringUtil::Format("View \"%s\" cannot be parsed: %s", Std(view.name), ErrorData(error).RawMessage());
		info.query = ParseSelect("SELECT 1 WHERE system.main.error(" + Value(message).ToSQLString() + ")");
	}
	return make_uniq<LakeView>(schema, info, relation.duplicate());
}

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const Relation &relation) {
	auto info = schema.transaction.session->describe(relation);
	return info.is_view ? MakeView(schema, relation, info) : MakeTable(schema, relation, info);
}

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const MacroInfo &macro) {
	CreateMacroInfo info(macro.returns_table ? CatalogType::TABLE_MACRO_ENTRY : CatalogType::MACRO_ENTRY);
	SetName(info, schema.name, ToName(macro.name));
	for (auto &overload : macro.overloads) {
		unique_ptr<MacroFunction> function;
		if (macro.returns_table) {
			function = make_uniq<TableMacroFunction>(std::move(ParseSelect(Std(overload.sql))->node));
		} else {
			function = make_uniq<ScalarMacroFunction>(ParseExpression(Std(overload.sql)));
		}
		for (auto &parameter : overload.parameters) {
			auto type_of = [](const rust::String &name, LogicalTypeId otherwise) {
				return name.empty() ? LogicalType(otherwise) : NamedType(Std(name));
			};
			function->parameters.push_back(make_uniq<ColumnRefExpression>(ToName(parameter.name)));
			function->types.push_back(type_of(parameter.type_name, LogicalTypeId::UNKNOWN));
			if (!parameter.default_text.is_null) {
				auto value =
				    FromText(parameter.default_text, type_of(parameter.default_type_name, LogicalTypeId::VARCHAR));
				function->default_parameters.insert(ToName(parameter.name), ToLiteral(value));
			}
		}
		info.macros.push_back(std::move(function));
	}
	if (macro.returns_table) {
		return make_uniq<TableMacroCatalogEntry>(schema.catalog, schema, info);
	}
	return make_uniq<ScalarMacroCatalogEntry>(schema.catalog, schema, info);
}

} // namespace ducklake
