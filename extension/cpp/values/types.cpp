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

static LogicalType TypeWith(const Field &field, LogicalType (*type_of_child)(const Field &)) {
	child_list_t<LogicalType> children;
	for (auto &child : field.children) {
		children.emplace_back(ToName(child.name), type_of_child(child));
	}
	auto name = Std(field.type_name);
	return name == "STRUCT" ? LogicalType::STRUCT(std::move(children))
	       : name == "LIST" ? LogicalType::LIST(children[0].second)
	       : name == "MAP"  ? LogicalType::MAP(children[0].second, children[1].second)
	                        : NamedType(name);
}

LogicalType TypeOf(const Field &field) {
	return TypeWith(field, TypeOf);
}

static LogicalType EnumOf(const rust::Vec<rust::String> &labels) {
	auto values = NewVector(LogicalType::VARCHAR, labels.size());
	for (idx_t i = 0; i < labels.size(); i++) {
		Writable<string_t>(values)[i] = StringVector::AddString(values, labels[i].data(), labels[i].size());
	}
	return LogicalType::ENUM(values, labels.size());
}

LogicalType DeclaredTypeOf(const Field &field) {
	auto plain = TypeWith(field, DeclaredTypeOf);
	auto declared = Std(field.declared);
	if (declared == "UNION") {
		auto &fields = StructType::GetChildTypes(plain);
		return LogicalType::UNION({fields.begin() + 1, fields.end()});
	}
	return declared.empty()     ? plain
	       : declared == "ENUM" ? EnumOf(field.parameters)
	       : declared == "ARRAY"
	           ? LogicalType::ARRAY(ListType::GetChildType(plain), std::stoul(Std(field.parameters[0])))
		   : declared == "COLLATE" ? LogicalType::VARCHAR_COLLATION(Std(field.parameters[0]))
			                       : NamedType(declared);
}

static bool IsStoredAsText(const LogicalType &type) {
	return type.id() == LogicalTypeId::ENUM || type.id() == LogicalTypeId::BIT || type.id() == LogicalTypeId::BIGNUM;
}

LogicalType StoredType(const LogicalType &declared) {
	auto is_converted = [](const LogicalType &type) {
		return IsStoredAsText(type) || type.id() == LogicalTypeId::ARRAY || type.id() == LogicalTypeId::UNION;
	};
	if (!TypeVisitor::Contains(declared, is_converted)) {
		return declared;
	}
	return TypeVisitor::VisitReplace(declared, [](const LogicalType &type) -> LogicalType {
		if (type.id() == LogicalTypeId::UNION) {
			// A struct whose first field has no name would count as a tuple.
			auto fields = StructType::GetChildTypes(type);
			fields[0].first = SqlName("\x01tag");
			return LogicalType::STRUCT(std::move(fields));
		}
		return type.id() == LogicalTypeId::ARRAY ? LogicalType::LIST(ArrayType::GetChildType(type))
		       : IsStoredAsText(type)            ? LogicalType::VARCHAR
		                                         : type;
	});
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
	Field field {id, rust::String::lossy(name), TypeName(type), {}, {}, {}, true, DefaultKind::None, {}, NoText()};
	if (type.id() == LogicalTypeId::STRUCT) {
		for (auto &child : StructType::GetChildTypes(type)) {
			field.children.push_back(ToField(Std(child.first), child.second));
		}
	} else if (type.id() == LogicalTypeId::LIST) {
		field.children.push_back(ToField("element", ListType::GetChildType(type)));
	} else if (type.id() == LogicalTypeId::MAP) {
		field.children.push_back(ToField("key", MapType::KeyType(type)));
		field.children.push_back(ToField("value", MapType::ValueType(type)));
	} else if (type.id() == LogicalTypeId::ARRAY) {
		field.children.push_back(ToField("element", ArrayType::GetChildType(type)));
		field.parameters.push_back(std::to_string(ArrayType::GetSize(type)));
	} else if (type.id() == LogicalTypeId::UNION) {
		for (auto &member : UnionType::CopyMemberTypes(type)) {
			field.children.push_back(ToField(Std(member.first), member.second));
		}
	} else if (type.id() == LogicalTypeId::ENUM) {
		for (idx_t i = 0; i < EnumType::GetSize(type); i++) {
			field.parameters.push_back(EnumType::GetString(type, i).GetString());
		}
	} else if (field.type_name == "COLLATE") {
		field.parameters.push_back(StringType::GetCollation(type));
	}
	return field;
}

} // namespace ducklake
