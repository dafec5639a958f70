#include "engine/parquet.hpp"

namespace ducklake {

static CatalogEntry &ParquetEntry(ClientContext &context, CatalogType type, const SqlName &name) {
	auto transaction = CatalogTransaction::GetSystemTransaction(*context.db);
	auto &schema = Catalog::GetSystemCatalog(context).GetSchema(transaction, DEFAULT_SCHEMA);
	auto entry = schema.GetEntry(transaction, type, name);
	return entry
	           ? *entry
			   : *FindEntry(context, type, {SYSTEM_CATALOG, {DEFAULT_SCHEMA}, name}, OnEntryNotFound::THROW_EXCEPTION);
}

//! Lets `parquet_scan` bind without a file.
struct NoFiles : MultiFileReader {
	shared_ptr<MultiFileList> CreateFileList(ClientContext &, const vector<string> &, const FileGlobInput &) override {
		return make_shared_ptr<SimpleMultiFileList>(vector<OpenFileInfo>());
	}
	bool Bind(MultiFileOptions &, MultiFileList &, vector<LogicalType> &, vector<SqlName> &,
	          MultiFileReaderBindData &) override {
		return true;
	}
};

ParquetOpener::ParquetOpener(ClientContext &context) {
	auto &entry = ParquetEntry(context, CatalogType::TABLE_FUNCTION_ENTRY, "parquet_scan");
	BoundTableFunction function;
	function.get_multi_file_reader = [](const BoundTableFunction &) -> unique_ptr<MultiFileReader> {
		return make_uniq<NoFiles>();
	};
	vector<Value> arguments {Value("")};
	NamedArguments options;
	// Other writers leave NaN out of a row group's bounds.
	options["can_have_nan"] = Value::BOOLEAN(true);
	options["binary_as_string"] = Value::BOOLEAN(false);
	vector<LogicalType> types;
	vector<SqlName> names;
	TableFunctionRef reference;
	TableFunctionBindInput input(arguments, options, types, names, nullptr, nullptr, function, reference);
	bound = FirstBind(entry.Cast<TableFunctionCatalogEntry>())(context, input, types, names);
}

static Value KeyOf(const OpenFile &file) {
	return Value::BLOB(file.encryption_key.data(), file.encryption_key.size());
}

ParquetInput::ParquetInput(ClientContext &context, const ParquetOpener &opener, const OpenFile &file,
                           optional_ptr<const PhysicalOperator> op)
    : context(context), bound(opener.bound->Cast<MultiFileBindData>()) {
	auto info = KnownFile(Std(file.path), static_cast<idx_t>(file.size));
	auto &options = info.extended_info->options;
	if (file.footer_size != 0) {
		options["footer_size"] = Value::UBIGINT(file.footer_size);
	}
	if (!file.encryption_key.empty()) {
		options["encryption_key"] = KeyOf(file);
	}
	MultiFileGlobalState scan(*bound.file_list);
	scan.op = op;
	row_groups = bound.interface->InitializeGlobalState(context, bound, scan);
	reader = bound.interface->CreateReader(context, *row_groups, info, 0, bound);
}

static Field FieldOf(const MultiFileColumnDefinition &column) {
	auto id = column.identifier.IsNull() ? NumericLimits<int64_t>::Minimum() : column.GetIdentifierFieldId();
	auto field = ToField(Std(column.name), column.type, id);
	if (!field.children.empty()) {
		field.children.clear();
		for (auto &child : column.type.id() == LogicalTypeId::MAP ? column.children[0].children : column.children) {
			field.children.push_back(FieldOf(child));
		}
	}
	return field;
}

rust::Vec<Field> ParquetInput::Fields() const {
	rust::Vec<Field> fields;
	for (auto &column : reader->columns) {
		fields.push_back(FieldOf(column));
	}
	return fields;
}

idx_t ParquetInput::AddPositions() {
	reader->columns.emplace_back("file_row_number", LogicalType::BIGINT);
	reader->AddVirtualColumn(MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
	return reader->columns.size() - 1;
}

void ParquetInput::Select(const vector<ColumnIndex> &columns, unique_ptr<TableFilterSet> filters) {
	for (auto &column : columns) {
		reader->column_ids.emplace_back(column.GetPrimaryIndex());
	}
	reader->column_indexes = columns;
	reader->filters = std::move(filters);
}

unique_ptr<LocalTableFunctionState> ParquetInput::NewCursor() const {
	return NewReaderState(context, *bound.interface, *row_groups);
}

bool ParquetInput::NextRowGroup(LocalTableFunctionState &cursor) {
	return reader->TryInitializeScan(context, *row_groups, cursor);
}

void ParquetInput::BeginRowGroup(LocalTableFunctionState &cursor) const {
	LoadRowGroup(context, *reader, *row_groups, cursor);
}

bool ParquetInput::Read(LocalTableFunctionState &cursor, DataChunk &chunk) const {
	auto result = reader->Scan(context, *row_groups, cursor, chunk);
	if (result.GetResultType() == AsyncResultType::BLOCKED) {
		result.ExecuteTasksSynchronously();
	}
	return result.GetResultType() != AsyncResultType::FINISHED || chunk.size() > 0;
}

static Value FieldIds(rust::Slice<const Field> fields, child_list_t<Value> ids = {}) {
	for (auto &field : fields) {
		auto id = Value::INTEGER(NumericCast<int32_t>(field.id));
		ids.emplace_back(ToName(field.name),
		                 field.children.empty() ? id : FieldIds(Slice(field.children), {{"__duckdb_field_id", id}}));
	}
	return Value::STRUCT(std::move(ids));
}

ParquetOutput::ParquetOutput(ClientContext &context, const OpenFile &file, rust::Slice<const Field> columns,
                             const vector<LogicalType> &types, rust::Slice<const Pair> options,
                             const child_list_t<Value> &typed_options)
    : context(context), function(ParquetEntry(context, CatalogType::COPY_FUNCTION_ENTRY, "parquet")
	                                 .Cast<CopyFunctionCatalogEntry>()
	                                 .function) {
	CopyInfo info;
	info.options = {{"field_ids", {FieldIds(columns)}}, {"geoparquet_version", {Value("NONE")}}};
	for (auto &option : options) {
		info.options[ToName(option.name)] = {Value(Std(option.value))};
	}
	for (auto &[name, value] : typed_options) {
		info.options[name] = {value};
	}
	if (!file.encryption_key.empty()) {
		info.options["encryption_config"] = {Value::STRUCT({{"footer_key_value", KeyOf(file)}})};
	}
	CopyFunctionBindInput input(info);
	bound = function.copy_to_bind(context, input, NamesOf(columns), types);
	state = function.copy_to_initialize_global(context, *bound, Std(file.path));
	function.copy_to_get_written_statistics(context, *bound, *state, statistics);
}

unique_ptr<PreparedBatchData> ParquetOutput::Encode(unique_ptr<ColumnDataCollection> rows) {
	return function.prepare_batch(context, *bound, *state, std::move(rows));
}

void ParquetOutput::Write(PreparedBatchData &row_group) {
	function.flush_batch(context, *bound, *state, row_group);
	row_group_count++;
}

bool ParquetOutput::IsLargerThan(idx_t bytes) {
	return bytes != NumericLimits<idx_t>::Maximum() && HasOutgrown(function, *bound, *state, bytes);
}

const CopyFunctionFileStatistics &ParquetOutput::Close() {
	function.copy_to_finalize(context, *bound, *state);
	return statistics;
}

} // namespace ducklake
