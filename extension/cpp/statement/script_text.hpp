// Makes up for the wrong texts that DuckDB 1.5 gives the statements of a script in which one is an extension's.
//
// It leaves the white space between them out of their offsets, so `WHERE id = 25` can read `WHERE id = 2`. Nothing
// tells such a text from a right one. So once a process has parsed such a script, it repeats statements as parsed.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

//! Stands for the script of one of our own statements, and puts all texts in doubt until it is cleared.
class DoubtfulScript {
public:
	explicit DoubtfulScript(string own_statement);
	//! Call it while that statement is bound. If it is the script's last and has its own text, so have the others.
	void ClearIfExact(ClientContext &context);

private:
	string own_statement;
	std::atomic<bool> is_counted;
};

void RegisterStatementKeeper(DatabaseInstance &db);
//! The statement that is being bound, or nothing if its text will do. It may throw, to have it bound once more.
unique_ptr<SQLStatement> StatementIfTextIsInDoubt(ClientContext &context);

} // namespace ducklake
