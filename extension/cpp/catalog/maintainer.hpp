// Runs a lake's automatic maintenance on a thread of its own.
#pragma once

#include "ducklake/src/bridge/catalog.rs.h"

namespace ducklake {

//! The thread lives only while there is work. Its connection keeps the database open, so the last of the users'
//! connections waits for it when it closes, as do DETACH, a fork and the end of the process.
class Maintainer : public std::enable_shared_from_this<Maintainer> {
public:
	explicit Maintainer(const Attachment &attachment);

	//! Counts a connection among the lake's users.
	void Enrol(ClientContext &user);
	//! Starts the thread if Rust has work for it.
	void Wake(ClientContext &user, AttachedDatabase &database) noexcept;
	//! Waits a little for the thread, and then interrupts it.
	void Finish();
	//! For a lake that is going.
	void Close();

private:
	struct Presence;
	struct Enrolments;

	//! Returns whether the thread has ended.
	bool Wait();

	mutex lock;
	//! Null once the lake is gone.
	optional_ptr<const Attachment> attachment;
	const pid_t process;
	std::weak_ptr<Presence> presence;
	weak_ptr<ClientContext> worker;
	std::shared_future<void> ended;
};

} // namespace ducklake
