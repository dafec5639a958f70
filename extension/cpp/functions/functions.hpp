// The functions, statements and settings that Rust declares.
#pragma once

#include "catalog/schema.hpp"
#include "ducklake/src/bridge/functions.rs.h"

namespace ducklake {

void RegisterFunctions(ExtensionLoader &loader);
void RegisterSecret(ExtensionLoader &loader);
void RegisterSettings(DBConfig &config);
void RegisterStatements(DBConfig &config);

//! A function's short form is found in each schema of a lake, and is not told the lake's name.
bool HasShortForm(const string &name);
unique_ptr<CatalogEntry> MakeShortForm(LakeSchema &schema, const string &name);

//! Puts the plan of one of our statements in the place of what stands for it.
void BindOwnStatement(Binder &binder, BoundStatement &statement);
//! After that, it holds only for the statements that alter a table.
bool IsOwnStatement(LogicalOperator &plan);
unique_ptr<LogicalOperator> BindAppend(Binder &binder, LakeTransaction &transaction, const Call &call,
                                       TableIndex bind_index);

} // namespace ducklake
