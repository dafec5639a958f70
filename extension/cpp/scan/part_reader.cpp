#include "scan/part_reader.hpp"

#include "scan/conversion.hpp"
#include "scan/filters.hpp"

namespace ducklake {

//! The Parquet reader can leave out fields of structs, but not those that a query picks from a VARIANT.
static vector<ColumnIndex> StructFields(const LogicalType &type, const vector<ColumnIndex> &used) {
	vector<ColumnIndex> fields;
	for (idx_t i = 0; type.id() == LogicalTypeId::STRUCT && i < used.size(); i++) {
		auto index = used[i].GetPrimaryIndex();
		fields.emplace_back(index, StructFields(StructType::GetChildType(type, index), used[i].GetChildIndexes()));
	}
	return fields;
}

void ReadRequest::SetFilters(TableFilterSet &set) {
	filters = set;
	for (auto &[column, filter] : FiltersOf(set)) {
		auto &size = optional_sizes.emplace_back(0);
		if (IsOptional(*filter)) {
			ExpressionIterator::VisitExpression<BoundConstantExpression>(
			    *ToTest(*filter, BoundReferenceExpression(types[column], column)), [&](auto &) { size++; });
		}
	}
}

PartReader::PartReader(const ReadRequest &request, rust::Box<PartRead> part_p)
    : request(request), part(std::move(part_p)) {
	if (part->is_inlined()) {
		inlined = part->inlined_rows(request.engine);
		plan = part->plan(Slice(part->inlined_columns()), Slice(request.ids));
		stored_types = inlined->rows.GetTypes();
		position_column = stored_types.size();
		stored_types.push_back(LogicalType::BIGINT);
	} else {
		try {
			file = make_uniq<ParquetInput>(request.context, request.opener, part->file(), request.op);
		} catch (std::exception &error) {
			part->fail_to_open(error.what());
		}
		plan = part->plan(Slice(file->Fields()), Slice(request.ids));
		position_column = file->AddPositions();
		for (auto &column : file->reader->columns) {
			stored_types.push_back(column.type);
		}
	}
	slot_of.resize(request.ids.size());
	for (idx_t i = 0; i < slot_of.size(); i++) {
		auto &source = plan.sources[i];
		if (source.kind == SourceKind::Stored) {
			auto column = NumericCast<idx_t>(source.number);
			bool is_verbatim = IsVerbatim(source, stored_types[column], request.types[i]);
			slot_of[i] = SlotOf(column, is_verbatim ? StructFields(request.types[i], request.struct_fields[i])
			                                        : vector<ColumnIndex>());
		} else if (source.kind == SourceKind::Position) {
			slot_of[i] = SlotOf(position_column);
		}
	}
	bool has_span = file && plan.first_position < plan.end_position;
	if (plan.selects || has_span || slots.empty()) {
		position_slot = SlotOf(position_column);
	}
	if (plan.insertions >= 0) {
		insertion_slot = SlotOf(NumericCast<idx_t>(plan.insertions));
	}
	auto filters = SplitFilters();
	if (has_span) {
		filters = filters ? std::move(filters) : make_uniq<TableFilterSet>();
		AddFilter(*filters, position_slot, ExpressionType::COMPARE_GREATERTHANOREQUALTO,
		          Value::BIGINT(plan.first_position));
		AddFilter(*filters, position_slot, ExpressionType::COMPARE_LESSTHAN, Value::BIGINT(plan.end_position));
	}
	if (file) {
		file->Select(slots, std::move(filters));
	}
}

idx_t PartReader::SlotOf(idx_t stored_column, const vector<ColumnIndex> &struct_fields) {
	for (idx_t slot = 0; slot < slots.size(); slot++) {
		if (slots[slot].GetPrimaryIndex() == stored_column) {
			slots[slot] = ColumnIndex(stored_column);
			return slot;
		}
	}
	slots.emplace_back(stored_column, struct_fields);
	return slots.size() - 1;
}

ColumnFilter PartReader::Describe(idx_t column, const TableFilter &filter, const Expression &test) const {
	auto &source = plan.sources[column];
	ColumnFilter described {};
	described.wanted = column;
	described.column_id = request.ids[column];
	described.slot = slot_of[column];
	described.is_verbatim = source.kind == SourceKind::Stored &&
	                        IsVerbatim(source, stored_types[NumericCast<idx_t>(source.number)], request.types[column]);
	described.is_optional = IsOptional(filter);
	described.test = TraitsOf(test);
	return described;
}

//! Returns the filters that Rust lets the Parquet reader see, and keeps the others for the converted rows.
unique_ptr<TableFilterSet> PartReader::SplitFilters() {
	if (!request.filters) {
		return nullptr;
	}
	ColumnFilters filters;
	auto size = request.optional_sizes.begin();
	for (auto &filter : FiltersOf(*request.filters)) {
		if (part->repays_filter(*size++)) {
			filters.push_back(filter);
		}
	}
	vector<unique_ptr<Expression>> tests;
	vector<ColumnFilter> described;
	for (auto &[column, filter] : filters) {
		tests.push_back(ToTest(*filter, BoundReferenceExpression(request.types[column], column)));
		described.push_back(Describe(column, *filter, *tests.back()));
	}
	auto places = part->place_filters(plan, Slice(described));
	unique_ptr<TableFilterSet> pushed;
	for (idx_t i = 0; i < filters.size(); i++) {
		if (places[i] == FilterPlace::Reader) {
			if (!pushed) {
				pushed = make_uniq<TableFilterSet>();
			}
			AddFilter(*pushed, described[i].slot, *filters[i].second);
		} else if (places[i] == FilterPlace::AfterReading) {
			auto test = std::move(tests[i]);
			if (remaining_filter) {
				test = make_uniq<BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND,
				                                             std::move(remaining_filter), std::move(test));
			}
			remaining_filter = std::move(test);
		}
	}
	return pushed;
}

bool PartReader::Claim(Cursor &cursor) {
	cursor.has_begun = false;
	if (!file) {
		return !std::exchange(is_claimed, true);
	}
	if (!cursor.parquet) {
		cursor.parquet = file->NewCursor();
	}
	return file->NextRowGroup(*cursor.parquet);
}

bool PartReader::ReadStored(Cursor &cursor) const {
	auto &stored = cursor.stored;
	if (stored.ColumnCount() == 0) {
		vector<LogicalType> types;
		for (auto &slot : slots) {
			types.push_back(stored_types[slot.GetPrimaryIndex()]);
		}
		stored.Initialize(request.context, types);
		cursor.filter = remaining_filter ? make_uniq<ExpressionExecutor>(request.context, *remaining_filter) : nullptr;
	}
	stored.Reset();
	bool is_first = !std::exchange(cursor.has_begun, true);
	if (file) {
		if (is_first) {
			file->BeginRowGroup(*cursor.parquet);
		}
		return file->Read(*cursor.parquet, stored);
	}
	if (is_first) {
		SetRowCount(stored, inlined->rows.size());
		for (idx_t slot = 0; slot < slots.size(); slot++) {
			auto column = slots[slot].GetPrimaryIndex();
			if (column == position_column) {
				stored.data[slot].Sequence(0, 1, stored.size());
				Flatten(stored.data[slot], stored.size());
			} else {
				VectorOperations::Copy(inlined->rows.data[column], stored.data[slot], stored.size(), 0, 0);
			}
		}
	}
	return is_first;
}

//! For a column that is stored or has one value.
void PartReader::Fill(idx_t column, DataChunk &stored, Vector &result, idx_t count) const {
	auto &source = plan.sources[column];
	auto fill = [&](Vector &values) {
		if (source.kind == SourceKind::Stored) {
			Convert(request.context, source, stored.data[slot_of[column]], values, count);
		} else {
			values.Reference(ConstantOf(FromText(source.constant, values.GetType()), count));
		}
	};
	if (request.stored_types[column] == result.GetType()) {
		return fill(result);
	}
	auto values = NewVector(request.stored_types[column], count);
	fill(values);
	try {
		Recast(values, result, count);
	} catch (std::exception &error) {
		throw ConversionException("%s", Std(part->undeclared_value(request.ids[column], error.what())));
	}
}

void PartReader::Finish(Cursor &cursor, DataChunk &rows) const {
	auto &stored = cursor.stored;
	auto count = stored.size();
	auto deletions = NewVector(LogicalType::BIGINT, plan.selects ? count : 0);
	SelectionVector selected;
	if (plan.selects) {
		selected.Initialize(count);
		auto insertions =
		    plan.insertions < 0 ? rust::Slice<const int64_t>() : FlatSlice<int64_t>(stored.data[insertion_slot], count);
		count = part->select(request.engine, FlatSlice<int64_t>(stored.data[position_slot], count), insertions,
		                     {selected.data(), count}, {Writable<int64_t>(deletions), count});
		if (count == 0) {
			return;
		}
		if (count < stored.size()) {
			stored.Slice(selected, count);
		}
	}
	SetRowCount(rows, count);
	for (idx_t i = 0; i < rows.ColumnCount(); i++) {
		auto &source = plan.sources[i];
		auto &result = rows.data[i];
		if (source.kind == SourceKind::Position) {
			UnaryExecutor::Execute<int64_t, int64_t>(stored.data[slot_of[i]], result, count,
			                                         [&](int64_t position) { return position + source.number; });
		} else if (source.kind == SourceKind::Deletion) {
			for (idx_t row = 0; row < count; row++) {
				auto snapshot = plan.selects ? FlatVector::GetData<int64_t>(deletions)[selected.get_index(row)] : -1;
				Writable<int64_t>(result)[row] = snapshot;
				FlatVector::SetNull(result, row, snapshot < 0);
			}
		} else {
			Fill(i, stored, result, count);
		}
	}
	if (cursor.filter) {
		SelectionVector kept(count);
		auto passed = cursor.filter->SelectExpression(rows, kept);
		if (passed < count) {
			rows.Slice(kept, passed);
		}
	}
}

bool PartReader::Read(Cursor &cursor, DataChunk &rows) const {
	for (rows.Reset(); ReadStored(cursor); rows.Reset()) {
		if (IsInterrupted(request.context)) {
			throw InterruptException();
		}
		if (cursor.stored.size() > 0) {
			Finish(cursor, rows);
		}
		if (rows.size() > 0) {
			return true;
		}
	}
	return false;
}

void PartReader::ReadAll(const std::function<bool(DataChunk &)> &consume) {
	DataChunk rows;
	rows.Initialize(request.context, request.types);
	for (Cursor cursor; Claim(cursor);) {
		while (Read(cursor, rows)) {
			if (!consume(rows)) {
				return;
			}
		}
	}
}

} // namespace ducklake
