// Vectors, queries and Parquet, in DuckDB 2.
#include "compat/compat.hpp"

namespace ducklake {

Vector NewVector(const LogicalType &type, idx_t count) {
	Vector vector(type, MaxValue<idx_t>(count, 1));
	FlatVector::SetSize(vector, count);
	return vector;
}

Vector BorrowedVector(const LogicalType &type, const void *data, idx_t count) {
	return Vector(type, static_cast<data_ptr_t>(const_cast<void *>(data)), count);
}

Vector ConstantOf(const Value &value, idx_t count) {
	return Vector(value, count_t(count));
}

void SetRowCount(DataChunk &chunk, idx_t count) {
	chunk.SetChildCardinality(count);
}

void Flatten(Vector &vector, idx_t count) {
	vector.Flatten();
}

RecursiveUnifiedVectorFormat NestedFormatOf(Vector &vector, idx_t count) {
	RecursiveUnifiedVectorFormat format;
	Vector::RecursiveToUnifiedFormat(vector, format);
	return format;
}

bool HasNull(Vector &vector, idx_t count) {
	return VectorOperations::HasNull(vector);
}

Vector &ElementsOf(Vector &list) {
	return ListVector::GetChildMutable(list);
}

Vector &FieldOf(Vector &structs, idx_t index) {
	return StructVector::GetEntries(structs)[index];
}

std::optional<Value> TryCast(const Value &value, const LogicalType &type) {
	string error;
	return value.DefaultTryCastAs(type, &error);
}

LogicalType ZonedNanoseconds() {
	return LogicalType::TIMESTAMP_TZ_NS;
}

bool IsInterrupted(const ClientContext &context) {
	return context.IsInterrupted();
}

unique_ptr<QueryResult> RunStatement(Connection &connection, unique_ptr<SQLStatement> statement,
                                     NameMap<BoundParameterData> &parameters) {
	QueryParameters query;
	query.statement_args = parameters;
	auto result = connection.context->Query(std::move(statement), query);
	result->ThrowIfError();
	return result;
}

table_function_bind_t FirstBind(TableFunctionCatalogEntry &entry) {
	return entry.functions.functions[0]->bind;
}

unique_ptr<LocalTableFunctionState> NewReaderState(ClientContext &context, MultiFileReaderInterface &format,
                                                   GlobalTableFunctionState &file) {
	return format.InitializeLocalState(context, file);
}

void LoadRowGroup(ClientContext &context, BaseFileReader &reader, GlobalTableFunctionState &file,
                  LocalTableFunctionState &cursor) {
	reader.PrepareScan(context, file, cursor);
	auto reads = reader.ScheduleIO(context, file, cursor);
	if (reads.GetResultType() == AsyncResultType::BLOCKED) {
		reads.ExecuteTasksSynchronously(context);
	}
}

bool HasOutgrown(CopyFunction &function, FunctionData &bound, GlobalFunctionData &file, idx_t bytes) {
	return function.file_size_bytes(file) > bytes;
}

} // namespace ducklake
