#include "engine/delete_files.hpp"

namespace ducklake {

Positions Engine::ReadPositions(const OpenFile &file, rust::Slice<const Field> expected, int64_t first,
                                int64_t end) const {
	auto &context = Context();
	ParquetOpener opener(context);
	ParquetInput input(context, opener, file);
	auto &columns = input.reader->columns;
	auto has = [&](idx_t index) {
		return index < columns.size() && columns[index].type == TypeOf(expected[index]);
	};
	if (!has(0) || !has(1)) {
		throw InvalidInputException("it does not begin with the columns file_path VARCHAR and pos BIGINT");
	}
	vector<ColumnIndex> wanted {ColumnIndex(1)};
	if (has(2) && Std(columns[2].name) == Std(expected[2].name)) {
		wanted.emplace_back(2);
	}
	unique_ptr<TableFilterSet> filters;
	if (first < end) {
		filters = make_uniq<TableFilterSet>();
		AddFilter(*filters, 0, ExpressionType::COMPARE_GREATERTHANOREQUALTO, Value::BIGINT(first));
		AddFilter(*filters, 0, ExpressionType::COMPARE_LESSTHAN, Value::BIGINT(end));
	}
	input.Select(wanted, std::move(filters));
	Positions result;
	DataChunk chunk;
	chunk.Initialize(context, vector<LogicalType>(wanted.size(), LogicalType::BIGINT));
	for (auto cursor = input.NewCursor(); input.NextRowGroup(*cursor);) {
		input.BeginRowGroup(*cursor);
		for (chunk.Reset(); input.Read(*cursor, chunk); chunk.Reset()) {
			for (idx_t column = 0; column < wanted.size(); column++) {
				if (HasNull(chunk.data[column], chunk.size())) {
					throw InvalidInputException("it holds NULL");
				}
				extend_numbers(column == 0 ? result.positions : result.snapshots,
				               FlatSlice<int64_t>(chunk.data[column], chunk.size()));
			}
		}
	}
	return result;
}

std::unique_ptr<PositionsOutput> Engine::CreateDeleteFile(const OpenFile &file, rust::Slice<const Field> columns,
                                                          rust::Str data_file) const {
	return std::make_unique<PositionsOutput>(Context(), file, columns, data_file);
}

PositionsOutput::PositionsOutput(ClientContext &context, const OpenFile &file, rust::Slice<const Field> columns,
                                 rust::Str data_file)
    : context(context), types(TypesOf(columns)), path(Std(data_file)), output(context, file, columns, types, {}) {
}

void PositionsOutput::Append(rust::Slice<const int64_t> positions, rust::Slice<const int64_t> snapshots) {
	for (idx_t next = 0; next < positions.size();) {
		auto rows = make_uniq<ColumnDataCollection>(context, types);
		while (next < positions.size() && rows->Count() < DEFAULT_ROW_GROUP_SIZE) {
			auto count = MinValue<idx_t>(STANDARD_VECTOR_SIZE, positions.size() - next);
			DataChunk chunk;
			chunk.InitializeEmpty(types);
			SetRowCount(chunk, count);
			chunk.data[0].Reference(ConstantOf(path, count));
			for (idx_t column = 1; column < types.size(); column++) {
				auto numbers = (column == 1 ? positions : snapshots).data() + next;
				chunk.data[column].Reference(BorrowedVector(LogicalType::BIGINT, numbers, count));
			}
			rows->Append(chunk);
			next += count;
		}
		output.Write(*output.Encode(std::move(rows)));
	}
}

uint32_t PositionsOutput::Close(OpenFile &file) {
	auto &statistics = output.Close();
	file.size = NumericCast<int64_t>(statistics.file_size_bytes);
	file.footer_size = statistics.footer_size_bytes.GetValue<uint32_t>();
	return output.RowGroupCount();
}

} // namespace ducklake
