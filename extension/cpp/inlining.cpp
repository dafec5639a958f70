// Encodes a few rows for the catalog, if they come back from that form exactly.
#include "file_form.hpp"
#include "row_sink.hpp"

namespace ducklake {

static bool Encode(const Value &value, bool natively, Cell &cell) {
	auto &type = value.type();
	if (value.IsNull()) {
		cell.kind = CellKind::Null;
		return true;
	}
	if (natively && type.IsNested()) {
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

Text NativeAsText(const Native &native) {
	Cell cell {};
	return Encode(native.value, false, cell) ? ToText(native.value) : NoText();
}

//! A NULL or empty parent counts as one NULL in each leaf, as it does in Parquet.
static void CollectLeaves(const Field &field, const Value &value, map<int64_t, vector<Value>> &leaves) {
	if (field.children.empty()) {
		return leaves[field.id].push_back(value);
	}
	auto kind = value.type().id();
	auto entries = value.IsNull()                  ? vector<Value>()
	               : kind == LogicalTypeId::STRUCT ? vector<Value> {value}
	                                               : ListValue::GetChildren(value);
	for (idx_t i = 0; i < field.children.size(); i++) {
		if (entries.empty()) {
			CollectLeaves(field.children[i], Value(), leaves);
		}
		for (auto &entry : entries) {
			CollectLeaves(field.children[i], kind == LogicalTypeId::LIST ? entry : StructValue::GetChildren(entry)[i],
			              leaves);
		}
	}
}

static rust::Vec<LeafValues> LeavesOf(rust::Slice<const Field> columns, const DataChunk &chunk) {
	map<int64_t, vector<Value>> leaves;
	for (idx_t column = 0; column < columns.size(); column++) {
		for (idx_t row = 0; row < chunk.size(); row++) {
			CollectLeaves(columns[column], chunk.GetValue(column, row), leaves);
		}
	}
	rust::Vec<LeafValues> result;
	for (auto &[id, values] : leaves) {
		rust::Vec<Text> texts;
		Value least, greatest;
		for (auto &value : values) {
			texts.push_back(ToText(value));
			if (!value.IsNull() && !value.type().IsNested()) {
				least = least.IsNull() || value < least ? value : least;
				greatest = greatest.IsNull() || value > greatest ? value : greatest;
			}
		}
		result.push_back({id, std::move(texts), ToText(least), ToText(greatest)});
	}
	return result;
}

rust::Vec<LeafValues> LeafValuesOf(rust::Slice<const Field> columns, const Native &rows) {
	return LeavesOf(columns, rows.rows);
}

bool OfferInline(const Writer &writer, const WriteSpec &spec,
                 const std::deque<unique_ptr<ColumnDataCollection>> &rows) {
	rust::Vec<InlineRows> offers;
	for (auto &collection : rows) {
		for (auto &chunk : collection->Chunks()) {
			for (idx_t column = 0; spec.inlines_natively && column < spec.stored_columns; column++) {
				if (!CanInlineNatively(spec.columns[column], chunk.data[column], chunk.size())) {
					return false;
				}
			}
			InlineRows offer {{}, LeavesOf({spec.columns.data(), spec.stored_columns}, chunk)};
			for (idx_t column = 0; column < spec.stored_columns; column++) {
				for (idx_t row = 0; row < chunk.size(); row++) {
					Cell cell {};
					if (!Encode(chunk.GetValue(column, row), spec.inlines_natively, cell)) {
						return false;
					}
					offer.cells.push_back(std::move(cell));
				}
			}
			offers.push_back(std::move(offer));
		}
	}
	return writer.offer_inline(std::move(offers));
}

} // namespace ducklake
