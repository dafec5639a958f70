// What a set of VARIANT values holds at each path, and which shredding lets DuckDB's Parquet code keep them.
//
// Left to itself, that code
//  - drops a key that differs only in letter case from one that it shreds,
//  - gives a decimal the scale of the column that it shreds it into,
//  - reads an unshredded string of exactly 64 bytes as empty,
//  - reads an unshredded decimal below 1 with too few digits, unless it is one of 128 bits, and
//  - refuses an unsigned number of 64 bits that no signed one can hold.
#pragma once

#include "values.hpp"

namespace ducklake {

//! Whether the decimals below 1 stay as they are, or go through WidenSmallDecimals.
enum class SmallDecimals { AS_GIVEN, WIDENED };

class VariantShape {
public:
	void Add(Vector &variants, idx_t count);
	void Add(const VariantShape &other);

	//! Whether the values survive any shredding that the writer may choose from some of them.
	bool IsPlain() const;
	//! Whether the values are equal to what comes back from their JSON text.
	bool IsJson() const;
	//! Whether Parquet's VARIANT has a place for every value, however large.
	bool HasOnlyParquetTypes() const;
	bool HasNegativeZero() const;

	//! A type for the writer's option `shredding`. It need not keep the values.
	LogicalType BestShredding(SmallDecimals small_decimals) const;
	bool Survives(const LogicalType &shredding, SmallDecimals small_decimals) const;

private:
	void Add(const UnifiedVariantVectorData &variants, idx_t row, uint32_t value);
	VariantShape &Member(std::string_view key);
	VariantShape &Element();
	idx_t CountOf(VariantLogicalType kind) const;
	bool AnyPath(const std::function<bool(const VariantShape &)> &test) const;
	bool HasOnly(std::initializer_list<VariantLogicalType> kinds) const;
	//! The keys that another one equals, apart from letter case.
	case_insensitive_set_t ClashingKeys() const;
	//! VARIANT where nothing is to be shredded.
	LogicalType ShreddingAt(idx_t depth, SmallDecimals small_decimals) const;
	LogicalType ObjectShredding(idx_t depth, SmallDecimals small_decimals) const;

	std::array<idx_t, static_cast<size_t>(VariantLogicalType::ENUM_SIZE)> counts {};
	//! Each width and scale.
	set<pair<uint32_t, uint32_t>> decimals;
	bool has_string_of_64 = false;
	bool has_small_decimal = false;
	bool has_huge_unsigned = false;
	bool has_negative_zero = false;
	std::map<string, unique_ptr<VariantShape>, std::less<>> members;
	unique_ptr<VariantShape> element;
};

//! Gives each decimal below 1 the greatest width. The vector must be flat, and share nothing.
void WidenSmallDecimals(Vector &variants, idx_t count);

} // namespace ducklake
