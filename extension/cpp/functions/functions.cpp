// One table function of each kind serves all that Rust declares.
#include "functions/functions.hpp"

#include "catalog/macros.hpp"
#include "functions/call.hpp"
#include "scan/scan.hpp"

namespace ducklake {

namespace {

struct FunctionInfo : TableFunctionInfo {
	string name;
	//! Known in advance for a short form.
	string lake;
	rust::Vec<rust::String> schema;
	bool is_slow = false, writes = false;
};

unique_ptr<CallData> StartCall(ClientContext &context, TableFunctionBindInput &input) {
	auto &info = input.info->Cast<FunctionInfo>();
	vector<Argument> arguments;
	for (idx_t i = info.lake.empty() ? 1 : 0; i < input.inputs.size(); i++) {
		arguments.push_back(ToArgument("", input.inputs[i]));
	}
	for (auto &[name, value] : input.named_parameters) {
		arguments.push_back(ToArgument(Std(name), value));
	}
	auto lake = info.lake.empty() ? input.inputs[0].ToString() : info.lake;
	LakeTransaction::Get(context, lake);
	auto &written = input.ref.function;
	auto qualifiers = Texts(written ? QualifiersOf(written->Cast<FunctionExpression>()) : vector<SqlName>());
	auto call = start_call(info.name, lake, Slice(info.schema), Slice(qualifiers), Slice(arguments));
	return make_uniq<CallData>(lake, std::move(call), info.is_slow, info.writes);
}

void Declare(const rust::Vec<Field> &columns, vector<LogicalType> &types, vector<SqlName> &names) {
	for (auto &column : columns) {
		types.push_back(DeclaredTypeOf(column));
		names.push_back(ToName(column.name));
	}
}

unique_ptr<FunctionData> BindRows(ClientContext &context, TableFunctionBindInput &input, vector<LogicalType> &types,
                                  vector<SqlName> &names) {
	auto data = StartCall(context, input);
	if (input.binder && input.info->Cast<FunctionInfo>().writes) {
		RunToEnd(*input.binder);
		auto &transaction = LakeTransaction::Get(context, data->lake);
		if (data->call->is_sole_write(transaction.engine)) {
			auto &properties = input.binder->GetStatementProperties();
			properties.RegisterDBModify(transaction.catalog, context, DatabaseModificationType());
		}
	}
	Declare(data->call->result_columns(), types, names);
	return std::move(data);
}

unique_ptr<FunctionData> BindScan(ClientContext &context, TableFunctionBindInput &input, vector<LogicalType> &types,
                                  vector<SqlName> &names) {
	auto call = StartCall(context, input);
	auto &transaction = LakeTransaction::Get(context, call->lake);
	auto data =
	    make_uniq<ScanData>(transaction, call->call->to_scan(transaction.engine, *transaction.session), nullptr);
	Declare(*data->fields, types, names);
	return std::move(data);
}

unique_ptr<TableRef> BindQuery(ClientContext &context, TableFunctionBindInput &input) {
	return make_uniq<SubqueryRef>(ParseSelect(Std(StartCall(context, input)->call->to_query())));
}

unique_ptr<LogicalOperator> BindInsert(ClientContext &context, TableFunctionBindInput &input, TableIndex bind_index,
                                       vector<SqlName> &names) {
	auto call = StartCall(context, input);
	names = {"rows_added"};
	return BindAppend(*input.binder, LakeTransaction::Get(context, call->lake), *call->call, bind_index);
}

CreateTableFunctionInfo Overloads(const FunctionDeclaration &declared, const SqlName &name,
                                  const rust::Vec<Signature> &signatures, shared_ptr<FunctionInfo> info) {
	info->name = Std(declared.name);
	info->is_slow = declared.kind == FunctionKind::SlowRows;
	info->writes = declared.writes;
	TableFunctionSet set(name);
	vector<FunctionDescription> descriptions;
	for (auto &signature : signatures) {
		TableFunction function(name, {}, nullptr, nullptr);
		FunctionDescription description;
		description.description = Std(declared.description);
		description.examples = {Std(declared.example)};
		vector<LogicalType> positional;
		for (auto &parameter : signature.positional) {
			positional.push_back(NamedType(Std(parameter.value)));
			description.parameter_names.push_back(Std(parameter.name));
		}
		vector<pair<string, LogicalType>> named;
		for (auto &parameter : signature.named) {
			named.emplace_back(Std(parameter.name), NamedType(Std(parameter.value)));
		}
		SetParameters(function, description, positional, named);
		function.function_info = info;
		if (declared.kind == FunctionKind::Query) {
			function.bind_replace = BindQuery;
		} else if (declared.kind == FunctionKind::Insert) {
			function.bind_operator = BindInsert;
		} else if (declared.kind == FunctionKind::Scan) {
			function.bind = BindScan;
			MakeScan(function);
		} else {
			function.bind = BindRows;
			MakeCall(function);
		}

		set.AddFunction(std::move(function));
		descriptions.push_back(std::move(description));
	}
	CreateTableFunctionInfo create(std::move(set));
	create.descriptions = std::move(descriptions);
	return create;
}

const case_insensitive_map_t<FunctionDeclaration> &Declarations() {
	static const auto by_name = [] {
		case_insensitive_map_t<FunctionDeclaration> all;
		for (auto &declared : function_declarations()) {
			all.emplace(Std(declared.name), declared);
		}
		return all;
	}();
	return by_name;
}

FunctionDescription Describe(vector<string> parameters, string text, string example) {
	FunctionDescription description;
	description.parameter_names = std::move(parameters);
	description.description = std::move(text);
	description.examples = {std::move(example)};
	return description;
}

} // namespace

void RegisterFunctions(ExtensionLoader &loader) {
	CreateTableFunctionInfo scan(ScanFunction());
	scan.descriptions = {
	    Describe({}, "Reads a table of a lake. Plans name it, and it cannot be called", "EXPLAIN FROM lake.orders")};
	loader.RegisterFunction(std::move(scan));
	loader.RegisterFunction(UnreadableFunction());
	SetDescription(
	    loader.GetFunction("ducklake_unreadable_macro_default"),
	    Describe({"message"}, "Fails as it is bound. It stands in for a part of a stored macro that cannot be read",
		         "FROM duckdb_functions() WHERE macro_definition LIKE '%ducklake_unreadable_macro_default%'"));
	SetDescription(loader.GetFunction("murmur3_32"),
	               Describe({"value"}, "The hash behind the partition key bucket(count, value)", "murmur3_32('eu')"));
	SetDescription(loader.GetFunction("ducklake_since_epoch"),
	               Describe({"unit", "value"}, "The count behind a partition key such as epoch_month(value)",
	                        "ducklake_since_epoch('month', DATE '2020-01-01')"));
	SetDescription(loader.GetFunction("ducklake_text_fits"),
	               Describe({"text", "type"},
	                        "Whether a cast of the text would lose nothing. The plans of append use it",
	                        "ducklake_text_fits('2.75', 'DECIMAL(8,1)')"));
	SetDescription(loader.GetFunction("ducklake_text_form"),
	               Describe({"text"}, "Flags for the kind of value that a text looks like. The plans of append use it",
	                        "ducklake_text_form('16/05/2024')"));
	SetDescription(loader.GetFunction("ducklake_text_fractions"),
	               Describe({"json"}, "Marks the fractions of JSON as strings. The plans of append use it",
	                        "ducklake_text_fractions('[1.10]')"));
	for (auto &[name, declared] : Declarations()) {
		loader.RegisterFunction(
		    Overloads(declared, ToName("ducklake_" + name), declared.signatures, make_shared_ptr<FunctionInfo>()));
	}
}

bool HasShortForm(const string &name) {
	return Declarations().count(name);
}

unique_ptr<CatalogEntry> MakeShortForm(LakeSchema &schema, const string &name) {
	auto &declared = Declarations().at(name);
	auto info = make_shared_ptr<FunctionInfo>();
	info->lake = Std(schema.catalog.GetName());
	info->schema = Texts(SchemaPathOf(schema));
	auto create = Overloads(declared, ToName(declared.name), declared.short_signatures, info);
	return make_uniq<TableFunctionCatalogEntry>(schema.catalog, schema, create);
}

} // namespace ducklake
