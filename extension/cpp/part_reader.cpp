#include "part_reader.hpp"

#include "conversion.hpp"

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

PartReader::PartReader(const ReadRequest &request, rust::Box<PartRead> part_p)
    : request(request), part(std::move(part_p)) {
	if (part->is_inlined()) {
		inlined = part->inlined_rows();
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
	if (plan.selects || slots.empty()) {
		position_slot = SlotOf(position_column);
	}
	if (plan.insertions >= 0) {
		insertion_slot = SlotOf(NumericCast<idx_t>(plan.insertions));
	}
	auto filters = SplitFilters();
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

//! Parquet's bounds and Bloom filters go by bytes, and miss values that are equal by another measure.
static bool MisleadsParquet(const Expression &test, const LogicalType &column) {
	bool misleads = TypeVisitor::Contains(column, [](const LogicalType &type) {
		return type.id() == LogicalTypeId::BLOB || type.id() == LogicalTypeId::INTERVAL ||
		       type.id() == LogicalTypeId::TIME_TZ;
	});
	ExpressionIterator::VisitExpression<BoundConstantExpression>(test, [&](const BoundConstantExpression &constant) {
		auto &value = ValueOf(constant);
		if (value.type().IsFloating() && !value.IsNull()) {
			auto number = value.GetValue<double>();
			misleads |= number == 0 || std::isnan(number);
		}
	});
	return misleads || TestsDistinctness(test);
}

//! A filter goes to the Parquet reader only where it means the same for the stored values.
unique_ptr<TableFilterSet> PartReader::SplitFilters() {
	if (!request.filters) {
		return nullptr;
	}
	auto pushed = make_uniq<TableFilterSet>();
	set<idx_t> filtered_slots;
	for (auto &[column, filter] : FiltersOf(*request.filters)) {
		auto &source = plan.sources[column];
		auto &type = request.types[column];
		auto test = ToTest(*filter, BoundReferenceExpression(type, column));
		bool is_verbatim = source.kind == SourceKind::Position
		                       ? source.number == 0
		                       : source.kind == SourceKind::Stored &&
		                             IsVerbatim(source, stored_types[NumericCast<idx_t>(source.number)], type);
		// A deleted row must not make a query fail.
		bool sees_hidden_rows = plan.selects && test->CanThrow();
		if (file && is_verbatim && !sees_hidden_rows && !MisleadsParquet(*test, type) &&
		    filtered_slots.insert(slot_of[column]).second) {
			AddFilter(*pushed, slot_of[column], *filter);
		} else if (!IsOptional(*filter)) {
			if (remaining_filter) {
				test = make_uniq<BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND,
				                                             std::move(remaining_filter), std::move(test));
			}
			remaining_filter = std::move(test);
		}
	}
	return filtered_slots.empty() ? nullptr : std::move(pushed);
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
		if (source.kind == SourceKind::Stored) {
			Convert(request.context, source, stored.data[slot_of[i]], result, count);
		} else if (source.kind == SourceKind::Position) {
			UnaryExecutor::Execute<int64_t, int64_t>(stored.data[slot_of[i]], result, count,
			                                         [&](int64_t position) { return position + source.number; });
		} else if (source.kind == SourceKind::Deletion) {
			for (idx_t row = 0; row < count; row++) {
				auto snapshot = plan.selects ? FlatVector::GetData<int64_t>(deletions)[selected.get_index(row)] : -1;
				Writable<int64_t>(result)[row] = snapshot;
				FlatVector::SetNull(result, row, snapshot < 0);
			}
		} else {
			result.Reference(ConstantOf(FromText(source.constant, result.GetType()), count));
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

bool Engine::ContainsNull(rust::Box<PartRead> part, const Field &column) const {
	ReadRequest request(Context());
	request.Add(column.id, TypeOf(column));
	bool found = false;
	PartReader(request, std::move(part)).ReadAll([&](DataChunk &rows) {
		found |= HasNull(rows.data[0], rows.size());
		return true;
	});
	return found;
}

void Engine::ReadRows(rust::Box<PartRead> part, rust::Slice<const Field> columns,
                      rust::Slice<const rust::String> expressions, double share, int64_t seed,
                      RowReceiver &receiver) const {
	ReadRequest request(Context());
	auto names = NamesOf(columns);
	for (auto &column : columns) {
		request.Add(column.id, TypeOf(column));
	}
	vector<unique_ptr<Expression>> bound;
	vector<LogicalType> types;
	for (auto &sql : expressions) {
		bound.push_back(BindOverColumns(ParseExpression(Std(sql)), names, request.types));
		types.push_back(TypeOf(*bound.back()));
	}
	ExpressionExecutor executor(request.context, bound);
	DataChunk results;
	results.Initialize(request.context, types);
	RandomEngine random(seed & NumericLimits<int64_t>::Maximum());
	PartReader(request, std::move(part)).ReadAll([&](DataChunk &rows) {
		if (share < 1) {
			SelectionVector drawn(rows.size());
			idx_t count = 0;
			for (idx_t row = 0; row < rows.size(); row++) {
				drawn.set_index(count, row);
				count += random.NextRandom32() < share;
			}
			rows.Slice(drawn, count);
		}
		if (rows.size() > 0) {
			results.Reset();
			executor.Execute(rows, results);
			results.Flatten();
			receiver.receive(reinterpret_cast<size_t>(&results));
		}
		return true;
	});
}

} // namespace ducklake
