#include "catalog/macros.hpp"

#include "catalog/clauses.hpp"

namespace ducklake {

static constexpr char UNREADABLE[] = "ducklake_unreadable_macro_default";

static ParameterType Described(const LogicalType &type) {
	ParameterType described;
	auto is_leaf = [](const LogicalType &part) {
		return !part.IsNested() || part.HasAlias() || part.id() == LogicalTypeId::VARIANT;
	};
	if (is_leaf(type)) {
		described.leaves.push_back(TypeName(type));
		return described;
	}
	described.nested_sql = type.ToString();
	TypeVisitor::Contains(type, [&](const LogicalType &part) {
		if (is_leaf(part)) {
			described.leaves.push_back(TypeName(part));
		}
		return false;
	});
	return described;
}

static string Serialized(const Value &value) {
	MemoryStream stream;
	BinarySerializer::Serialize(value, stream);
	return string(const_char_ptr_cast(stream.GetData()), stream.GetPosition());
}

//! A comparison would take 0.0 for -0.0, and the variant 42 for the variant '42'.
static bool IsSame(const Value &left, const Value &right) {
	if (TypeVisitor::Contains(left.type(), LogicalTypeId::VARIANT)) {
		return Serialized(left) == Serialized(right);
	}
	return left.type() == right.type() && left.ToString() == right.ToString() && Value::NotDistinctFrom(left, right);
}

//! The plainest SQL that gives the value back with its type. DuckDB's own spelling does not always.
static Text ExactSql(ClientContext &context, const Value &value) {
	auto cast = [&](const string &sql) {
		return "CAST(" + sql + " AS " + value.type().ToString() + ")";
	};
	auto literal = StoredText(*ToLiteral(value));
	for (auto &sql : {literal, cast(literal), cast(Value(value.ToString()).ToSQLString())}) {
		try {
			auto read = Fold(context, *ParseExpression(sql), LogicalType::INVALID);
			if (read && IsSame(*read, value)) {
				return SomeText(sql);
			}
		} catch (std::exception &) {
			// The next spelling may do.
		}
	}
	return NoText();
}

MacroOverload OverloadOf(ClientContext &context, const MacroFunction &function) {
	bool returns_table = function.type == MacroType::TABLE_MACRO;
	MacroOverload overload {returns_table ? StoredText(*function.Cast<TableMacroFunction>().query_node)
	                                      : StoredText(*function.Cast<ScalarMacroFunction>().expression),
	                        {}};
	for (idx_t i = 0; i < function.parameters.size(); i++) {
		auto name = function.parameters[i]->Cast<ColumnRefExpression>().GetColumnName();
		auto given = function.default_parameters.find(name);
		MacroParameter parameter {Std(name), {}, given != function.default_parameters.end(), NoText(), {}, NoText()};
		if (i < function.types.size() && function.types[i].id() != LogicalTypeId::UNKNOWN) {
			parameter.ty = Described(function.types[i]);
		}
		auto value = parameter.has_default ? Fold(context, *given->second, LogicalType::INVALID) : std::nullopt;
		if (value) {
			parameter.default_text = ToText(*value);
			parameter.default_type = Described(value->type());
			if (value->IsNull() || value->type().id() == LogicalTypeId::VARIANT ||
			    !parameter.default_type.nested_sql.empty()) {
				parameter.default_sql = ExactSql(context, *value);
			}
		}
		overload.parameters.push_back(std::move(parameter));
	}
	return overload;
}

//! It fails as it is bound. A call of `error` would not do, since DuckDB folds `len(error(...))` to NULL.
ScalarFunction UnreadableFunction() {
	ScalarFunction function(UNREADABLE, {LogicalType::VARCHAR}, LogicalType::VARCHAR, ScalarFunction::NopFunction);
	function.SetBindExpressionCallback([](FunctionBindExpressionInput &input) -> unique_ptr<Expression> {
		auto &message = *input.children[0];
		throw InvalidInputException("%s", message.IsFoldable()
		                                      ? ExpressionExecutor::EvaluateScalar(input.context, message).ToString()
											  : message.ToString());
	});
	return function;
}

static string Failing(const string &message) {
	return string("system.main.") + UNREADABLE + "(" + Value(message).ToSQLString() + ")";
}

static LogicalType TypeOf(ClientContext &context, const ParameterType &type) {
	if (!type.nested_sql.empty()) {
		return TransformStringToLogicalType(Std(type.nested_sql), context);
	}
	return type.leaves.empty() ? LogicalType(LogicalTypeId::UNKNOWN) : NamedType(Std(type.leaves[0]));
}

static unique_ptr<ParsedExpression> DefaultOf(ClientContext &context, const MacroInfo &macro,
                                              const MacroParameter &parameter) {
	string cause = "its type is not stored";
	try {
		if (!parameter.default_sql.is_null) {
			return ParseExpression(Std(parameter.default_sql.value));
		}
		auto type = TypeOf(context, parameter.default_type);
		if (type.id() != LogicalTypeId::UNKNOWN) {
			return ToLiteral(FromText(parameter.default_text, type));
		}
	} catch (std::exception &error) {
		cause = ErrorData(error).RawMessage();
	}
	return ParseExpression(Failing(StringUtil::Format(
	    "The default of parameter \"%s\" of macro \"%s\" cannot be read: %s. Pass the argument, or replace the macro",
	    Std(parameter.name), Std(macro.name), cause)));
}

static unique_ptr<MacroFunction> Body(const MacroInfo &macro, const string &sql) {
	if (macro.returns_table) {
		return make_uniq<TableMacroFunction>(std::move(ParseSelect(sql)->node));
	}
	return make_uniq<ScalarMacroFunction>(ParseExpression(sql));
}

static unique_ptr<MacroFunction> FunctionOf(ClientContext &context, const MacroInfo &macro,
                                            const MacroOverload &overload) {
	unique_ptr<MacroFunction> function;
	vector<LogicalType> types;
	try {
		for (auto &parameter : overload.parameters) {
			types.push_back(TypeOf(context, parameter.ty));
		}
		function = Body(macro, Std(overload.sql));
	} catch (std::exception &error) {
		auto failing = Failing(
		    StringUtil::Format("Macro \"%s\" cannot be parsed: %s", Std(macro.name), ErrorData(error).RawMessage()));
		function = Body(macro, macro.returns_table ? "SELECT " + failing : failing);
		types.resize(overload.parameters.size(), LogicalTypeId::UNKNOWN);
	}
	function->types = std::move(types);
	for (auto &parameter : overload.parameters) {
		function->parameters.push_back(make_uniq<ColumnRefExpression>(ToName(parameter.name)));
		if (parameter.has_default) {
			function->default_parameters.insert(ToName(parameter.name), DefaultOf(context, macro, parameter));
		}
	}
	return function;
}

unique_ptr<CreateMacroInfo> MacroInfoOf(LakeSchema &schema, const MacroInfo &macro) {
	auto info =
	    make_uniq<CreateMacroInfo>(macro.returns_table ? CatalogType::TABLE_MACRO_ENTRY : CatalogType::MACRO_ENTRY);
	SetName(*info, schema, ToName(macro.name));
	for (auto &overload : macro.overloads) {
		info->macros.push_back(FunctionOf(schema.transaction.engine.Context(), macro, overload));
	}
	return info;
}

} // namespace ducklake
