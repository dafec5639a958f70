#include "catalog/objects.hpp"

#include "catalog/clauses.hpp"

namespace ducklake {

namespace {

struct LakeSequence : SequenceCatalogEntry {
	LakeSequence(LakeSchema &schema, CreateSequenceInfo &info, const ObjectInfo &object)
	    : SequenceCatalogEntry(schema.catalog, schema, info), transaction(schema.transaction), object(object),
	      next(info.start_value) {
	}

	//! A copy goes on where this one has stopped.
	unique_ptr<CreateInfo> GetInfo() const override {
		auto info = SequenceCatalogEntry::GetInfo();
		info->Cast<CreateSequenceInfo>().start_value = next;
		return info;
	}
	string ToSQL() const override {
		auto info = GetInfo();
		SetName(*info, schema, name);
		return info->ToString();
	}

	LakeTransaction &transaction;
	const ObjectInfo object;
	//! Only a listing asks the catalog for it.
	int64_t next;
};

void Describe(CreateInfo &info, LakeSchema &schema, const ObjectInfo &object) {
	SetName(info, schema, ToName(object.name));
	info.comment = object.comment.is_null ? Value() : FromText(object.comment);
}

unique_ptr<CatalogEntry> MakeType(LakeSchema &schema, const ObjectInfo &object) {
	CreateTypeInfo info;
	Describe(info, schema, object);
	info.type = DeclaredTypeOf(object.field[0]);
	return make_uniq<TypeCatalogEntry>(schema.catalog, schema, info);
}

unique_ptr<CatalogEntry> MakeSequence(LakeSchema &schema, const ObjectInfo &object, bool is_listed) {
	CreateSequenceInfo info;
	Describe(info, schema, object);
	info.start_value = object.sequence.start;
	info.increment = object.sequence.increment;
	info.min_value = object.sequence.min;
	info.max_value = object.sequence.max;
	info.cycle = object.sequence.cycles;
	auto sequence = make_uniq<LakeSequence>(schema, info, object);
	if (is_listed) {
		auto &transaction = schema.transaction;
		auto state = transaction.session->sequence_state(transaction.engine, object);
		sequence->next = state.next;
		if (state.has_last) {
			SetLastValue(transaction.engine.Context(), *sequence, state.last);
		}
	}
	return std::move(sequence);
}

//! Null unless the call is of a lake's sequence.
optional_ptr<LakeSequence> SequenceOf(optional_ptr<FunctionData> bound) {
	auto sequence = bound ? &bound->Cast<NextvalBindData>().sequence : nullptr;
	return sequence && IsLake(sequence->catalog) ? static_cast<LakeSequence *>(sequence) : nullptr;
}

void NextValues(LakeSequence &sequence, DataChunk &arguments, Vector &result) {
	auto &transaction = sequence.transaction;
	auto values = NewVector(LogicalType::BIGINT, arguments.size());
	transaction.session->next_values(transaction.engine, sequence.object,
	                                 {Writable<int64_t>(values), arguments.size()});
	result.Reference(values);
}

void CurrentValues(LakeSequence &sequence, DataChunk &arguments, Vector &result) {
	auto value = sequence.transaction.session->current_value(sequence.transaction.engine, sequence.object);
	result.Reference(ConstantOf(Value::BIGINT(value), arguments.size()));
}

void SetValues(LakeSequence &sequence, DataChunk &arguments, Vector &result) {
	auto &transaction = sequence.transaction;
	auto values = NewVector(LogicalType::BIGINT, arguments.size());
	for (idx_t row = 0; row < arguments.size(); row++) {
		auto value = arguments.GetValue(1, row);
		auto is_drawn = arguments.ColumnCount() > 2 ? arguments.GetValue(2, row) : Value::BOOLEAN(true);
		if (!value.IsNull() && !is_drawn.IsNull()) {
			transaction.session->set_value(transaction.engine, sequence.object, value.GetValue<int64_t>(),
			                               is_drawn.GetValue<bool>());
		}
		values.SetValue(row, is_drawn.IsNull() ? Value(LogicalType::BIGINT) : value);
	}
	result.Reference(values);
}

//! The three functions share it, in every database of the process. It would look for a transaction of DuckDB's own.
atomic<init_local_state_t> make_duckdbs_state {nullptr};

unique_ptr<FunctionLocalState> MakeState(ExpressionState &state, const BoundFunctionExpression &call,
                                         FunctionData *bound) {
	return SequenceOf(bound) ? nullptr : make_duckdbs_state.load()(state, call, bound);
}

//! A prepared statement is then bound again for each run, and so does not outlive the entry.
void NoteRead(ClientContext &context, FunctionModifiedDatabasesInput &input) {
	if (auto sequence = SequenceOf(input.bind_data.get_mutable())) {
		input.properties.RegisterDBRead(sequence->catalog, context);
	}
}

void Extend(ScalarFunction &function, void (*for_lake)(LakeSequence &, DataChunk &, Vector &)) {
	make_duckdbs_state = function.GetInitStateCallback();
	function.SetInitStateCallback(MakeState);
	if (!function.HasModifiedDatabasesCallback()) {
		function.SetModifiedDatabasesCallback(NoteRead);
	}
	auto for_duckdb = function.GetFunctionCallback();
	function.SetFunctionCallback([=](DataChunk &arguments, ExpressionState &state, Vector &result) {
		auto sequence = SequenceOf(BindDataOf(state.expr.Cast<BoundFunctionExpression>()));
		sequence ? for_lake(*sequence, arguments, result) : for_duckdb(arguments, state, result);
	});
}

ObjectInfo ObjectOf(const CreateInfo &info) {
	ObjectInfo object {};
	object.name = Std(NameOf(info));
	object.comment = ToText(info.comment);
	return object;
}

} // namespace

void FindObjects(LakeSchema &schema, CatalogType type, const Text &name, int64_t at,
                 const std::function<void(CatalogEntry &)> &callback) {
	auto &transaction = schema.transaction;
	bool is_type = type == CatalogType::TYPE_ENTRY;
	for (auto &object : transaction.session->objects(transaction.engine, schema.id, KindOf(type), name, at)) {
		auto key = "object " + std::to_string(object.id);
		if (name.is_null && !is_type) {
			key += " in query " + std::to_string(transaction.engine.Context().transaction.GetActiveQuery());
		}
		callback(transaction.Remember(
		    key, [&] { return is_type ? MakeType(schema, object) : MakeSequence(schema, object, name.is_null); }));
	}
}

void ExtendSequenceFunctions(ExtensionLoader &loader) {
	for (auto [name, for_lake] :
	     {pair("nextval", &NextValues), pair("currval", &CurrentValues), pair("setval", &SetValues)}) {
		if (auto entry = loader.TryGetFunction(SqlName(name))) {
			EachOverload(entry->Cast<ScalarFunctionCatalogEntry>(), [&, for_lake = for_lake](ScalarFunction &function) {
				if (function.GetInitStateCallback() != MakeState) {
					Extend(function, for_lake);
				}
			});
		}
	}
}

optional_ptr<CatalogEntry> LakeSchema::CreateSequence(CatalogTransaction catalog_transaction,
                                                      CreateSequenceInfo &info) {
	auto object = ObjectOf(info);
	object.sequence = {{}, info.start_value, info.increment, info.min_value, info.max_value, info.cycle};
	transaction.session->create_object(transaction.engine, id, object, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::SEQUENCE_ENTRY, NameOf(info));
}

optional_ptr<CatalogEntry> LakeSchema::CreateType(CatalogTransaction catalog_transaction, CreateTypeInfo &info) {
	if (DefaultTypeGenerator::GetDefaultType(NameOf(info)) != LogicalTypeId::INVALID) {
		throw CatalogException("Type with name \"%s\" already exists!", Std(NameOf(info)));
	}
	auto object = ObjectOf(info);
	object.field.push_back(ToField("", info.type));
	transaction.session->create_object(transaction.engine, id, object, ToOnConflict(info.on_conflict));
	return GetEntry(catalog_transaction, CatalogType::TYPE_ENTRY, NameOf(info));
}

} // namespace ducklake
