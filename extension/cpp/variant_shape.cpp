#include "variant_shape.hpp"

namespace ducklake {

using Kind = VariantLogicalType;

//! DuckDB parses the name of the shredded type, and its parser limits nesting.
constexpr idx_t MAX_SHREDDED_DEPTH = 32;

static const pair<Kind, LogicalTypeId> SHREDDED_SCALARS[] {{Kind::BOOL_TRUE, LogicalTypeId::BOOLEAN},
                                                           {Kind::BOOL_FALSE, LogicalTypeId::BOOLEAN},
                                                           {Kind::INT8, LogicalTypeId::TINYINT},
                                                           {Kind::INT16, LogicalTypeId::SMALLINT},
                                                           {Kind::INT32, LogicalTypeId::INTEGER},
                                                           {Kind::INT64, LogicalTypeId::BIGINT},
                                                           {Kind::FLOAT, LogicalTypeId::FLOAT},
                                                           {Kind::DOUBLE, LogicalTypeId::DOUBLE},
                                                           {Kind::DATE, LogicalTypeId::DATE},
                                                           {Kind::TIME_MICROS, LogicalTypeId::TIME},
                                                           {Kind::TIMESTAMP_MICROS, LogicalTypeId::TIMESTAMP},
                                                           {Kind::TIMESTAMP_NANOS, LogicalTypeId::TIMESTAMP_NS},
                                                           {Kind::TIMESTAMP_MICROS_TZ, LogicalTypeId::TIMESTAMP_TZ},
                                                           {Kind::BLOB, LogicalTypeId::BLOB},
                                                           {Kind::VARCHAR, LogicalTypeId::VARCHAR},
                                                           {Kind::UUID, LogicalTypeId::UUID}};

//! The digits of a decimal below 1 that is stored in at most 64 bits.
static std::optional<int64_t> SmallDecimal(const VariantDecimalData &decimal) {
	if (decimal.width > Decimal::MAX_WIDTH_INT64) {
		return std::nullopt;
	}
	int64_t digits = decimal.width <= Decimal::MAX_WIDTH_INT16   ? Load<int16_t>(decimal.value_ptr)
	                 : decimal.width <= Decimal::MAX_WIDTH_INT32 ? Load<int32_t>(decimal.value_ptr)
	                                                             : Load<int64_t>(decimal.value_ptr);
	return std::abs(digits) < NumericHelper::POWERS_OF_TEN[decimal.scale] ? std::optional(digits) : std::nullopt;
}

void VariantShape::Add(Vector &variants, idx_t count) {
	auto format = NestedFormatOf(variants, count);
	UnifiedVariantVectorData data(format);
	for (idx_t row = 0; row < count; row++) {
		if (data.RowIsValid(row)) {
			Add(data, row, 0);
		}
	}
}

void VariantShape::Add(const UnifiedVariantVectorData &variants, idx_t row, uint32_t value) {
	auto kind = variants.GetTypeId(row, value);
	counts[static_cast<size_t>(kind)]++;
	auto bytes = const_data_ptr_cast(variants.GetData(row).GetData()) + variants.GetByteOffset(row, value);
	if (kind == Kind::OBJECT || kind == Kind::ARRAY) {
		auto nested = VariantUtils::DecodeNestedData(variants, row, value);
		for (idx_t child = nested.children_idx; child < nested.children_idx + nested.child_count; child++) {
			auto key = kind == Kind::OBJECT ? &variants.GetKey(row, variants.GetKeysIndex(row, child)) : nullptr;
			auto &shape = key ? Member({key->GetData(), key->GetSize()}) : Element();
			shape.Add(variants, row, variants.GetValuesIndex(row, child));
		}
	} else if (kind == Kind::VARCHAR) {
		has_string_of_64 |= VariantUtils::DecodeStringData(variants, row, value).GetSize() == 64;
	} else if (kind == Kind::DECIMAL) {
		auto decimal = VariantUtils::DecodeDecimalData(variants, row, value);
		decimals.insert({decimal.width, decimal.scale});
		has_small_decimal |= SmallDecimal(decimal).has_value();
	} else if (kind == Kind::UINT64) {
		has_huge_unsigned |= Load<int64_t>(bytes) < 0;
	} else if (kind == Kind::FLOAT || kind == Kind::DOUBLE) {
		auto number = kind == Kind::FLOAT ? Load<float>(bytes) : Load<double>(bytes);
		has_negative_zero |= number == 0 && std::signbit(number);
	}
}

void VariantShape::Add(const VariantShape &other) {
	std::transform(counts.begin(), counts.end(), other.counts.begin(), counts.begin(), std::plus());
	decimals.insert(other.decimals.begin(), other.decimals.end());
	has_string_of_64 |= other.has_string_of_64;
	has_small_decimal |= other.has_small_decimal;
	has_huge_unsigned |= other.has_huge_unsigned;
	has_negative_zero |= other.has_negative_zero;
	for (auto &[key, member] : other.members) {
		Member(key).Add(*member);
	}
	if (other.element) {
		Element().Add(*other.element);
	}
}

VariantShape &VariantShape::Member(std::string_view key) {
	auto found = members.find(key);
	return *(found != members.end() ? found : members.emplace(key, make_uniq<VariantShape>()).first)->second;
}

VariantShape &VariantShape::Element() {
	if (!element) {
		element = make_uniq<VariantShape>();
	}
	return *element;
}

idx_t VariantShape::CountOf(Kind kind) const {
	return counts[static_cast<size_t>(kind)];
}

bool VariantShape::AnyPath(const std::function<bool(const VariantShape &)> &test) const {
	return test(*this) || (element && element->AnyPath(test)) ||
	       std::any_of(members.begin(), members.end(), [&](auto &member) { return member.second->AnyPath(test); });
}

//! Apart from those that JSON has.
bool VariantShape::HasOnly(std::initializer_list<Kind> kinds) const {
	static const Kind IN_JSON[] {Kind::VARIANT_NULL, Kind::BOOL_TRUE, Kind::BOOL_FALSE, Kind::INT8,   Kind::INT16,
	                             Kind::INT32,        Kind::INT64,     Kind::UINT8,      Kind::UINT16, Kind::UINT32,
	                             Kind::UINT64,       Kind::DOUBLE,    Kind::VARCHAR,    Kind::OBJECT, Kind::ARRAY};
	return !AnyPath([&](const VariantShape &path) {
		auto add = [&](idx_t sum, Kind kind) {
			return sum + path.CountOf(kind);
		};
		auto in_json = std::accumulate(std::begin(IN_JSON), std::end(IN_JSON), idx_t(0), add);
		return std::accumulate(kinds.begin(), kinds.end(), in_json, add) !=
		       std::accumulate(path.counts.begin(), path.counts.end(), idx_t(0));
	});
}

bool VariantShape::IsJson() const {
	return HasOnly({});
}

bool VariantShape::HasOnlyParquetTypes() const {
	return HasOnly({Kind::FLOAT, Kind::DECIMAL, Kind::BLOB, Kind::UUID, Kind::DATE, Kind::TIME_MICROS,
	                Kind::TIMESTAMP_MICROS, Kind::TIMESTAMP_NANOS, Kind::TIMESTAMP_MICROS_TZ});
}

bool VariantShape::HasNegativeZero() const {
	return AnyPath([](const VariantShape &path) { return path.has_negative_zero; });
}

case_insensitive_set_t VariantShape::ClashingKeys() const {
	case_insensitive_set_t seen, clashing;
	for (auto &member : members) {
		if (!seen.insert(member.first).second) {
			clashing.insert(member.first);
		}
	}
	return clashing;
}

bool VariantShape::IsPlain() const {
	return !AnyPath([](const VariantShape &path) {
		return path.has_string_of_64 || path.has_small_decimal || path.has_huge_unsigned || path.decimals.size() > 1 ||
		       !path.ClashingKeys().empty();
	});
}

bool VariantShape::Survives(const LogicalType &shredding, SmallDecimals small_decimals) const {
	auto id = shredding.id();
	if (has_huge_unsigned || (has_string_of_64 && id != LogicalTypeId::VARCHAR)) {
		return false;
	}
	if (id == LogicalTypeId::DECIMAL) {
		pair<uint32_t, uint32_t> shredded {DecimalType::GetWidth(shredding), DecimalType::GetScale(shredding)};
		if (decimals.size() > decimals.count(shredded)) {
			return false;
		}
	} else if (has_small_decimal && small_decimals == SmallDecimals::AS_GIVEN) {
		return false;
	}
	auto unshredded = LogicalType::VARIANT();
	if (element && !element->Survives(id == LogicalTypeId::LIST ? ListType::GetChildType(shredding) : unshredded,
	                                  small_decimals)) {
		return false;
	}
	case_insensitive_map_t<LogicalType> fields;
	for (idx_t i = 0; id == LogicalTypeId::STRUCT && i < StructType::GetChildCount(shredding); i++) {
		fields[Std(StructType::GetChildName(shredding, i))] = StructType::GetChildType(shredding, i);
	}
	return std::all_of(members.begin(), members.end(), [&](auto &member) {
		auto field = fields.find(member.first);
		return field == fields.end()
		           ? member.second->Survives(unshredded, small_decimals)
				   : field->first == member.first && member.second->Survives(field->second, small_decimals);
	});
}

LogicalType VariantShape::ObjectShredding(idx_t depth, SmallDecimals small_decimals) const {
	auto clashing = ClashingKeys();
	child_list_t<LogicalType> fields;
	for (auto &[key, member] : members) {
		bool can_be_named = !key.empty() && key.find('\0') == string::npos;
		if (can_be_named && !clashing.count(key)) {
			fields.emplace_back(ToName(key), member->ShreddingAt(depth + 1, small_decimals));
		}
	}
	return fields.empty() ? LogicalType::VARIANT() : LogicalType::STRUCT(std::move(fields));
}

//! Chooses the kind of value that would not survive otherwise, or else the most frequent.
LogicalType VariantShape::ShreddingAt(idx_t depth, SmallDecimals small_decimals) const {
	auto best = LogicalType::VARIANT();
	if (depth > MAX_SHREDDED_DEPTH) {
		return best;
	}
	idx_t best_weight = 0;
	auto consider = [&](Kind kind, bool is_needed, LogicalType type) {
		auto weight = is_needed ? NumericLimits<idx_t>::Maximum() : CountOf(kind);
		if (weight > best_weight) {
			best_weight = weight;
			best = std::move(type);
		}
	};
	auto needs_shredding = [&](const VariantShape &shape) {
		return !shape.Survives(LogicalType::VARIANT(), small_decimals);
	};
	for (auto &[kind, type] : SHREDDED_SCALARS) {
		consider(kind, kind == Kind::VARCHAR && has_string_of_64, type);
	}
	if (decimals.size() == 1 && small_decimals == SmallDecimals::AS_GIVEN) {
		auto [width, scale] = *decimals.begin();
		consider(Kind::DECIMAL, has_small_decimal,
		         LogicalType::DECIMAL(NumericCast<uint8_t>(width), NumericCast<uint8_t>(scale)));
	}
	if (element) {
		consider(Kind::ARRAY, needs_shredding(*element),
		         LogicalType::LIST(element->ShreddingAt(depth + 1, small_decimals)));
	}
	if (!members.empty()) {
		bool is_needed =
		    std::any_of(members.begin(), members.end(), [&](auto &member) { return needs_shredding(*member.second); });
		consider(Kind::OBJECT, is_needed, ObjectShredding(depth, small_decimals));
	}
	return best;
}

LogicalType VariantShape::BestShredding(SmallDecimals small_decimals) const {
	auto type = ShreddingAt(0, small_decimals);
	// For a whole column, the writer takes VARIANT as leave to choose.
	return type.id() == LogicalTypeId::VARIANT ? LogicalType(LogicalType::BOOLEAN) : type;
}

void WidenSmallDecimals(Vector &variants, idx_t count) {
	auto format = NestedFormatOf(variants, count);
	UnifiedVariantVectorData data(format);
	auto byte_offsets = Writable<uint32_t>(FieldOf(ElementsOf(FieldOf(variants, 2)), 1));
	auto &blobs = FieldOf(variants, 3);
	for (idx_t row = 0; row < count; row++) {
		if (!data.RowIsValid(row)) {
			continue;
		}
		auto blob = data.GetData(row).GetString();
		auto values = data.GetValuesListEntry(row);
		for (uint32_t value = 0; value < values.length; value++) {
			if (data.GetTypeId(row, value) != Kind::DECIMAL) {
				continue;
			}
			auto decimal = VariantUtils::DecodeDecimalData(data, row, value);
			if (auto digits = SmallDecimal(decimal)) {
				hugeint_t wide(*digits);
				byte_offsets[values.offset + value] = NumericCast<uint32_t>(blob.size());
				blob += {static_cast<char>(Decimal::MAX_WIDTH_INT128), static_cast<char>(decimal.scale)};
				blob.append(const_char_ptr_cast(&wide), sizeof(wide));
			}
		}
		Writable<string_t>(blobs)[row] = StringVector::AddStringOrBlob(blobs, blob);
	}
}

} // namespace ducklake
