// What the families of DuckDB spell differently. `duckdb_1/` and `duckdb_2/` each implement all of it.
#pragma once

#include "family_types.hpp"

namespace ducklake {

// sql.cpp: names and parsed SQL.

//! The names of the schemas above one, outermost first, and then its own.
using SchemaPath = vector<SqlName>;

//! The catalog and the schema may be empty.
struct FullName {
	SqlName catalog;
	SchemaPath schema;
	SqlName name;
};

bool HasNestedSchemas();
SchemaPath SchemaPathOf(const CreateSchemaInfo &info);
SchemaPath SchemaPathOf(const DropInfo &info);
//! Empty for the default schema.
SchemaPath SchemaPathOf(const EntryLookupInfo &lookup);
SchemaPath SchemaPathOf(const SchemaCatalogEntry &schema);
CatalogSearchEntry SearchEntry(const SqlName &catalog, const SchemaPath &schema);

SqlName NameOf(const CreateInfo &info);
SqlName NameOf(const DropInfo &info);
SqlName NameOf(const AlterInfo &info);
void SetName(CreateSchemaInfo &info, const SqlName &name);
//! For anything that a schema holds.
void SetName(CreateInfo &info, const SchemaCatalogEntry &schema, const SqlName &name);
//! The schema in which an entry is to be created, once it is bound.
SchemaPath ParentOf(const CreateInfo &info);
//! Throws a ParserException unless the text is a name.
vector<SqlName> ParseName(const string &text);
//! Tells a database from a schema as a query would. Throws a ParserException if there are too many parts.
FullName Qualify(ClientContext &context, vector<SqlName> parts);
optional_ptr<CatalogEntry> FindEntry(ClientContext &context, CatalogType type, const FullName &name,
                                     OnEntryNotFound if_absent);
SchemaPath CurrentSchema(ClientContext &context);

//! Knows no extension's statements and no session's settings, as befits what the lake stores.
Parser PlainParser();
Parser SessionParser(ClientContext &context);
//! These read SQL that any supported version has stored, and write SQL that means the same to all of them.
unique_ptr<SelectStatement> ParseSelect(const string &sql);
vector<unique_ptr<ParsedExpression>> ParseExpressions(const string &sql);
string StoredText(const QueryNode &query);
string StoredText(const ParsedExpression &expression);
using StatementReader = ParserExtensionParseResult (*)(const string &text);
//! Offers `read` the text of each statement that DuckDB's parser rejects.
void SetStatementReader(ParserExtension &extension, StatementReader read);
//! Counts this process's syntax errors if DuckDB does not tell their transactions of them, and is otherwise 0.
idx_t UntracedSyntaxErrors();
string MatchName(MergeActionCondition match);
bool IsSecure(const CreateViewInfo &view);
//! The column that SET DEFAULT, SET TYPE, SET NOT NULL or DROP NOT NULL names, and any fields below it.
vector<SqlName> AlteredPath(const AlterTableInfo &info);

Value LiteralOf(const ConstantExpression &constant);
unique_ptr<ParsedExpression> ToLiteral(const Value &value);
const SqlName &NameOf(const FunctionExpression &call);
//! The names in front of the function's own, as they were written.
vector<SqlName> QualifiersOf(const FunctionExpression &call);
const ParsedExpression &OperandOf(const CastExpression &cast);
vector<SqlName> &PartsOf(ColumnRefExpression &column);
//! Null if the arrow is JSON's operator.
optional_ptr<ParsedExpression> ParametersOf(LambdaExpression &lambda);

// plans.cpp: bound expressions, filters, table functions and statistics.

const LogicalType &TypeOf(const Expression &expression);
const Value &ValueOf(const BoundConstantExpression &constant);
idx_t IndexOf(const BoundReferenceExpression &reference);
ColumnBinding BindingOf(const BoundColumnRefExpression &column);
bool IsCorrelated(const BoundColumnRefExpression &column);
string NameOf(const BoundFunctionExpression &call);
optional_ptr<FunctionData> BindDataOf(const BoundFunctionExpression &call);
//! How BETWEEN compares with its lower and its upper bound.
pair<ExpressionType, ExpressionType> ComparisonsOf(const Expression &between);
//! The comparison, and its left and right side. For any other condition, INVALID and no sides.
pair<ExpressionType, vector<const Expression *>> PartsOf(const JoinCondition &condition);
unique_ptr<Expression> IsNotNull(unique_ptr<Expression> operand);
SerializationOptions NewestSerialization();

//! Each filter, after the place of its column among those scanned.
using ColumnFilters = vector<pair<idx_t, const TableFilter *>>;
ColumnFilters FiltersOf(const TableFilterSet &filters);
//! Here each filter comes after its column's id.
ColumnFilters FiltersOf(const LogicalGet &get);
//! Keeps DuckDB from deriving a column's bounds from a filter on a cast that depends on the time zone.
void HideZonedCast(unique_ptr<Expression> &filter);
//! A plain expression that no wanted row fails, with the present value of any bound that moves during the query.
unique_ptr<Expression> ToTest(const TableFilter &filter, const Expression &column);
//! Whether the query is right even if the scan ignores the filter.
bool IsOptional(const TableFilter &filter);
//! The comparison whose bound a top-N query tightens while it runs, or INVALID.
ExpressionType TopNComparison(const TableFilter &filter);
void AddFilter(TableFilterSet &filters, idx_t place, const TableFilter &filter);
void AddFilter(TableFilterSet &filters, idx_t place, ExpressionType comparison, Value constant);

//! Keeps the statement from streaming its result, since one that is not read to its end is rolled back.
void RunToEnd(Binder &binder);
string FunctionName(const LogicalGet &get);
//! Empty for the default one.
SqlName ExportedDatabase(const LogicalExport &plan);
unique_ptr<AlterInfo> TakeAlteration(LogicalOperator &plan);
//! Also completes the description, which has the names of the positional parameters.
void SetParameters(TableFunction &function, FunctionDescription &description, const vector<LogicalType> &positional,
                   const vector<pair<string, LogicalType>> &named);
//! For a function of the C API, which takes neither a description nor names for its parameters.
void SetDescription(ScalarFunctionCatalogEntry &entry, const FunctionDescription &description);
void EachOverload(ScalarFunctionCatalogEntry &entry, const std::function<void(ScalarFunction &)> &change);
//! Has a listing show the value as the last that was drawn from a new entry.
void SetLastValue(ClientContext &context, SequenceCatalogEntry &sequence, int64_t value);
//! Lets DuckDB see the table that a scan reads, and the count of files for EXPLAIN ANALYZE.
void AddScanReports(TableFunction &function);
void AddGeometryType(BaseStatistics &statistics, int32_t wkb_type);
//! `is_exact` says that both are values of the column.
void SetStringBounds(BaseStatistics &statistics, string_t least, string_t greatest, bool is_exact);
//! Has MIN and MAX of text answered from a scan's exact bounds, where DuckDB would not do so itself.
void RegisterTextExtremes(DBConfig &config);

// data.cpp: vectors, queries and Parquet. From DuckDB 2 on, each vector has a size, which must be right.

//! A flat vector of this size, still to be filled.
Vector NewVector(const LogicalType &type, idx_t count);
//! A flat vector over memory that it does not own.
Vector BorrowedVector(const LogicalType &type, const void *data, idx_t count);
Vector ConstantOf(const Value &value, idx_t count);
//! Call it before filling the chunk.
void SetRowCount(DataChunk &chunk, idx_t count);
void Flatten(Vector &vector, idx_t count);
RecursiveUnifiedVectorFormat NestedFormatOf(Vector &vector, idx_t count);
bool HasNull(Vector &vector, idx_t count);
Vector &ElementsOf(Vector &list);
Vector &FieldOf(Vector &structs, idx_t index);
std::optional<Value> TryCast(const Value &value, const LogicalType &type);
//! TIMESTAMPTZ_NS. Where DuckDB lacks it, this is text under that name, so that a table with it can be listed.
LogicalType ZonedNanoseconds();

bool IsInterrupted(const ClientContext &context);
//! Runs a statement to its end, and throws if it fails.
unique_ptr<QueryResult> RunStatement(Connection &connection, unique_ptr<SQLStatement> statement,
                                     NameMap<BoundParameterData> &parameters);

//! Runs on the client's thread once it asks for a finished statement's result. Any rows that it returns take the place
//! of the statement's, and an error that it throws is the statement's.
using ResultStep = std::function<unique_ptr<ColumnDataCollection>()>;
unique_ptr<PhysicalOperator> CollectorWith(PreparedStatementData &statement, ResultStep step);

table_function_bind_t FirstBind(TableFunctionCatalogEntry &entry);
unique_ptr<LocalTableFunctionState> NewReaderState(ClientContext &context, MultiFileReaderInterface &format,
                                                   GlobalTableFunctionState &file);
//! Readies a claimed row group for reading.
void LoadRowGroup(ClientContext &context, BaseFileReader &reader, GlobalTableFunctionState &file,
                  LocalTableFunctionState &cursor);
bool HasOutgrown(CopyFunction &function, FunctionData &bound, GlobalFunctionData &file, idx_t bytes);

} // namespace ducklake
