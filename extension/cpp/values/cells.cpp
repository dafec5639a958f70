// Between DuckDB's values and the cells of a catalog.
#include "values/values.hpp"

namespace ducklake {

static string BytesOf(const Cell &cell) {
	return string(const_char_ptr_cast(cell.bytes.data()), cell.bytes.size());
}

Value ToValue(const Cell &cell) {
	switch (cell.kind) {
	case CellKind::Bool:
		return Value::BOOLEAN(cell.number != 0);
	case CellKind::Int:
		return Value::BIGINT(cell.number);
	case CellKind::Text:
		return Value(BytesOf(cell));
	case CellKind::Bytes:
		return Value::BLOB_RAW(BytesOf(cell));
	case CellKind::Native:
		return cell.native->value;
	default:
		return Value();
	}
}

void FillVector(Vector &vector, rust::Slice<const Cell> cells) {
	auto is_native = [](const Cell &cell) {
		return cell.kind == CellKind::Native;
	};
	auto is_number = [](const Cell &cell) {
		return cell.kind == CellKind::Int || cell.kind == CellKind::Bool || cell.kind == CellKind::Null;
	};
	if (std::any_of(cells.begin(), cells.end(), is_native)) {
		for (idx_t row = 0; row < cells.size(); row++) {
			vector.SetValue(row, ToValue(cells[row]));
		}
		return;
	}
	auto &type = vector.GetType();
	bool numbers =
	    (type.IsIntegral() || type == LogicalType::BOOLEAN) && std::all_of(cells.begin(), cells.end(), is_number);
	bool is_string = type.id() == LogicalTypeId::VARCHAR || type.id() == LogicalTypeId::BLOB;
	auto stored = NewVector(numbers ? LogicalType::BIGINT : is_string ? type : LogicalType::VARCHAR, cells.size());
	for (idx_t row = 0; row < cells.size(); row++) {
		auto &cell = cells[row];
		if (cell.kind == CellKind::Null) {
			FlatVector::SetNull(stored, row, true);
		} else if (numbers) {
			Writable<int64_t>(stored)[row] = cell.number;
		} else if (is_number(cell)) {
			Writable<string_t>(stored)[row] = StringVector::AddString(stored, std::to_string(cell.number));
		} else {
			auto bytes = const_char_ptr_cast(cell.bytes.data());
			Writable<string_t>(stored)[row] = StringVector::AddStringOrBlob(stored, bytes, cell.bytes.size());
		}
	}
	VectorOperations::DefaultCast(stored, vector, cells.size());
	Flatten(vector, cells.size());
}

void FillChunk(DataChunk &chunk, idx_t row_count, rust::Slice<const Cell> cells) {
	if (cells.size() != row_count * chunk.ColumnCount()) {
		throw InvalidInputException("A catalog table does not have the columns that the format prescribes");
	}
	SetRowCount(chunk, row_count);
	for (idx_t column = 0; column < chunk.ColumnCount(); column++) {
		FillVector(chunk.data[column], {cells.data() + column * row_count, row_count});
	}
}

bool ToCell(const Value &value, NestedValues nested, Cell &cell) {
	auto &type = value.type();
	if (value.IsNull()) {
		cell.kind = CellKind::Null;
		return true;
	}
	if (nested == NestedValues::NATIVE && type.IsNested()) {
		cell.kind = CellKind::Native;
		cell.native = std::make_shared<Native>();
		cell.native->value = value;
		return true;
	}
	bool is_raw = type.id() == LogicalTypeId::BLOB || type.id() == LogicalTypeId::VARCHAR;
	auto text = is_raw ? StringValue::Get(value) : value.ToString();
	cell.kind = type.id() == LogicalTypeId::BLOB ? CellKind::Bytes : CellKind::Text;
	extend_bytes(cell.bytes, {const_data_ptr_cast(text.data()), text.size()});
	if (is_raw || type.IsIntegral()) {
		return true;
	}
	auto restored = TryCast(Value(text), type);
	return restored && !restored->IsNull() && Value::NotDistinctFrom(*restored, value) && restored->ToString() == text;
}

std::shared_ptr<Native> DecodeRows(rust::Slice<const Field> columns, rust::Slice<const Cell> cells) {
	auto native = std::make_shared<Native>();
	auto row_count = cells.size() / columns.size();
	native->rows.Initialize(Allocator::DefaultAllocator(), TypesOf(columns), row_count);
	FillChunk(native->rows, row_count, cells);
	return native;
}

static DataChunk &ChunkAt(size_t address) {
	return *reinterpret_cast<DataChunk *>(address);
}

rust::String ColumnTypeName(size_t chunk, size_t column) {
	return TypeName(ChunkAt(chunk).data[column].GetType());
}

rust::String CellAsText(size_t chunk, size_t column, size_t row) {
	return ToText(ChunkAt(chunk).GetValue(column, row)).value;
}

std::shared_ptr<Native> CellAsNative(size_t chunk, size_t column, size_t row) {
	auto native = std::make_shared<Native>();
	native->value = ChunkAt(chunk).GetValue(column, row);
	return native;
}

} // namespace ducklake
