// What a set of VARIANT values holds at each path.
#pragma once

#include "ducklake/src/bridge/write.rs.h"

namespace ducklake {

class VariantTally {
public:
	void Add(Vector &variants, idx_t count);
	VariantPath Describe() const;

private:
	void Add(const UnifiedVariantVectorData &variants, idx_t row, uint32_t value);
	VariantTally &Member(std::string_view key);
	VariantTally &Element();

	std::array<idx_t, static_cast<size_t>(VariantLogicalType::ENUM_SIZE)> counts {};
	//! Each width and scale.
	set<pair<uint32_t, uint32_t>> decimals;
	bool has_string_of_64 = false;
	bool has_small_decimal = false;
	bool has_huge_unsigned = false;
	bool has_negative_zero = false;
	std::map<string, unique_ptr<VariantTally>, std::less<>> members;
	unique_ptr<VariantTally> element;
};

//! Gives each decimal below 1 the greatest width. The vector must be flat, and share nothing.
void WidenSmallDecimals(Vector &variants, idx_t count);

} // namespace ducklake
