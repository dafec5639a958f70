// Work of our own, on DuckDB's threads or beside them.
#pragma once

#include "family_types.hpp"

namespace ducklake {

//! Runs `work` for each index on DuckDB's threads, and rethrows the first error.
void RunParallel(ClientContext &context, idx_t count, const std::function<void(idx_t)> &work);
idx_t ThreadCount(ClientContext &context);
//! The work of such a connection stays on the thread that asks for it.
void PutInBackground(ClientContext &context);
bool IsInBackground(ClientContext &context);

//! Part of a query that runs on a thread of its own.
class SideWork {
public:
	SideWork(ClientContext &context, std::function<void()> work);

	bool EndsWithin(std::chrono::milliseconds time) const;
	void ThrowIfFailed() const;
	//! Interrupts the work if it still runs, and waits for it. The transaction can then only be rolled back.
	void Stop() const;

private:
	ClientContext &context;
	std::shared_future<void> outcome;
};

} // namespace ducklake
