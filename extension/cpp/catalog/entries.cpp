#include "catalog/entries.hpp"

#include "catalog/constraints.hpp"
#include "catalog/macros.hpp"

namespace ducklake {

static void Describe(CreateInfo &info, const RelationInfo &relation) {
	info.comment = relation.comment.is_null ? Value() : FromText(relation.comment);
	for (auto &tag : relation.tags) {
		info.tags[Std(tag.name)] = Std(tag.value);
	}
}

//! The catalog keeps only the text of a literal. A number must still be listed as one.
static unique_ptr<ParsedExpression> LiteralDefault(const Field &field, const LogicalType &type) {
	Value text(Std(field.default_text));
	return ToLiteral(type.IsNumeric() ? TryCast(text, type).value_or(text) : text);
}

static unique_ptr<CreateTableInfo> TableInfoOf(LakeSchema &schema, const RelationInfo &table) {
	auto result = make_uniq<CreateTableInfo>(schema, ToName(table.name));
	auto &info = *result;
	Describe(info, table);
	auto generated = table.generated.begin();
	for (auto &field : table.columns) {
		ColumnDefinition column(ToName(field.name), DeclaredTypeOf(field));
		if (generated != table.generated.end() && generated->name == field.name) {
			column.SetGeneratedExpression(ParseExpression(Std((generated++)->value)));
		} else if (field.default_kind == DefaultKind::Literal) {
			column.SetDefaultValue(LiteralDefault(field, column.Type()));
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
	for (auto &described : table.constraints) {
		if (auto constraint = ToConstraint(described, schema, info)) {
			info.constraints.push_back(std::move(constraint));
		}
	}
	return result;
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

static unique_ptr<CreateViewInfo> ViewInfoOf(LakeSchema &schema, const RelationInfo &view) {
	auto result = make_uniq<CreateViewInfo>();
	auto &info = *result;
	SetName(info, schema, ToName(view.name));
	Describe(info, view);
	for (auto &comment : view.column_comments) {
		info.column_comments_map[ToName(comment.name)] = Value(Std(comment.value));
	}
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
	return result;
}

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const Relation &relation) {
	auto info = schema.transaction.session->describe(schema.transaction.engine, relation);
	if (info.is_view) {
		return make_uniq<LakeView>(schema, *ViewInfoOf(schema, info), relation.duplicate());
	}
	return make_uniq<LakeTable>(schema, *TableInfoOf(schema, info), info, relation.duplicate());
}

unique_ptr<CatalogEntry> MakeEntry(LakeSchema &schema, const MacroInfo &macro) {
	auto info = MacroInfoOf(schema, macro);
	if (macro.returns_table) {
		return make_uniq<TableMacroCatalogEntry>(schema.catalog, schema, *info);
	}
	return make_uniq<ScalarMacroCatalogEntry>(schema.catalog, schema, *info);
}

unique_ptr<CreateInfo> InfoOf(LakeSchema &schema, const Definition &definition) {
	if (definition.is_macro) {
		return MacroInfoOf(schema, definition.macro_info);
	}
	if (definition.relation.is_view) {
		return ViewInfoOf(schema, definition.relation);
	}
	auto table = TableInfoOf(schema, definition.relation);
	for (auto &generated : definition.relation.generated) {
		// DuckDB prints a collation where its parser takes none. The expression gives it again.
		auto &column = table->columns.GetColumnMutable(ToName(generated.name));
		if (column.Type().id() == LogicalTypeId::VARCHAR && !StringType::GetCollation(column.Type()).empty()) {
			column.SetType(LogicalType::ANY);
			column.SetGeneratedExpression(ParseExpression(Std(generated.value)));
		}
	}
	return std::move(table);
}

} // namespace ducklake
