#include "network/hub/download.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <memory>

namespace consilium::network {
namespace {

constexpr long patience_seconds = 120;
constexpr long connect_seconds = 20;

struct Transfer {
  const std::string& url;
  NewFile& file;
  const DownloadProgress& progress;
  CURL* handle;
  int64_t done = 0;
  std::exception_ptr failure;  ///< An exception must not pass through libcurl.
};

size_t receive(const char* bytes, size_t /*item_size*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    transfer.file.append({bytes, count});
    transfer.done += count;
    curl_off_t total = 0;
    if (curl_easy_getinfo(transfer.handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total) != CURLE_OK) total = 0;
    if (transfer.progress) transfer.progress(transfer.url, transfer.done, std::max<curl_off_t>(total, 0));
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
  void check(CURLcode code) const {
    if (code != CURLE_OK) throw std::runtime_error(cause_[0] != 0 ? cause_.data() : curl_easy_strerror(code));
  }

 private:
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data()) == nullptr)
    throw std::runtime_error("OpenSSL gave no SHA-256");
  std::string digits;
  for (const unsigned char byte : hash) digits += std::format("{:02x}", byte);
  return digits;
}

}  // namespace

std::vector<Headers> fetch_headers(const std::string& url, const std::string& token) {
  Request request(url, token);
  set(request.handle(), CURLOPT_NOBODY, 1L);
  request.check(curl_easy_perform(request.handle()));
  return headers_of(request.handle());
}

void download(const std::string& url, const std::string& token, std::string_view checksum,
              const fs::path& path, const DownloadProgress& progress) {
  NewFile file(path);
  Request request(url, token);
  Transfer transfer{url, file, progress, request.handle()};
  set(request.handle(), CURLOPT_WRITEFUNCTION, receive);
  set(request.handle(), CURLOPT_WRITEDATA, &transfer);
  if (progress) progress(url, 0, 0);
  const CURLcode code = curl_easy_perform(request.handle());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  request.check(code);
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
