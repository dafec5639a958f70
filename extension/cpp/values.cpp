#include "values.hpp"

namespace ducklake {

Text SomeText(const string &text) {
	return {false, rust::String::lossy(text)};
}

Text NoText() {
	return {true, {}};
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

string TypeName(const LogicalType &type) {
	if (type.HasAlias() || type.id() == LogicalTypeId::DECIMAL) {
		return type.ToString();
	}
	if (type.id() == LogicalTypeId::VARCHAR && !StringType::GetCollation(type).empty()) {
		return "COLLATE";
	}
	if (type.id() == LogicalTypeId::GEOMETRY && GeoType::HasCRS(type)) {
		return "GEOMETRY(" + GeoType::GetCRS(type).GetDefinition() + ")";
	}
	return EnumUtil::ToString(type.id());
}

LogicalType NamedType(const string &name) {
	unsigned width, scale;
	if (sscanf(name.c_str(), "DECIMAL(%u,%u)", &width, &scale) == 2) {
		return LogicalType::DECIMAL(width, scale);
	}
	const string with_crs = "GEOMETRY(";
	if (StringUtil::StartsWith(name, with_crs)) {
		return LogicalType::GEOMETRY(name.substr(with_crs.size(), name.size() - with_crs.size() - 1));
	}
	if (StringUtil::EndsWith(name, "[]")) {
		return LogicalType::LIST(NamedType(name.substr(0, name.size() - 2)));
	}
	return name == "JSON"       ? LogicalType::JSON()
	       : name == "VARIANT"  ? LogicalType::VARIANT()
	       : name == "GEOMETRY" ? LogicalType::GEOMETRY()
	                            : LogicalType(EnumUtil::FromString<LogicalTypeId>(name));
}

LogicalType TypeOf(const Field &field) {
	child_list_t<LogicalType> children;
	for (auto &child : field.children) {
		children.emplace_back(ToName(child.name), TypeOf(child));
	}
	auto name = Std(field.type_name);
	return name == "STRUCT" ? LogicalType::STRUCT(std::move(children))
	       : name == "LIST" ? LogicalType::LIST(children[0].second)
	       : name == "MAP"  ? LogicalType::MAP(children[0].second, children[1].second)
	                        : NamedType(name);
}

vector<LogicalType> TypesOf(rust::Slice<const Field> fields) {
	vector<LogicalType> types;
	for (auto &field : fields) {
		types.push_back(TypeOf(field));
	}
	return types;
}

vector<SqlName> NamesOf(rust::Slice<const Field> fields) {
	vector<SqlName> names;
	for (auto &field : fields) {
		names.push_back(ToName(field.name));
	}
	return names;
}

Field ToField(const string &name, const LogicalType &type, int64_t id) {
	Field field {id, rust::String::lossy(name), TypeName(type), {}, true, DefaultKind::None, {}, NoText()};
	if (type.id() == LogicalTypeId::STRUCT) {
		for (auto &child : StructType::GetChildTypes(type)) {
			field.children.push_back(ToField(Std(child.first), child.second));
		}
	} else if (type.id() == LogicalTypeId::LIST) {
		field.children.push_back(ToField("element", ListType::GetChildType(type)));
	} else if (type.id() == LogicalTypeId::MAP) {
		field.children.push_back(ToField("key", MapType::KeyType(type)));
		field.children.push_back(ToField("value", MapType::ValueType(type)));
	}
	return field;
}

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
		} else {
			auto text = is_number(cell) ? std::to_string(cell.number) : BytesOf(cell);
			Writable<string_t>(stored)[row] = StringVector::AddStringOrBlob(stored, text);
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

void CastVector(ClientContext &context, Vector &from, Vector &to, idx_t count) {
	auto has_zone = [](const LogicalType &type) {
		return type.id() == LogicalTypeId::TIMESTAMP_TZ || type.id() == LogicalTypeId::TIME_TZ;
	};
	if (from.GetType() == to.GetType()) {
		to.Reference(from);
	} else if (TypeVisitor::Contains(to.GetType(), has_zone) ||
	           (TypeVisitor::Contains(from.GetType(), has_zone) && !to.GetType().IsJSONType())) {
		VectorOperations::DefaultCast(from, to, count);
	} else {
		VectorOperations::Cast(context, from, to, count);
	}
}

unique_ptr<ParsedExpression> ParseExpression(const string &sql) {
	auto expressions = ParseExpressions(sql);
	if (expressions.size() != 1) {
		throw ParserException("Expected one expression: %s", sql);
	}
	return std::move(expressions[0]);
}

bool TestsDistinctness(const Expression &expression) {
	bool found = expression.GetExpressionType() == ExpressionType::COMPARE_DISTINCT_FROM;
	ExpressionIterator::EnumerateChildren(expression,
	                                      [&](const Expression &child) { found |= TestsDistinctness(child); });
	return found;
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

rust::String QuoteIfNeeded(rust::Str identifier) {
	return ColumnRefExpression(ToName(identifier)).ToString();
}

} // namespace ducklake
