// Files, through DuckDB's file system, so that its secrets and access restrictions apply.
#include "ducklake/src/bridge/engine.rs.h"

namespace ducklake {

FileSystem &Engine::Files() const {
	return FileSystem::GetFileSystem(Context());
}

void Engine::RequireExternalAccess() const {
	if (!Settings::Get<EnableExternalAccessSetting>(db)) {
		throw PermissionException("A PostgreSQL catalog cannot be reached, because enable_external_access is off");
	}
}

rust::String Engine::ExpandPath(rust::Str path) const {
	return Files().ExpandPath(Std(path));
}

rust::String Engine::CanonicalPath(rust::Str path) const {
	return Files().CanonicalizePath(Std(path));
}

bool Engine::FileExists(rust::Str path) const {
	return Files().FileExists(Std(path));
}

int64_t Engine::FileSize(rust::Str path) const {
	auto handle = Files().OpenFile(Std(path), FileFlags::FILE_FLAGS_READ | FileFlags::FILE_FLAGS_NULL_IF_NOT_EXISTS);
	return handle ? NumericCast<int64_t>(handle->GetFileSize()) : -1;
}

OpenFileInfo KnownFile(const string &path, idx_t size) {
	OpenFileInfo info(path);
	info.extended_info = make_shared_ptr<ExtendedOpenFileInfo>();
	if (FileSystem::IsRemoteFile(path)) {
		info.extended_info->options = {{"file_size", Value::UBIGINT(size)},
		                               {"etag", Value("")},
		                               {"last_modified", Value::TIMESTAMP(timestamp_t(0))},
		                               {"validate_external_file_cache", Value::BOOLEAN(false)}};
	}
	return info;
}

void Engine::ReadRange(rust::Str path, uint64_t file_size, uint64_t offset, rust::Slice<uint8_t> into) const {
	Files()
	    .OpenFile(KnownFile(Std(path), file_size), FileFlags::FILE_FLAGS_READ)
	    ->Read(into.data(), into.size(), offset);
}

void Engine::WriteFile(rust::Str path, rust::Slice<const uint8_t> contents) const {
	auto handle = Files().OpenFile(Std(path), FileFlags::FILE_FLAGS_WRITE | FileFlags::FILE_FLAGS_FILE_CREATE_NEW);
	handle->Write(const_cast<uint8_t *>(contents.data()), contents.size());
	handle->Close();
}

void Engine::RemoveFiles(rust::Slice<const rust::String> paths) const {
	vector<string> names;
	for (auto &path : paths) {
		auto name = Std(path);
		// httpfs does not escape the XML of a request to delete several objects.
		if (name.find_first_of("&<>") == string::npos) {
			names.push_back(name);
		} else {
			Files().TryRemoveFile(name);
		}
	}
	Files().RemoveFiles(names);
}

void Engine::CreateDirectory(rust::Str path) const {
	Files().CreateDirectory(Std(path));
}

bool Engine::DirectoryExists(rust::Str path) const {
	return Files().DirectoryExists(Std(path));
}

void Engine::Sync(rust::Str path) const {
	Files().OpenFile(Std(path), FileFlags::FILE_FLAGS_READ)->Sync();
}

rust::Vec<rust::String> Engine::Glob(rust::Str pattern) const {
	rust::Vec<rust::String> paths;
	for (auto &file : Files().GlobFiles(Std(pattern), FileGlobOptions::ALLOW_EMPTY)) {
		paths.push_back(file.path);
	}
	return paths;
}

static ListedFile Listed(FileSystem &files, const string &path, const OpenFileInfo &info) {
	if (info.extended_info && info.extended_info->options.count("last_modified")) {
		return {rust::String::lossy(path), info.extended_info->options["last_modified"].GetValue<timestamp_t>().value};
	}
	return {rust::String::lossy(path),
	        files.GetLastModifiedTime(*files.OpenFile(path, FileFlags::FILE_FLAGS_READ)).value};
}

//! Follows no links, which could lead out of the directory or in a circle.
static void ListLocal(FileSystem &files, const string &directory, rust::Vec<ListedFile> &found) {
	auto canonical = files.CanonicalizePath(directory);
	vector<string> below;
	files.ListFiles(directory, [&](OpenFileInfo &entry) {
		auto path = directory + entry.path;
		if (!FileSystem::IsDirectory(entry)) {
			found.push_back(Listed(files, path, entry));
		} else if (files.CanonicalizePath(path) == files.JoinPath(canonical, entry.path)) {
			below.push_back(path + "/");
		}
	});
	for (auto &path : below) {
		ListLocal(files, path, found);
	}
}

rust::Vec<ListedFile> Engine::ListFiles(rust::Str directory) const {
	rust::Vec<ListedFile> found;
	auto root = Std(directory);
	if (root.find("://") == string::npos || StringUtil::StartsWith(root, "file://")) {
		ListLocal(Files(), root, found);
		return found;
	}
	// A store can only be listed by a pattern.
	auto pattern = StringUtil::Replace(StringUtil::Replace(root, "[", "[[]"), "*", "[*]");
	// Some stores list an ampersand as XML spells it, and httpfs passes that on.
	for (auto &file : Files().GlobFiles(StringUtil::Replace(pattern, "&", "&*") + "**", FileGlobOptions::ALLOW_EMPTY)) {
		auto path = StringUtil::Replace(file.path, "&amp;", "&");
		if (StringUtil::StartsWith(path, root)) {
			found.push_back(Listed(Files(), path, file));
		}
	}
	return found;
}

} // namespace ducklake
