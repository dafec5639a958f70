// Encodes a few rows for the catalog, if they come back from that form exactly.
#include "write/row_sink.hpp"
#include "write/survey.hpp"

namespace ducklake {

bool OfferInline(const Writer &writer, const WriteSpec &spec,
                 const std::deque<unique_ptr<ColumnDataCollection>> &rows) {
	rust::Vec<InlineRows> offers;
	auto nested = spec.inlines_natively ? NestedValues::NATIVE : NestedValues::AS_TEXT;
	for (auto &collection : rows) {
		if (spec.inlines_natively && !writer.can_inline_natively(SurveyOf(spec, *collection))) {
			return false;
		}
		for (auto &chunk : collection->Chunks()) {
			InlineRows offer {{}, LeavesOf({spec.columns.data(), spec.stored_columns}, chunk)};
			for (idx_t column = 0; column < spec.stored_columns; column++) {
				for (idx_t row = 0; row < chunk.size(); row++) {
					Cell cell {};
					if (!ToCell(chunk.GetValue(column, row), nested, cell)) {
						return false;
					}
					offer.cells.push_back(std::move(cell));
				}
			}
			offers.push_back(std::move(offer));
		}
	}
	return writer.offer_inline(std::move(offers));
}

} // namespace ducklake
