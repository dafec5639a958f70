#include "write/variants.hpp"

namespace ducklake {

using Kind = VariantLogicalType;

//! The digits of a decimal below 1 that is stored in at most 64 bits.
static std::optional<int64_t> SmallDecimal(const VariantDecimalData &decimal) {
	if (decimal.width > Decimal::MAX_WIDTH_INT64) {
		return std::nullopt;
	}
	int64_t digits = decimal.width <= Decimal::MAX_WIDTH_INT16   ? Load<int16_t>(decimal.value_ptr)
	                 : decimal.width <= Decimal::MAX_WIDTH_INT32 ? Load<int32_t>(decimal.value_ptr)
	                                                             : Load<int64_t>(decimal.value_ptr);
	bool is_small =
	    decimal.scale > Decimal::MAX_WIDTH_INT64 || std::abs(digits) < NumericHelper::POWERS_OF_TEN[decimal.scale];
	return is_small ? std::optional(digits) : std::nullopt;
}

void VariantTally::Add(Vector &variants, idx_t count) {
	auto format = NestedFormatOf(variants, count);
	UnifiedVariantVectorData data(format);
	for (idx_t row = 0; row < count; row++) {
		if (data.RowIsValid(row)) {
			Add(data, row, 0);
		}
	}
}

void VariantTally::Add(const UnifiedVariantVectorData &variants, idx_t row, uint32_t value) {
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

VariantTally &VariantTally::Member(std::string_view key) {
	auto found = members.find(key);
	return *(found != members.end() ? found : members.emplace(key, make_uniq<VariantTally>()).first)->second;
}

VariantTally &VariantTally::Element() {
	if (!element) {
		element = make_uniq<VariantTally>();
	}
	return *element;
}

VariantPath VariantTally::Describe() const {
	VariantPath path {};
	for (size_t kind = 0; kind < counts.size(); kind++) {
		if (counts[kind] > 0) {
			path.counts.push_back({EnumUtil::ToString(static_cast<Kind>(kind)), counts[kind]});
		}
	}
	for (auto &[width, scale] : decimals) {
		path.decimals.push_back({NumericCast<uint8_t>(width), NumericCast<uint8_t>(scale)});
	}
	path.has_string_of_64_bytes = has_string_of_64;
	path.has_small_decimal = has_small_decimal;
	path.has_huge_unsigned = has_huge_unsigned;
	path.has_negative_zero = has_negative_zero;
	for (auto &[key, member] : members) {
		auto described = member->Describe();
		extend_bytes(described.key, {const_data_ptr_cast(key.data()), key.size()});
		path.members.push_back(std::move(described));
	}
	if (element) {
		path.element.push_back(element->Describe());
	}
	return path;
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
