#include "write/inlining.hpp"

#include "write/survey.hpp"
#include "write/variant_bytes.hpp"
#include "write/variants.hpp"

namespace ducklake {

static void AppendIntegers(Vector &values, idx_t count, rust::Vec<Cell> &cells) {
	auto numbers = NewVector(LogicalType::BIGINT, count);
	VectorOperations::DefaultCast(values, numbers, count);
	Flatten(numbers, count);
	auto number = FlatVector::GetData<int64_t>(numbers);
	for (idx_t row = 0; row < count; row++) {
		Cell cell {};
		cell.kind = FlatVector::IsNull(numbers, row) ? CellKind::Null : CellKind::Int;
		cell.number = number[row];
		cells.push_back(std::move(cell));
	}
}

//! For the common types, a vector at a time. Rust makes the statistics of such a column from its cells.
static bool AppendPlainCells(Vector &values, idx_t count, rust::Vec<Cell> &cells) {
	auto &type = values.GetType();
	if (type.IsIntegral() && (type == LogicalType::BIGINT || GetTypeIdSize(type.InternalType()) < sizeof(int64_t))) {
		AppendIntegers(values, count, cells);
		return true;
	}
	auto texts = ExactTexts(values, count);
	if (!texts) {
		return false;
	}
	auto text = FlatVector::GetData<string_t>(*texts);
	for (idx_t row = 0; row < count; row++) {
		Cell cell {};
		cell.kind = FlatVector::IsNull(*texts, row) ? CellKind::Null : CellKind::Text;
		if (cell.kind == CellKind::Text) {
			extend_bytes(cell.bytes, {const_data_ptr_cast(text[row].GetData()), text[row].GetSize()});
		}
		cells.push_back(std::move(cell));
	}
	return true;
}

//! Returns false if a cell would not give its value back exactly.
static bool AppendCells(const Engine &engine, Vector &values, idx_t count, bool natively, rust::Vec<Cell> &cells) {
	auto stored = NewVector(natively ? values.GetType() : WithVariantBytes(values.GetType()), count);
	RecodeVariants(engine, values, stored, count);
	for (idx_t row = 0; row < count; row++) {
		Cell cell {};
		if (!ToCell(stored.GetValue(row), natively ? NestedValues::NATIVE : NestedValues::AS_TEXT, cell)) {
			return false;
		}
		cells.push_back(std::move(cell));
	}
	return true;
}

bool OfferInline(const Engine &engine, const Writer &writer, const WriteSpec &spec,
                 const std::deque<unique_ptr<ColumnDataCollection>> &rows) {
	rust::Vec<InlineRows> offers;
	for (auto &collection : rows) {
		if (!writer.is_small(collection->Count(), collection->SizeInBytes()) ||
		    !writer.can_inline(SurveyOf(spec, *collection))) {
			return false;
		}
		for (auto &chunk : collection->Chunks()) {
			InlineRows offer;
			offer.cells.reserve(chunk.size() * spec.stored_columns);
			for (idx_t column = 0; column < spec.stored_columns; column++) {
				auto &values = chunk.data[column];
				if (AppendPlainCells(values, chunk.size(), offer.cells)) {
					continue;
				}
				if (!AppendCells(engine, values, chunk.size(), spec.inlines_natively, offer.cells)) {
					return false;
				}
				AppendLeaves(spec.columns[column], values, chunk.size(), offer.leaves);
			}
			offers.push_back(std::move(offer));
		}
	}
	return writer.offer_inline(std::move(offers));
}

static void DecodeColumn(const Engine &engine, rust::Slice<const Cell> cells, Vector &values) {
	auto is_encoded = [](const Cell &cell) {
		return cell.kind != CellKind::Native && cell.kind != CellKind::Null;
	};
	auto stored_type = WithVariantBytes(values.GetType());
	if (stored_type == values.GetType() || std::none_of(cells.begin(), cells.end(), is_encoded)) {
		return FillVector(values, cells);
	}
	auto stored = NewVector(stored_type, cells.size());
	FillVector(stored, cells);
	RecodeVariants(engine, stored, values, cells.size());
}

std::shared_ptr<Native> DecodeInlined(const Engine &engine, rust::Slice<const Field> columns,
                                      rust::Slice<const Cell> cells) {
	auto native = std::make_shared<Native>();
	auto row_count = cells.size() / columns.size();
	native->rows.Initialize(Allocator::DefaultAllocator(), TypesOf(columns), row_count);
	SetRowCount(native->rows, row_count);
	for (idx_t column = 0; column < columns.size(); column++) {
		DecodeColumn(engine, {cells.data() + column * row_count, row_count}, native->rows.data[column]);
	}
	return native;
}

Cell RecodeCell(const Engine &engine, const Field &column, const Cell &cell, bool natively) {
	auto value = NewVector(TypeOf(column), 1);
	DecodeColumn(engine, {&cell, 1}, value);
	VariantTally variants;
	VisitLeaves(column, value, 1, [&](const Field &, Vector &leaf, idx_t count) {
		if (leaf.GetType().id() == LogicalTypeId::VARIANT) {
			variants.Add(leaf, count);
		}
	});
	rust::Vec<Cell> cells;
	bool is_kept =
	    can_inline_variants(column, variants.Describe(), natively) && AppendCells(engine, value, 1, natively, cells);
	return is_kept ? std::move(cells[0]) : Cell {};
}

} // namespace ducklake
