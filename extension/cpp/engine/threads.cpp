#include "engine/threads.hpp"

namespace ducklake {

static constexpr char BACKGROUND[] = "ducklake_background";

void PutInBackground(ClientContext &context) {
	context.registered_state->GetOrCreate<ClientContextState>(BACKGROUND);
}

bool IsInBackground(ClientContext &context) {
	return context.registered_state->Get<ClientContextState>(BACKGROUND) != nullptr;
}

idx_t ThreadCount(ClientContext &context) {
	return IsInBackground(context) ? 1 : NumericCast<idx_t>(TaskScheduler::GetScheduler(context).NumberOfThreads());
}

void RunParallel(ClientContext &context, idx_t count, const std::function<void(idx_t)> &work) {
	struct Job : BaseExecutorTask {
		Job(TaskExecutor &executor, std::function<void()> run) : BaseExecutorTask(executor), run(std::move(run)) {
		}
		void ExecuteTask() override {
			run();
		}
		std::function<void()> run;
	};
	if (count == 1 || IsInBackground(context)) {
		for (idx_t index = 0; index < count; index++) {
			work(index);
		}
		return;
	}
	TaskExecutor executor(context);
	for (idx_t index = 0; index < count; index++) {
		executor.ScheduleTask(make_uniq<Job>(executor, [&work, index] { work(index); }));
	}
	executor.WorkOnTasks();
}

SideWork::SideWork(ClientContext &context, std::function<void()> work)
    : context(context), outcome(std::async(std::launch::async, std::move(work))) {
}

bool SideWork::EndsWithin(std::chrono::milliseconds time) const {
	return outcome.wait_for(time) == std::future_status::ready;
}

void SideWork::ThrowIfFailed() const {
	outcome.get();
}

void SideWork::Stop() const {
	if (EndsWithin({})) {
		return;
	}
	context.Interrupt();
	outcome.wait();
	if (context.transaction.HasActiveTransaction()) {
		ValidChecker::Invalidate(context.transaction.ActiveTransaction(), "A call was stopped before its end");
	}
}

} // namespace ducklake
