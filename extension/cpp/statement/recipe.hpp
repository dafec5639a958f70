// What it takes to run a statement again: its text, and its plan where the text may not do.
#pragma once

#include "scan/scan.hpp"
#include "statement/pass_through.hpp"

namespace ducklake {

class LakeTable;

//! The rows of a source that cannot be read twice.
struct KeptSource {
	//! Of the empty stand-in that the saved plan has in its place.
	TableIndex table_index;
	std::shared_ptr<CollectedRows> collected;
};

//! The entries and scans are those of the first run's transaction, which lasts until the statement ends.
struct Recipe {
	string lake;
	vector<LogicalType> result_types;
	//! A SELECT or CALL of a function that writes.
	bool is_call = false;
	bool reads_once = false;
	NameMap<BoundParameterData> parameters;
	//! As it was parsed, if its text cannot be trusted.
	unique_ptr<SQLStatement> statement;
	//! Of the lake's tables that it reads or changes.
	case_insensitive_set_t table_names;

	//! As it was before the optimizer, which takes the present rows for granted. It may be absent.
	unique_ptr<MemoryStream> plan;
	vector<KeptSource> sources;
	vector<unique_ptr<FunctionData>> scans;
	vector<reference<LakeTable>> targets;
};

//! Saves the plan if it has sources that the text may not name again, and has it keep the rows that cannot be read
//! twice.
void SavePlan(ClientContext &context, unique_ptr<LogicalOperator> &plan, Recipe &recipe);
//! The saved plan, for another transaction. Throws if it does not fit that.
unique_ptr<LogicalOperator> LoadPlan(ClientContext &context, const Recipe &recipe);
//! Whether any source of a plan cannot be read twice.
bool ReadsOnce(ClientContext &context, LogicalOperator &plan);

} // namespace ducklake
