// Runs a statement again, on a connection that stands in for the user's.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct Recipe;
enum class Obstacle : uint8_t;

class Repetition {
public:
	//! Begins a transaction, and runs nothing yet.
	Repetition(ClientContext &user, const Recipe &recipe);

	ClientContext &Context() const {
		return *connection.context;
	}
	void Run(bool may_use_plan);
	//! Ends the transaction once the lake has committed, and returns the statement's rows.
	unique_ptr<ColumnDataCollection> Finish();

	//! Set if Run has found no way to make the statement.
	std::optional<Obstacle> obstacle;

private:
	unique_ptr<SQLStatement> FromPlan();
	unique_ptr<SQLStatement> FromText();
	bool MissesClientsSource(const ErrorData &error) const;

	ClientContext &user;
	const Recipe &recipe;
	Connection connection;
	unique_ptr<ColumnDataCollection> result;
};

} // namespace ducklake
