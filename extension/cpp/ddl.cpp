// Describes CREATE, DROP and ALTER statements to the lake.
#include "catalog.hpp"

namespace ducklake {

//! The value of an expression that always has the same one.
static std::optional<Value> Fold(ClientContext &context, const ParsedExpression &expression, const LogicalType &type) {
	auto binder = Binder::CreateBinder(context);
	ConstantBinder constants(*binder, context, "DEFAULT value");
	constants.target_type = type;
	auto copy = expression.Copy();
	auto bound = constants.Bind(copy);
	return bound->IsFoldable() && bound->IsConsistent()
	           ? std::optional(ExpressionExecutor::EvaluateScalar(context, *bound))
			   : std::nullopt;
}

static void SetDefault(Field &field, const Value &value) {
	field.default_kind = value.IsNull() ? DefaultKind::None : DefaultKind::Literal;
	field.default_text = ToText(value).value;
}

static void SetDefault(Field &field, const ParsedExpression &expression) {
	if (expression.GetExpressionClass() == ExpressionClass::CONSTANT) {
		auto value = LiteralOf(expression.Cast<ConstantExpression>());
		// The catalog keeps only the text of a literal, which as a VARIANT would be a string.
		if (field.type_name != "VARIANT" || !value.type().IsNumeric()) {
			return SetDefault(field, value);
		}
	}
	field.default_kind = DefaultKind::Expression;
	field.default_text = StoredText(expression);
}

static Field FieldOf(const ColumnDefinition &column) {
	if (column.Generated()) {
		Refuse(Unsupported::GeneratedColumn);
	}
	if (column.CompressionType() != CompressionType::COMPRESSION_AUTO) {
		Refuse(Unsupported::Compression);
	}
	auto field = ToField(Std(column.Name()), column.Type());
	field.comment = ToText(column.Comment());
	if (column.HasDefaultValue()) {
		SetDefault(field, column.DefaultValue());
	}
	return field;
}

static Field AddedField(ClientContext &context, const ColumnDefinition &column) {
	auto field = FieldOf(column);
	// A literal is an expression here only if its text would read as another value.
	if (field.default_kind == DefaultKind::Expression &&
	    column.DefaultValue().GetExpressionClass() != ExpressionClass::CONSTANT) {
		if (auto value = Fold(context, column.DefaultValue(), column.Type())) {
			SetDefault(field, *value);
		}
	}
	return field;
}

static rust::Vec<rust::String> Texts(const vector<SqlName> &names) {
	rust::Vec<rust::String> texts;
	for (auto &name : names) {
		texts.push_back(Std(name));
	}
	return texts;
}

static rust::Vec<PartitionExpression> PartitionKeys(const vector<unique_ptr<ParsedExpression>> &expressions) {
	rust::Vec<PartitionExpression> keys;
	for (auto &expression : expressions) {
		PartitionExpression key;
		const ParsedExpression *column = expression.get();
		if (column->GetExpressionClass() == ExpressionClass::FUNCTION) {
			key.function = Std(NameOf(column->Cast<FunctionExpression>()));
			// The column is the last argument.
			ParsedExpressionIterator::EnumerateChildren(*expression, [&](const ParsedExpression &argument) {
				if (column != expression.get()) {
					key.constants.push_back(column->ToString());
				}
				column = &argument;
			});
		}
		if (column->GetExpressionClass() != ExpressionClass::COLUMN_REF ||
		    column->Cast<ColumnRefExpression>().IsQualified()) {
			Refuse(Unsupported::PartitionKey);
		}
		key.column = Std(column->Cast<ColumnRefExpression>().GetColumnName());
		keys.push_back(std::move(key));
	}
	return keys;
}

optional_ptr<CatalogEntry> LakeSchema::CreateTable(CatalogTransaction catalog_transaction,
                                                   BoundCreateTableInfo &bound) {
	auto &info = bound.Base();
	NewTable table {Std(NameOf(info)), {}, PartitionKeys(info.partition_keys), {}, ToText(info.comment)};
	for (auto &column : info.columns.Logical()) {
		table.columns.push_back(FieldOf(column));
	}
	for (auto &constraint : info.constraints) {
		if (constraint->type != ConstraintType::NOT_NULL) {
			Refuse(constraint->type == ConstraintType::CHECK ? Unsupported::Check : Unsupported::Key);
		}
		table.columns[constraint->Cast<NotNullConstraint>().index.index].nullable = false;
	}
	for (auto &key : info.sort_keys) {
		table.sort_by.push_back({StoredText(*key), false, false});
	}
	transaction.session->create_table(transaction.engine, id, table, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::TABLE_ENTRY, NameOf(info));
}

optional_ptr<CatalogEntry> LakeSchema::CreateView(CatalogTransaction catalog_transaction, CreateViewInfo &info) {
	if (IsSecure(info)) {
		Refuse(Unsupported::SecureView);
	}
	RelationInfo view {
	    true, Std(NameOf(info)), {}, StoredText(*info.query->node), Texts(info.aliases), ToText(info.comment), {}};
	transaction.session->create_view(transaction.engine, id, view, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::VIEW_ENTRY, NameOf(info));
}

static MacroOverload OverloadOf(ClientContext &context, const MacroFunction &function) {
	bool returns_table = function.type == MacroType::TABLE_MACRO;
	MacroOverload overload {returns_table ? StoredText(*function.Cast<TableMacroFunction>().query_node)
	                                      : StoredText(*function.Cast<ScalarMacroFunction>().expression),
	                        {}};
	for (idx_t i = 0; i < function.parameters.size(); i++) {
		auto name = function.parameters[i]->Cast<ColumnRefExpression>().GetColumnName();
		bool is_typed = i < function.types.size() && function.types[i].id() != LogicalTypeId::UNKNOWN;
		MacroParameter parameter {Std(name), is_typed ? TypeName(function.types[i]) : "", NoText(), ""};
		auto given = function.default_parameters.find(name);
		if (given != function.default_parameters.end()) {
			auto value = Fold(context, *given->second, LogicalType::INVALID).value_or(Value());
			parameter.default_text = ToText(value);
			parameter.default_type_name = TypeName(value.type());
		}
		overload.parameters.push_back(std::move(parameter));
	}
	return overload;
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
	if (info.type == CatalogType::TABLE_ENTRY || info.type == CatalogType::VIEW_ENTRY) {
		transaction.session->drop_relation(transaction.engine, id, Std(NameOf(info)),
		                                   info.type == CatalogType::VIEW_ENTRY);
	} else {
		transaction.session->drop_macro(transaction.engine, id, Std(NameOf(info)),
		                                info.type == CatalogType::TABLE_MACRO_ENTRY);
	}
}

static ducklake::Alter Alteration(AlterKind kind, const vector<SqlName> &path = {}, Text text = NoText(),
                                  bool is_lenient = false, Field field = {}) {
	return {kind, Texts(path), std::move(text), std::move(field), is_lenient, {}, {}};
}

static bool IsPlainCast(const ChangeColumnTypeInfo &info) {
	if (info.expression->GetExpressionClass() != ExpressionClass::CAST) {
		return false;
	}
	return OperandOf(info.expression->Cast<CastExpression>()).Equals(ColumnRefExpression(AlteredPath(info)));
}

//! Empty if there is no such column.
static string AlteredTypeName(LakeSchema &schema, ClientContext &context, const AlterTableInfo &info) {
	auto entry = schema.GetEntry(schema.GetCatalogTransaction(context), CatalogType::TABLE_ENTRY, NameOf(info));
	if (!entry || entry->type != CatalogType::TABLE_ENTRY) {
		return "";
	}
	auto &table = entry->Cast<TableCatalogEntry>();
	auto name = AlteredPath(info)[0];
	return table.ColumnExists(name) ? TypeName(table.GetColumn(name).Type()) : "";
}

static ducklake::Alter TableAlteration(LakeSchema &schema, ClientContext &context, AlterTableInfo &info) {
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
		return Alteration(AlterKind::AddColumn, {}, NoText(), add.if_column_not_exists,
		                  AddedField(context, add.new_column));
	}
	case AlterTableType::ADD_FIELD: {
		auto &add = info.Cast<AddFieldInfo>();
		return Alteration(AlterKind::AddColumn, add.column_path, NoText(), add.if_field_not_exists,
		                  AddedField(context, add.new_field));
	}
	case AlterTableType::REMOVE_COLUMN:
		return Alteration(AlterKind::DropColumn, {info.GetColumnName()}, NoText(),
		                  info.Cast<RemoveColumnInfo>().if_column_exists);
	case AlterTableType::REMOVE_FIELD:
		return Alteration(AlterKind::DropColumn, info.Cast<RemoveFieldInfo>().column_path, NoText(),
		                  info.Cast<RemoveFieldInfo>().if_column_exists);
	case AlterTableType::ALTER_COLUMN_TYPE: {
		auto &change = info.Cast<ChangeColumnTypeInfo>();
		if (!IsPlainCast(change)) {
			Refuse(Unsupported::Using);
		}
		return Alteration(AlterKind::Retype, AlteredPath(info), NoText(), false,
		                  ToField(Std(AlteredPath(info).back()), change.target_type));
	}
	case AlterTableType::SET_DEFAULT: {
		auto &set = info.Cast<SetDefaultInfo>();
		auto alter = Alteration(AlterKind::SetDefault, AlteredPath(info));
		if (set.expression) {
			// Binding it now keeps out a default that would fail every insert.
			alter.is_lenient = Fold(context, *set.expression, LogicalType::INVALID).has_value();
			alter.field.type_name = AlteredTypeName(schema, context, info);
			SetDefault(alter.field, *set.expression);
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
	case AlterTableType::SET_TABLE_OPTIONS:
	case AlterTableType::RESET_TABLE_OPTIONS:
		Refuse(Unsupported::TableOptions);
	default:
		Refuse(Unsupported::Key);
	}
}

static ducklake::Alter ColumnComment(const SetColumnCommentInfo &info) {
	return Alteration(AlterKind::CommentOnColumn, {info.column_name}, ToText(info.comment_value));
}

void LakeSchema::AlterTable(ClientContext &context, const vector<unique_ptr<AlterInfo>> &steps) {
	vector<ducklake::Alter> alterations;
	for (auto &step : steps) {
		alterations.push_back(step->type == AlterType::ALTER_TABLE
		                          ? TableAlteration(*this, context, step->Cast<AlterTableInfo>())
								  : ColumnComment(step->Cast<SetColumnCommentInfo>()));
	}
	transaction.session->alter(transaction.engine, id, Std(NameOf(*steps[0])), false, Slice(alterations));
}

void LakeSchema::Alter(CatalogTransaction catalog_transaction, AlterInfo &info) {
	auto alter = [&](const ducklake::Alter &alteration) {
		transaction.has_added_placeholder = alteration.kind == AlterKind::AddColumn && alteration.path.empty() &&
		                                    alteration.field.default_kind == DefaultKind::None &&
		                                    info.Cast<AddColumnInfo>().new_column.HasDefaultValue();
		transaction.session->alter(transaction.engine, id, Std(NameOf(info)),
		                           info.GetCatalogType() == CatalogType::VIEW_ENTRY, {&alteration, 1});
	};
	if (info.GetCatalogType() != CatalogType::TABLE_ENTRY && info.GetCatalogType() != CatalogType::VIEW_ENTRY) {
		Refuse(Unsupported::Comment);
	}
	switch (info.type) {
	case AlterType::ALTER_TABLE:
		return alter(TableAlteration(*this, catalog_transaction.GetContext(), info.Cast<AlterTableInfo>()));
	case AlterType::ALTER_VIEW:
		return alter(Alteration(AlterKind::Rename, {}, SomeText(Std(info.Cast<RenameViewInfo>().new_view_name))));
	case AlterType::SET_COMMENT:
		return alter(Alteration(AlterKind::Comment, {}, ToText(info.Cast<SetCommentInfo>().comment_value)));
	case AlterType::SET_COLUMN_COMMENT:
		return alter(ColumnComment(info.Cast<SetColumnCommentInfo>()));
	default:
		Refuse(Unsupported::Sequence);
	}
}

} // namespace ducklake
