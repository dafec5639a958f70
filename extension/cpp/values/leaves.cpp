// The values in each leaf of a few rows, from which Rust makes their statistics.
#include "values/values.hpp"

namespace ducklake {

//! A NULL or empty parent counts as one NULL in each leaf, as it does in Parquet.
static void CollectLeaves(const Field &field, const Value &value, map<int64_t, vector<Value>> &leaves) {
	if (field.children.empty()) {
		// A VARIANT has no bounds, and one whose keys differ only in letter case has no text form.
		bool is_variant = !value.IsNull() && value.type().id() == LogicalTypeId::VARIANT;
		return leaves[field.id].push_back(is_variant ? Value("") : value);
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

void AppendLeaves(const Field &column, const Vector &rows, idx_t count, rust::Vec<LeafValues> &result) {
	map<int64_t, vector<Value>> leaves;
	for (idx_t row = 0; row < count; row++) {
		CollectLeaves(column, rows.GetValue(row), leaves);
	}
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
}

rust::Vec<LeafValues> LeafValuesOf(rust::Slice<const Field> columns, const Native &rows) {
	rust::Vec<LeafValues> leaves;
	for (idx_t column = 0; column < columns.size(); column++) {
		AppendLeaves(columns[column], rows.rows.data[column], rows.rows.size(), leaves);
	}
	return leaves;
}

} // namespace ducklake
