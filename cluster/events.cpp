#include "cluster/events.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include <chrono>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/shared_files.h"

namespace consilium::cluster {
namespace {

using nlohmann::json;

constexpr const char* file_name = "events.jsonl";

File open_whole_lines(const fs::path& folder) {
  fs::create_directories(folder);
  File file(folder / file_name, O_RDWR | O_CREAT);
  uint64_t size = file.size();
  for (char last = 0; size > 0; --size) {
    file.read_at(size - 1, &last, 1);
    if (last == '\n') break;
  }
  if (size < file.size()) fs::resize_file(file.path(), size);
  return file;
}

}  // namespace

double wall_time() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count() / 1e3;
}

std::string host_name() {
  utsname system{};
  return uname(&system) == 0 ? system.nodename : "unknown";
}

EventLog::EventLog(const fs::path& folder) : file_(open_whole_lines(folder)), size_(file_.size()) {}

void EventLog::write(json event) {
  event["time"] = wall_time();
  const std::string line = event.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
  file_.write_at(size_, line);
  size_ += line.size();
  flush(file_);
}

EventReader::EventReader(const fs::path& folder) : path_(folder / file_name) {}

std::vector<json> EventReader::read() {
  std::vector<json> events;
  if (!exists_now(path_)) return events;
  std::ifstream file(path_);
  file.seekg(offset_);
  for (std::string line; std::getline(file, line) && !file.eof();) {
    offset_ += line.size() + 1;
    json event = json::parse(line, nullptr, false);
    if (!event.contains("event") || !event.contains("time")) continue;
    if (event.value("format", 0) > events_format)
      throw InputError(path_.string() + " was written by a newer version of consilium");
    events.push_back(std::move(event));
  }
  return events;
}

std::vector<Span> read_timeline(const fs::path& folder) {
  std::vector<Span> spans;
  std::map<int, size_t> running;  // From a rank to its span.
  double now = 0, origin = 0;
  for (const json& event : EventReader(folder).read()) {
    // The launcher writes these in the pauses.
    if (event["event"] == "restart" || event["event"] == "requeue") continue;
    const double time = event["time"];
    if (event["event"] == "start") {
      origin = time - now;
      running.clear();
    }
    now = time - origin;
    for (const auto& [rank, span] : running) spans[span].end = now;
    const int rank = event.value("rank", 0);
    if (event["event"] == "task_start") {
      running[rank] = spans.size();
      spans.push_back({event.value("task", ""), event.value("host", ""), rank, now, now});
    } else if (event["event"] == "task_end" && running.contains(rank)) {
      spans[running[rank]].outcome = outcome_named(event.value("outcome", ""));
      running.erase(rank);
    }
  }
  return spans;
}

}  // namespace consilium::cluster
