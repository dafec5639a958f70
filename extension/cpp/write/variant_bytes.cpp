#include "write/variant_bytes.hpp"

#include "write/variants.hpp"

namespace ducklake {

LogicalType WithVariantBytes(const LogicalType &type) {
	return ExpressionBinder::ExchangeType(type, LogicalTypeId::VARIANT, LogicalType::BLOB);
}

//! Evaluates SQL over the column `v`, and gives each piece of the result with its first row and its size. The elements
//! of lists can be more than an expression takes at once.
static void Evaluate(const Engine &engine, const string &sql, Vector &values, idx_t count,
                     const std::function<void(Vector &, idx_t, idx_t)> &consume) {
	auto expression = engine.BindOverColumns(ParseExpression(sql), {SqlName("v")}, {values.GetType()});
	ExpressionExecutor executor(engine.Context(), *expression);
	for (idx_t first = 0; first < count; first += STANDARD_VECTOR_SIZE) {
		auto size = MinValue<idx_t>(count - first, STANDARD_VECTOR_SIZE);
		DataChunk input;
		input.Initialize(engine.Context(), {values.GetType()});
		SetRowCount(input, size);
		VectorOperations::Copy(values, input.data[0], first + size, first, 0);
		auto result = NewVector(TypeOf(*expression), size);
		executor.ExecuteExpression(input, result);
		Flatten(result, size);
		consume(result, first, size);
	}
}

//! The format wants an object's members in the order of their keys, which DuckDB 1.5 leaves to its caller. It also
//! declares every dictionary of keys sorted and unique, which few are.
static void Encode(const Engine &engine, Vector &variants, Vector &encoded, idx_t count) {
	constexpr char SORTED_STRINGS = 0x10;
	auto sql = "system.main.variant_to_parquet_variant(system.main.variant_normalize(v))";
	Evaluate(engine, sql, variants, count, [&](Vector &parts, idx_t first, idx_t size) {
		auto metadata = FlatSlice<string_t>(FieldOf(parts, 0), size);
		auto values = FlatSlice<string_t>(FieldOf(parts, 1), size);
		for (idx_t row = 0; row < size; row++) {
			if (!FlatVector::IsNull(variants, first + row)) {
				auto bytes = metadata[row].GetString() + values[row].GetString();
				bytes[0] &= ~SORTED_STRINGS;
				Writable<string_t>(encoded)[first + row] = StringVector::AddStringOrBlob(encoded, bytes);
			}
		}
	});
}

static void Decode(const Engine &engine, Vector &encoded, Vector &variants, idx_t count) {
	Evaluate(engine, "system.main.variant_bytes_to_variant(v)", encoded, count,
	         [&](Vector &piece, idx_t first, idx_t size) { VectorOperations::Copy(piece, variants, size, 0, first); });
	// DuckDB 1.5 gives these fewer digits than their scale.
	WidenSmallDecimals(variants, count);
}

static void RecodeElements(const Engine &engine, Vector &from, Vector &to, idx_t count) {
	auto size = ListVector::GetListSize(from);
	auto elements = NewVector(ListType::GetChildType(to.GetType()), size);
	RecodeVariants(engine, ElementsOf(from), elements, size);
	ListVector::Append(to, elements, size);
	std::copy_n(FlatVector::GetData<list_entry_t>(from), count, Writable<list_entry_t>(to));
}

void RecodeVariants(const Engine &engine, Vector &from, Vector &to, idx_t count) {
	Flatten(from, count);
	if (from.GetType() == to.GetType()) {
		VectorOperations::Copy(from, to, count, 0, 0);
	} else if (from.GetType().id() == LogicalTypeId::VARIANT) {
		Encode(engine, from, to, count);
	} else if (to.GetType().id() == LogicalTypeId::VARIANT) {
		Decode(engine, from, to, count);
	} else if (to.GetType().id() == LogicalTypeId::STRUCT) {
		for (idx_t i = 0; i < StructType::GetChildCount(to.GetType()); i++) {
			RecodeVariants(engine, FieldOf(from, i), FieldOf(to, i), count);
		}
	} else {
		RecodeElements(engine, from, to, count);
	}
	CopyNulls(from, to, count);
}

} // namespace ducklake
