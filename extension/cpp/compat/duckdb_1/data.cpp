// Vectors, queries and Parquet, in DuckDB 1.5.
#include "compat/compat.hpp"

namespace ducklake {

Vector NewVector(const LogicalType &type, idx_t count) {
	return Vector(type, MaxValue<idx_t>(count, 1));
}

Vector BorrowedVector(const LogicalType &type, const void *data, idx_t count) {
	return Vector(type, static_cast<data_ptr_t>(const_cast<void *>(data)));
}

Vector ConstantOf(const Value &value, idx_t count) {
	return Vector(value);
}

void SetRowCount(DataChunk &chunk, idx_t count) {
	chunk.SetCardinality(count);
}

void Flatten(Vector &vector, idx_t count) {
	vector.Flatten(count);
}

RecursiveUnifiedVectorFormat NestedFormatOf(Vector &vector, idx_t count) {
	RecursiveUnifiedVectorFormat format;
	Vector::RecursiveToUnifiedFormat(vector, count, format);
	return format;
}

bool HasNull(Vector &vector, idx_t count) {
	return VectorOperations::HasNull(vector, count);
}

Vector &ElementsOf(Vector &list) {
	return ListVector::GetEntry(list);
}

Vector &FieldOf(Vector &structs, idx_t index) {
	return *StructVector::GetEntries(structs)[index];
}

std::optional<Value> TryCast(const Value &value, const LogicalType &type) {
	Value result;
	string error;
	return value.DefaultTryCastAs(type, result, &error) ? std::optional(result) : std::nullopt;
}

LogicalType ZonedNanoseconds() {
	LogicalType text(LogicalTypeId::VARCHAR);
	text.SetAlias("TIMESTAMPTZ_NS");
	return text;
}

bool IsInterrupted(const ClientContext &context) {
	return context.interrupted;
}

unique_ptr<QueryResult> RunStatement(Connection &connection, unique_ptr<SQLStatement> statement,
                                     NameMap<BoundParameterData> &parameters) {
	auto pending = connection.PendingQuery(std::move(statement), parameters, QueryResultOutputType::FORCE_MATERIALIZED);
	if (pending->HasError()) {
		pending->ThrowError();
	}
	auto result = pending->Execute();
	if (result->HasError()) {
		result->ThrowError();
	}
	return result;
}

table_function_bind_t FirstBind(TableFunctionCatalogEntry &entry) {
	return entry.functions.functions[0].bind;
}

unique_ptr<LocalTableFunctionState> NewReaderState(ClientContext &context, MultiFileReaderInterface &format,
                                                   GlobalTableFunctionState &file) {
	ThreadContext thread(context);
	ExecutionContext execution(context, thread, nullptr);
	return format.InitializeLocalState(execution, file);
}

void LoadRowGroup(ClientContext &context, BaseFileReader &reader, GlobalTableFunctionState &file,
                  LocalTableFunctionState &cursor) {
	reader.PrepareScan(context, file, cursor);
}

bool HasOutgrown(CopyFunction &function, FunctionData &bound, GlobalFunctionData &file, idx_t bytes) {
	return function.rotate_next_file(file, bound, bytes);
}

} // namespace ducklake
