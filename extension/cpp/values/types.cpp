// Between DuckDB's types and the bridge's fields.
#include "values/values.hpp"

namespace ducklake {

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
	if (name == "TIMESTAMPTZ_NS") {
		return ZonedNanoseconds();
	}
	if (name == "\"NULL\"") {
		return LogicalType::SQLNULL;
	}
	return name == "JSON"       ? LogicalType::JSON()
	       : name == "VARIANT"  ? LogicalType::VARIANT()
	       : name == "GEOMETRY" ? LogicalType::GEOMETRY()
	                            : LogicalType(EnumUtil::FromString<LogicalTypeId>(name));
}

bool HasZonedNanoseconds() {
	return ZonedNanoseconds().id() != LogicalTypeId::VARCHAR;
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

} // namespace ducklake
