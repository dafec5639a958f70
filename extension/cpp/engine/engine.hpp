// What Rust asks of DuckDB. The bridge describes each function.
#pragma once

#include "values/values.hpp"

namespace ducklake {

struct InterruptPoll;
struct ListedFile;
class MetadataDatabase;
class PositionsOutput;

//! The type of our entries in DuckDB's log.
constexpr char LOG_TYPE[] = "DuckLake";

struct InterruptFlag {
	weak_ptr<ClientContext> context;

	bool IsSet() const;
};

bool CanBeAlias(rust::Str word);
rust::String QuoteIfNeeded(rust::Str identifier);

class Engine {
public:
	explicit Engine(ClientContext &context, string lake_name = "");
	Engine(const shared_ptr<ClientContext> &context, string lake_name);
	~Engine();

	//! The user's connection while its transaction is open. A commit or rollback gets one of its own.
	ClientContext &Context() const;

	const InterruptPoll &Interrupt() const;
	bool IsAutoCommit() const;
	bool IsReadOnly() const;
	bool HasFailedStatement() const;
	void AbortOnAnyError() const;
	bool HasDatabase(rust::Str name) const;
	void Warn(rust::Str message) const;
	void Log(rust::Str message) const;
	void ReportProgress(double done) const;
	size_t MemoryLimit() const;
	Text Setting(rust::Str name) const;
	rust::Vec<Argument> Secret(rust::Str kind, rust::Str name) const;

	rust::String Convert(rust::Str text, const Field &from, const Field &to) const;
	int64_t TimeBeforeNow(rust::Str interval) const;
	rust::Vec<rust::String> ColumnsIn(rust::Str expression) const;
	void CheckExpression(rust::Str expression, rust::Slice<const Field> columns,
	                     rust::Slice<const rust::String> schema) const;
	rust::String RenameColumnIn(rust::Str expression, rust::Str from, rust::Str to) const;
	rust::Vec<uint8_t> TestRows(rust::Str condition, rust::Slice<const Field> columns,
	                            rust::Slice<const rust::String> synonyms, rust::Slice<const Cell> cells) const;
	//! A sort key as the lake stores it.
	unique_ptr<ParsedExpression> ParseSortKey(rust::Str expression) const;
	//! Binds an expression over the columns of a chunk. Macros are found in the lake's schema too.
	unique_ptr<Expression> BindOverColumns(unique_ptr<ParsedExpression> expression, const vector<SqlName> &names,
	                                       const vector<LogicalType> &types, const SchemaPath &schema = {}) const;
	//! Binds stored SQL over the terms' columns, which have their declared types.
	unique_ptr<Expression> BindOverTerms(rust::Str sql, const Terms &terms) const;

	void RequireExternalAccess() const;
	rust::String ExpandPath(rust::Str path) const;
	rust::String CanonicalPath(rust::Str path) const;
	bool FileExists(rust::Str path) const;
	int64_t FileSize(rust::Str path) const;
	void ReadRange(rust::Str path, uint64_t file_size, uint64_t offset, rust::Slice<uint8_t> into) const;
	void WriteFile(rust::Str path, rust::Slice<const uint8_t> contents) const;
	void RemoveFiles(rust::Slice<const rust::String> paths) const;
	void CreateDirectory(rust::Str path) const;
	bool DirectoryExists(rust::Str path) const;
	void Sync(rust::Str path) const;
	rust::Vec<rust::String> Glob(rust::Str pattern) const;
	rust::Vec<ListedFile> ListFiles(rust::Str directory) const;

	Positions ReadPositions(const OpenFile &file, rust::Slice<const Field> expected, int64_t first, int64_t end) const;
	std::unique_ptr<PositionsOutput> CreateDeleteFile(const OpenFile &file, rust::Slice<const Field> columns,
	                                                  rust::Str data_file) const;

	std::unique_ptr<MetadataDatabase> AttachMetadata(rust::Str name, rust::Str path,
	                                                 rust::Slice<const Pair> options) const;

	mutable atomic<double> progress {0};

private:
	FileSystem &Files() const;

	DatabaseInstance &db;
	weak_ptr<ClientContext> user;
	string lake_name;
	rust::Box<InterruptPoll> interrupt;
	mutable std::once_flag own_opened;
	mutable unique_ptr<Connection> own;
};

//! From now on, for Engine::HasFailedStatement.
void WatchForFailedStatements(ClientContext &context);

//! A file that never changes, described so that an object store need not be asked about it.
OpenFileInfo KnownFile(const string &path, idx_t size);

unique_ptr<ParsedExpression> ParseExpression(const string &sql);

} // namespace ducklake
