// Computes and tests what Rust's rules ask of each row, just before it is stored.
#pragma once

#include "ducklake/src/bridge/write.rs.h"

namespace ducklake {

//! For one thread.
class RowFinisher {
public:
	RowFinisher(const Engine &engine, const Writer &writer, const WriteSpec &spec, const RowRules &rules);

	//! The rows have the writer's columns, or only those of its table, in their stored types.
	void Finish(DataChunk &rows);
	//! Takes a statement's rows, which have the declared types and lack the generated columns. Returns them as they are
	//! to be stored, until the next call.
	DataChunk &FromStatement(DataChunk &given);

private:
	struct Formula {
		//! The places of its inputs among the writer's columns.
		vector<idx_t> places;
		vector<LogicalType> types;
		unique_ptr<Expression> expression;
		unique_ptr<ExpressionExecutor> executor;
	};

	Formula Bind(const Terms &terms, const LogicalType &type) const;
	static Vector Evaluate(Formula &formula, DataChunk &rows);

	const Engine &engine;
	const Writer &writer;
	const WriteSpec &spec;
	const RowRules &rules;
	const vector<LogicalType> stored_types;
	vector<Formula> computed, checks;
	DataChunk converted;
};

} // namespace ducklake
