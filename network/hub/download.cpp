#include "network/hub/download.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <format>
#include <memory>
#include <thread>

namespace consilium::network {
namespace {

constexpr long patience_seconds = 120;
constexpr long connect_seconds = 20;
constexpr long longest_backoff_seconds = 8, longest_wait_seconds = 300;

struct Transfer {
  const std::string& url;
  const File& file;
  const DownloadProgress& progress;
  CURL* handle;
  int64_t start = 0, done = start;
  std::exception_ptr failure;  ///< An exception must not pass through libcurl.
};

size_t receive(const char* bytes, size_t /*item_size*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    transfer.file.write_at(transfer.done, {bytes, count});
    transfer.done += count;
    curl_off_t total = 0;
    if (curl_easy_getinfo(transfer.handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total) != CURLE_OK) total = 0;
    if (transfer.progress)
      transfer.progress(transfer.url, transfer.done, total > 0 ? transfer.start + total : 0);
    return count;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

void set(CURL* handle, CURLoption option, auto value) {
  if (const CURLcode code = curl_easy_setopt(handle, option, value); code != CURLE_OK)
    throw std::runtime_error(curl_easy_strerror(code));
}

void configure(CURL* handle, const std::string& url, const std::string& token) {
  set(handle, CURLOPT_URL, url.c_str());
  set(handle, CURLOPT_USERAGENT, "consilium/" CONSILIUM_VERSION);
  set(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  set(handle, CURLOPT_FOLLOWLOCATION, 1L);
  set(handle, CURLOPT_MAXREDIRS, 10L);
  set(handle, CURLOPT_FAILONERROR, 1L);
  set(handle, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(handle, CURLOPT_LOW_SPEED_TIME, patience_seconds);
  set(handle, CURLOPT_BUFFERSIZE, 512L * 1024);
  // libcurl itself reads none of these, and sites behind an inspecting proxy depend on them.
  const std::string certificates = first_variable({"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"});
  if (!certificates.empty()) set(handle, CURLOPT_CAINFO, certificates.c_str());
  if (token.empty()) return;
  set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  set(handle, CURLOPT_XOAUTH2_BEARER, token.c_str());
}

std::vector<Headers> headers_of(CURL* handle) {
  std::vector<Headers> responses;
  for (int request = 0; curl_easy_nextheader(handle, CURLH_HEADER, request, nullptr) != nullptr; ++request) {
    responses.emplace_back();
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(handle, CURLH_HEADER, request, header)) != nullptr;) {
      std::string name = header->name;
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
      responses.back()[name] = header->value;
    }
  }
  return responses;
}

/// The handle points to `cause_`, so a request stays where it was made.
class Request {
 public:
  Request(const std::string& url, const std::string& token) {
    if (!handle_) throw std::runtime_error("libcurl did not start");
    set(handle(), CURLOPT_ERRORBUFFER, cause_.data());
    configure(handle(), url, token);
  }
  Request(Request&&) = delete;

  CURL* handle() const { return handle_.get(); }
  /// Returns whether it succeeded.
  bool perform() { return (code_ = curl_easy_perform(handle())) == CURLE_OK; }
  std::string cause() const { return cause_[0] != 0 ? cause_.data() : curl_easy_strerror(code_); }

  bool server_is_busy() const { return status() == 408 || status() == 429 || status() >= 500; }
  bool found_nothing() const { return status() == 404; }
  bool range_was_refused() const { return code_ == CURLE_RANGE_ERROR || status() == 416; }
  /// A server that cannot be reached at all is not waited for: compute nodes often have no network.
  bool broke_off() const {
    return code_ != CURLE_HTTP_RETURNED_ERROR && code_ != CURLE_TOO_MANY_REDIRECTS &&
           number(CURLINFO_REQUEST_SIZE) > 0;
  }

  /// In seconds, by Retry-After or by the hub's own header, which reads like `"api";r=0;t=55`.
  long wait_asked() const {
    curl_header* limit = nullptr;
    if (curl_easy_header(handle(), "RateLimit", 0, CURLH_HEADER, -1, &limit) == CURLHE_OK) {
      if (const char* reset = std::strstr(limit->value, "r=0;t=")) return std::strtol(reset + 6, nullptr, 10);
    }
    curl_off_t seconds = 0;
    return curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds) == CURLE_OK ? seconds : 0;
  }

 private:
  long number(CURLINFO what) const {
    long value = 0;
    return curl_easy_getinfo(handle(), what, &value) == CURLE_OK ? value : 0;
  }
  long status() const { return number(CURLINFO_RESPONSE_CODE); }

  CURLcode code_ = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

/// Waits before the next try, as huggingface_hub does. Throws if there is to be none.
void back_off(const Remote& remote, const Request& failed, int failures, bool under_way) {
  if (failed.found_nothing() && !under_way) throw NotFound(failed.cause());
  const bool busy = failed.server_is_busy();
  if (failures > remote.retries || !(busy || failed.broke_off() || under_way))
    throw std::runtime_error(failed.cause());
  long seconds = busy ? std::min(1L << (failures - 1), longest_backoff_seconds) : 1;
  if (failed.wait_asked() > 0) seconds = std::min(failed.wait_asked(), longest_wait_seconds);
  if (remote.log) remote.log(std::format("{}; trying again in {} s\n", failed.cause(), seconds));
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
}

void transfer_to(const File& file, const Remote& remote, const DownloadProgress& progress) {
  int64_t done = 0, furthest = 0;
  for (int failures = 0;;) {
    Request request(remote.url, remote.token);
    Transfer transfer{remote.url, file, progress, request.handle(), done};
    set(request.handle(), CURLOPT_WRITEFUNCTION, receive);
    set(request.handle(), CURLOPT_WRITEDATA, &transfer);
    set(request.handle(), CURLOPT_RESUME_FROM_LARGE, curl_off_t{done});
    const bool succeeded = request.perform();
    if (transfer.failure) std::rethrow_exception(transfer.failure);
    if (done > 0 && request.range_was_refused()) {
      done = 0;
      fs::resize_file(file.path(), 0);
      continue;
    }
    if (succeeded) return;
    done = transfer.done;
    failures = done > furthest ? 1 : failures + 1;
    furthest = std::max(furthest, done);
    back_off(remote, request, failures, /*under_way=*/done > 0);
  }
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data()) == nullptr)
    throw std::runtime_error("OpenSSL gave no SHA-256");
  std::string digits;
  for (const unsigned char byte : hash) digits += std::format("{:02x}", byte);
  return digits;
}

}  // namespace

std::vector<Headers> fetch_headers(const Remote& remote) {
  for (int failures = 1;; ++failures) {
    Request request(remote.url, remote.token);
    set(request.handle(), CURLOPT_NOBODY, 1L);
    if (request.perform()) return headers_of(request.handle());
    back_off(remote, request, failures, /*under_way=*/false);
  }
}

void download(const Remote& remote, std::string_view checksum, const fs::path& path,
              const DownloadProgress& progress) {
  NewFile file(path);
  if (progress) progress(remote.url, 0, 0);
  transfer_to(file.file(), remote, progress);
  if (!sha256(MappedFile(file.file().path()).bytes()).starts_with(checksum))
    throw std::runtime_error("the file does not match its published SHA-256");
  file.commit();
}

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (const char* value = std::getenv(name); value != nullptr && *value != 0) return value;
  return "";
}

}  // namespace consilium::network
