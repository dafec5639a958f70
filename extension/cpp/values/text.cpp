// The text forms of values.
#include "values/values.hpp"

namespace ducklake {

Text SomeText(const string &text) {
	return {false, rust::String::lossy(text)};
}

Text NoText() {
	return {true, {}};
}

rust::Vec<rust::String> Texts(const vector<SqlName> &names) {
	rust::Vec<rust::String> texts;
	for (auto &name : names) {
		texts.push_back(Std(name));
	}
	return texts;
}

static std::optional<string> Respelled(std::string_view interval) {
	constexpr size_t READABLE_HOUR_DIGITS = 9;
	auto colon = interval.find(':');
	if (colon == string::npos || colon == 0 || interval.size() < colon + 6) {
		return std::nullopt;
	}
	auto first_digit = interval.find_last_not_of("0123456789", colon - 1) + 1;
	if (colon - first_digit <= READABLE_HOUR_DIGITS) {
		return std::nullopt;
	}
	string sign = first_digit > 0 && interval[first_digit - 1] == '-' ? "-" : "";
	return Std(interval.substr(0, colon)) + " hours " + sign + Std(interval.substr(colon + 1, 2)) + " minutes " + sign +
	       Std(interval.substr(colon + 4)) + " seconds";
}

void RespellLongIntervals(Vector &texts, idx_t count) {
	auto values = FlatSlice<string_t>(texts, count);
	for (idx_t row = 0; row < count; row++) {
		if (FlatVector::IsNull(texts, row)) {
			continue;
		}
		if (auto text = Respelled({values[row].GetData(), values[row].GetSize()})) {
			Writable<string_t>(texts)[row] = StringVector::AddString(texts, *text);
		}
	}
}

Text ToText(const Value &value) {
	if (value.IsNull()) {
		return NoText();
	}
	auto text = value.ToString();
	return SomeText(value.type().id() == LogicalTypeId::INTERVAL ? Respelled(text).value_or(text) : text);
}

std::optional<Vector> ExactTexts(const Vector &values, idx_t count) {
	auto &type = values.GetType();
	bool is_time = type == LogicalType::DATE || type == LogicalType::TIMESTAMP || type == LogicalType::TIMESTAMP_TZ;
	bool is_number = type.IsNumeric() && GetTypeIdSize(type.InternalType()) <= sizeof(int64_t);
	if (!is_time && !is_number && type != LogicalType::VARCHAR) {
		return std::nullopt;
	}
	auto flat = NewVector(type, count);
	VectorOperations::Copy(values, flat, count, 0, 0);
	if (type == LogicalType::VARCHAR) {
		return flat;
	}
	auto texts = NewVector(LogicalType::VARCHAR, count);
	VectorOperations::DefaultCast(flat, texts, count);
	Flatten(texts, count);
	if (type.IsIntegral()) {
		return texts;
	}
	auto restored = NewVector(type, count);
	string error;
	if (!VectorOperations::DefaultTryCast(texts, restored, count, &error)) {
		return std::nullopt;
	}
	Flatten(restored, count);
	auto width = GetTypeIdSize(type.InternalType());
	auto before = FlatVector::GetData(flat), after = FlatVector::GetData(restored);
	for (idx_t row = 0; row < count; row++) {
		if (!FlatVector::IsNull(flat, row) && memcmp(before + row * width, after + row * width, width) != 0) {
			return std::nullopt;
		}
	}
	return texts;
}

Value FromText(const Text &text, const LogicalType &type) {
	return text.is_null ? Value(type) : Value(Std(text.value)).DefaultCastAs(type);
}

Argument ToArgument(const string &name, const Value &value) {
	Argument argument {name, TypeName(value.type()), {}, {}};
	auto kind = value.IsNull() ? LogicalTypeId::SQLNULL : value.type().id();
	if (kind == LogicalTypeId::MAP) {
		for (auto &entry : MapValue::GetChildren(value)) {
			argument.keys.push_back(StructValue::GetChildren(entry)[0].ToString());
			argument.values.push_back(ToText(StructValue::GetChildren(entry)[1]));
		}
	} else if (kind == LogicalTypeId::STRUCT) {
		for (idx_t i = 0; i < StructType::GetChildCount(value.type()); i++) {
			argument.keys.push_back(Std(StructType::GetChildName(value.type(), i)));
			argument.values.push_back(ToText(StructValue::GetChildren(value)[i]));
		}
	} else {
		for (auto &element : kind == LogicalTypeId::LIST ? ListValue::GetChildren(value) : vector<Value> {value}) {
			argument.values.push_back(ToText(element));
		}
	}
	return argument;
}

} // namespace ducklake
