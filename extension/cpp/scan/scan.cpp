#include "scan/scan.hpp"

#include "catalog/transaction.hpp"
#include "scan/filters.hpp"
#include "scan/part_reader.hpp"

namespace ducklake {

static const map<column_t, Field> &VirtualFields() {
	static const auto fields = [] {
		map<column_t, Field> numbered;
		for (auto &field : virtual_columns()) {
			auto next = MultiFileReader::COLUMN_IDENTIFIER_FILENAME + numbered.size();
			numbered.emplace(field.name == "rowid" ? COLUMN_IDENTIFIER_ROW_ID
			                 : field.name.empty()  ? COLUMN_IDENTIFIER_EMPTY
			                                       : next,
			                 field);
		}
		return numbered;
	}();
	return fields;
}

virtual_column_map_t VirtualColumns() {
	virtual_column_map_t columns;
	for (auto &[column, field] : VirtualFields()) {
		columns.emplace(column, TableColumn(ToName(field.name), TypeOf(field)));
	}
	return columns;
}

ScanData::ScanData(LakeTransaction &transaction, rust::Box<Scan> scan_p, optional_ptr<TableCatalogEntry> table)
    : lake(Std(transaction.catalog.GetName())), table(table),
      fields(std::make_shared<rust::Vec<Field>>(scan_p->columns())), serialized(transaction.serialized_scans) {
	shown_name =
	    table ? lake + "." + Dotted(SchemaPathOf(table->schema)) + "." + Std(table->name) : Std(scan_p->table_name());
	Replace(std::move(scan_p));
}

unique_ptr<FunctionData> ScanData::Copy() const {
	return make_uniq<ScanData>(*this);
}

bool ScanData::Equals(const FunctionData &other) const {
	return scan == other.Cast<ScanData>().scan;
}

void ScanData::Replace(rust::Box<Scan> replacement) {
	scan = std::make_shared<rust::Box<Scan>>(std::move(replacement));
}

const Field &ScanData::FieldAt(column_t column) const {
	return IsVirtualColumn(column) ? VirtualFields().at(column) : (*fields)[column];
}

struct ScanThread : LocalTableFunctionState {
	shared_ptr<PartReader> reader;
	unique_ptr<PartReader::Cursor> cursor;
	idx_t batch = 0;
	DataChunk rows;
};

//! Hands out row groups in order, while idle threads open the parts that come next.
struct ScanState : GlobalTableFunctionState {
	ScanState(ClientContext &context, TableFunctionInitInput &input)
	    : engine(context), data(input.bind_data->Cast<ScanData>()), columns(input.column_ids), request(context) {
		for (auto &column : input.column_indexes) {
			auto &field = data.FieldAt(column.GetPrimaryIndex());
			request.Add(field.id, DeclaredTypeOf(field), column.GetChildIndexes());
		}
		if (input.filters) {
			request.SetFilters(*input.filters);
		}
		filters = input.filters ? FiltersOf(*input.filters) : ColumnFilters();
		request.op = input.op;
		projection = input.CanRemoveFilterColumns() ? input.projection_ids : vector<idx_t>();
		NoteSearch();
		if (input.filters) {
			data.Replace(data.Plan().narrowed(engine, CurrentFilter(), ScanPurpose::Query));
			data.Replace(data.Plan().narrowed_by_keys(engine));
			OrderForTopN();
		}
		part_count = data.Plan().part_count(engine);
		estimated_rows = data.Plan().estimated_rows(engine);
		threads =
		    MinValue(ThreadCount(context), MaxValue<idx_t>(part_count + estimated_rows / STANDARD_VECTOR_SIZE, 1));
	}

	idx_t MaxThreads() const override {
		return threads;
	}

	void NoteSearch() const {
		bool has_positions = std::count(columns.begin(), columns.end(), PART_COLUMN);
		auto role = data.role.value_or(has_positions ? ScanRole::Target : ScanRole::Source);
		auto key_columns = data.conditions ? data.conditions->key_columns : vector<size_t>();
		data.Plan().note_search(engine, role, data.conditions, Slice(key_columns));
	}

	Filter CurrentFilter() const {
		auto filter = AllOf();
		for (auto &[index, test] : filters) {
			filter.operands.push_back(ToFilter(*test, columns[index], request.types[index]));
		}
		return filter;
	}

	void OrderForTopN() {
		for (auto &[index, test] : filters) {
			auto comparison = TopNComparison(*test);
			if (comparison != ExpressionType::INVALID && !IsVirtualColumn(columns[index])) {
				bool descending = comparison == ExpressionType::COMPARE_GREATERTHAN ||
				                  comparison == ExpressionType::COMPARE_GREATERTHANOREQUALTO;
				data.Replace(data.Plan().ordered_by(engine, columns[index], descending));
				is_top_n = true;
			}
		}
	}

	bool CanSkip(idx_t part) const {
		for (auto &[index, test] : filters) {
			auto constant = IsVirtualColumn(columns[index])
			                    ? data.Plan().part_constant(engine, part, request.ids[index])
			                    : NoText();
			if (!constant.is_null) {
				auto verdict = ExpressionExecutor::EvaluateScalar(
				    request.context, *ToTest(*test, BoundConstantExpression(FromText(constant, request.types[index]))),
				    true);
				if (verdict.IsNull() || !verdict.GetValue<bool>()) {
					return true;
				}
			}
		}
		return is_top_n && !data.Plan().may_match(engine, part, CurrentFilter());
	}

	void OpenNext(unique_lock<mutex> &guard) {
		auto part = first_part + parts.size();
		parts.emplace_back();
		guard.unlock();
		shared_ptr<PartReader> reader;
		bool is_file = false;
		try {
			if (!CanSkip(part)) {
				auto read = data.Plan().open_part(engine, part);
				is_file = !read->is_inlined();
				reader = make_shared_ptr<PartReader>(request, std::move(read));
			}
		} catch (...) {
			guard.lock();
			has_failed = true;
			opened.notify_all();
			throw;
		}
		guard.lock();
		parts[part - first_part] = std::move(reader);
		files_read += is_file;
		opened.notify_all();
	}

	bool Claim(ScanThread &thread) {
		unique_lock<mutex> guard(lock);
		while (!has_failed && first_part < part_count) {
			if (!parts.empty() && parts.front()) {
				if (*parts.front() && thread.reader != *parts.front()) {
					thread.cursor = make_uniq<PartReader::Cursor>();
					thread.reader = *parts.front();
				}
				if (*parts.front() && thread.reader->Claim(*thread.cursor)) {
					thread.batch = next_batch++;
					return true;
				}
				parts.pop_front();
				first_part++;
			} else if (parts.size() < threads && first_part + parts.size() < part_count) {
				OpenNext(guard);
			} else {
				opened.wait(guard);
			}
		}
		thread.cursor.reset();
		return false;
	}

	Engine engine;
	ScanData data;
	vector<column_t> columns;
	vector<idx_t> projection;
	ColumnFilters filters;
	ReadRequest request;
	idx_t part_count, estimated_rows, threads;
	bool is_top_n = false;

	mutex lock;
	std::condition_variable opened;
	//! From `first_part` on: nothing while a part is being opened, and a null reader if it is skipped.
	std::deque<std::optional<shared_ptr<PartReader>>> parts;
	atomic<idx_t> first_part {0}, files_read {0}, rows_read {0};
	idx_t next_batch = 0;
	bool has_failed = false;
};

static void ScanRows(ClientContext &context, TableFunctionInput &input, DataChunk &output) {
	auto &state = input.global_state->Cast<ScanState>();
	auto &thread = input.local_state->Cast<ScanThread>();
	auto &rows = state.projection.empty() ? output : thread.rows;
	while (!thread.cursor || !thread.reader->Read(*thread.cursor, rows)) {
		if (!state.Claim(thread)) {
			return;
		}
	}
	if (!state.projection.empty()) {
		output.ReferenceColumns(rows, state.projection);
	}
	state.rows_read += rows.size();
}

optional_ptr<ScanData> ScanOf(LogicalOperator &op) {
	bool is_scan = op.type == LogicalOperatorType::LOGICAL_GET && op.Cast<LogicalGet>().function.function == ScanRows;
	return is_scan ? &op.Cast<LogicalGet>().bind_data->Cast<ScanData>() : nullptr;
}

InsertionOrderPreservingMap<string> ScanReport(const GlobalTableFunctionState &scan) {
	auto &state = scan.Cast<ScanState>();
	InsertionOrderPreservingMap<string> lines;
	if (!state.data.file_filters.empty()) {
		lines["File Filters"] = StringUtil::Join(state.data.file_filters, " AND ");
	}
	auto read = std::to_string(state.files_read);
	lines["Total Files Read"] = read;
	lines["Scanning Files"] = read + "/" + std::to_string(state.data.Plan().all_files(state.engine));
	return lines;
}

static double Progress(ClientContext &, const FunctionData *, const GlobalTableFunctionState *global) {
	auto &state = global->Cast<ScanState>();
	auto share = [](idx_t done, idx_t all) {
		return 100.0 * static_cast<double>(MinValue(done, all)) / static_cast<double>(MaxValue<idx_t>(all, 1));
	};
	return MaxValue(share(state.first_part, state.part_count), share(state.rows_read, state.estimated_rows));
}

void MakeScan(TableFunction &function) {
	function.function = ScanRows;
	function.init_global = [](ClientContext &context,
	                          TableFunctionInitInput &input) -> unique_ptr<GlobalTableFunctionState> {
		return make_uniq<ScanState>(context, input);
	};
	function.init_local = [](ExecutionContext &context, TableFunctionInitInput &,
	                         GlobalTableFunctionState *global) -> unique_ptr<LocalTableFunctionState> {
		auto thread = make_uniq<ScanThread>();
		if (!global->Cast<ScanState>().projection.empty()) {
			thread->rows.Initialize(context.client, global->Cast<ScanState>().request.types);
		}
		return std::move(thread);
	};
	function.get_partition_data = [](ClientContext &, TableFunctionGetPartitionInput &input) {
		return OperatorPartitionData(input.local_state->Cast<ScanThread>().batch);
	};
	function.table_scan_progress = Progress;
	function.get_virtual_columns = [](ClientContext &, optional_ptr<FunctionData>) {
		return VirtualColumns();
	};
	function.to_string = [](TableFunctionToStringInput &input) {
		InsertionOrderPreservingMap<string> lines;
		lines["Table"] = input.bind_data->Cast<ScanData>().shown_name;
		return lines;
	};
	AddScanReports(function);
	AddOptimizerCallbacks(function);
	AddStatisticsCallbacks(function);
}

TableFunction ScanFunction() {
	TableFunction function(SCAN_FUNCTION, {}, nullptr,
	                       [](ClientContext &, TableFunctionBindInput &, vector<LogicalType> &,
	                          vector<SqlName> &) -> unique_ptr<FunctionData> {
		                       throw BinderException("ducklake_scan is internal. Select from the table instead");
	                       });
	MakeScan(function);
	function.late_materialization = true;
	return function;
}

} // namespace ducklake
