#include "catalog/maintainer.hpp"

#include "engine/threads.hpp"

#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace ducklake {

namespace {

//! Those whose threads may be running. It is never destroyed, since it serves until the process ends.
struct Awake {
	static Awake &Get() {
		static auto &awake = *new Awake();
		return awake;
	}

	Awake() {
		// A thread must not meet the destructors of statics, and a child must not inherit the locks that it holds.
		std::atexit([] { Get().FinishAll(); });
		pthread_atfork(
		    [] {
			    Get().FinishAll();
			    Get().lock.lock();
		    },
		    [] { Get().lock.unlock(); }, [] { Get().lock.unlock(); });
	}

	void Add(const std::shared_ptr<Maintainer> &maintainer) {
		lock_guard<mutex> guard(lock);
		all.remove_if([&](auto &known) { return known.expired() || known.lock() == maintainer; });
		all.push_back(maintainer);
	}

	void FinishAll() {
		unique_lock<mutex> guard(lock);
		auto known = all;
		guard.unlock();
		for (auto &weak : known) {
			if (auto maintainer = weak.lock()) {
				maintainer->Finish();
			}
		}
	}

	mutex lock;
	std::list<std::weak_ptr<Maintainer>> all;
};

} // namespace

//! Shared by the connections that use a lake.
struct Maintainer::Presence {
	~Presence() {
		if (auto alive = maintainer.lock()) {
			alive->Finish();
		}
	}

	std::weak_ptr<Maintainer> maintainer;
};

struct Maintainer::Enrolments : ClientContextState {
	std::list<std::shared_ptr<Presence>> lakes;
};

Maintainer::Maintainer(const Attachment &attachment) : attachment(attachment), process(getpid()) {
}

void Maintainer::Enrol(ClientContext &user) {
	if (IsInBackground(user)) {
		return;
	}
	auto &lakes = user.registered_state->GetOrCreate<Enrolments>("ducklake_enrolments")->lakes;
	lock_guard<mutex> guard(lock);
	auto shared = presence.lock();
	if (!shared) {
		presence = shared = std::make_shared<Presence>();
		shared->maintainer = weak_from_this();
	}
	lakes.remove_if([](auto &lake) { return lake->maintainer.expired(); });
	if (std::find(lakes.begin(), lakes.end(), shared) == lakes.end()) {
		lakes.push_back(std::move(shared));
	}
}

void Maintainer::Wake(ClientContext &user, AttachedDatabase &database) noexcept {
	unique_lock<mutex> guard(lock);
	if (!attachment || process != getpid() || !attachment->claim_maintenance()) {
		return;
	}
	try {
		// The Connection goes at once. At the thread's end it could wait for the user's, which may be closing.
		auto context = Connection(*user.db).context;
		context->config.user_settings = user.config.user_settings;
		PutInBackground(*context);
		context->transaction.BeginTransaction();
		// DuckDB's operators log under the number of their query.
		context->transaction.SetActiveQuery(DatabaseManager::Get(*context).GetNewQueryNumber());
		// DETACH takes the name away before it waits, and sort keys are bound by it.
		auto owner = database.shared_from_this();
		MetaTransaction::Get(*context).UseDatabase(owner);
		auto lake_name = Std(database.GetName());
		std::promise<void> end;
		auto earlier = std::exchange(ended, end.get_future());
		worker = context;
		auto work = [lake = attachment, lake_name, earlier](shared_ptr<ClientContext> context, std::promise<void> end) {
			try {
				lake->maintain(Engine(*context, lake_name));
			} catch (std::exception &) {
				lake->release_maintenance();
			}
			context.reset();
			if (earlier.valid()) {
				earlier.wait();
			}
			end.set_value();
		};
		std::thread(work, std::move(context), std::move(end)).detach();
	} catch (std::exception &) {
		attachment->release_maintenance();
	}
	guard.unlock();
	Awake::Get().Add(shared_from_this());
}

bool Maintainer::Wait() {
	if (process != getpid()) {
		return true;
	}
	unique_lock<mutex> guard(lock);
	if (!attachment || !ended.valid()) {
		return true;
	}
	std::chrono::milliseconds patience(attachment->close_maintenance());
	auto end = ended;
	guard.unlock();
	return end.wait_for(patience) == std::future_status::ready;
}

void Maintainer::Finish() {
	if (Wait()) {
		return;
	}
	unique_lock<mutex> guard(lock);
	auto end = ended;
	if (auto context = worker.lock()) {
		context->Interrupt();
	}
	guard.unlock();
	end.wait();
}

void Maintainer::Close() {
	if (process != getpid()) {
		return;
	}
	// A commit may start another thread meanwhile.
	for (;; Finish()) {
		lock_guard<mutex> guard(lock);
		if (!ended.valid() || ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
			attachment = nullptr;
			return;
		}
	}
}

} // namespace ducklake
