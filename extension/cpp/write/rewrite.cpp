#include "write/rewrite.hpp"

#include "engine/threads.hpp"
#include "scan/part_reader.hpp"
#include "write/row_finisher.hpp"
#include "write/row_sink.hpp"

namespace ducklake {

//! Runs one job. Its runs of parts are read side by side, and stored in order.
static void RunJob(const Engine &engine, const Jobs &jobs, idx_t job, idx_t threads) {
	auto writer = jobs.job_writer(job);
	RowSink sink(engine, *writer);
	ReadRequest request(engine.Context());
	for (idx_t column = 0; column < sink.types.size(); column++) {
		request.Add(sink.spec.columns[column].id, sink.types[column]);
	}
	auto rules = writer->rules_for_copies();
	auto run_ends = jobs.job_runs(job);
	// A default may number the rows.
	threads = MinValue<idx_t>(rules.computed.empty() ? threads : 1, run_ends.size());
	mutex lock;
	idx_t next_run = 0;
	set<idx_t> open_runs;
	RunParallel(engine.Context(), threads, [&](idx_t) {
		RowSink::Buffer buffer;
		RowFinisher finisher(engine, *writer, sink.spec, rules);
		auto append = [&](DataChunk &chunk) {
			{
				lock_guard<mutex> guard(lock);
				buffer.oldest_open_batch = *open_runs.begin();
			}
			finisher.Finish(chunk);
			sink.Append(buffer, chunk);
			return true;
		};
		for (unique_lock<mutex> guard(lock); next_run < run_ends.size(); guard.lock(), open_runs.erase(buffer.batch)) {
			auto run = next_run++;
			open_runs.insert(run);
			buffer.batch = run;
			guard.unlock();
			for (auto part = run == 0 ? 0 : run_ends[run - 1]; part < run_ends[run]; part++) {
				PartReader(request, jobs.job_part(job, part)).ReadAll(append);
			}
			if (threads > 1) {
				sink.HandOver(buffer);
			}
		}
		sink.HandOver(buffer);
	});
	sink.Finish();
}

void RunJobs(const Engine &engine, const Jobs &jobs) {
	auto threads = ThreadCount(engine.Context());
	auto threads_per_job = (threads + jobs.job_count() - 1) / MaxValue<idx_t>(jobs.job_count(), 1);
	RunParallel(engine.Context(), jobs.job_count(), [&](idx_t job) { RunJob(engine, jobs, job, threads_per_job); });
}

} // namespace ducklake
