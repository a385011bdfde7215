#include "network/hub/hub.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/shared_files.h"

namespace consilium::network {
namespace {

/// The files of a repository that hold its weights. The table's own all have the first.
constexpr std::array<const char*, 2> hub_files{"model.safetensors", "pytorch_model.bin"};
constexpr std::array<const char*, 4> extensions{".safetensors", ".pth", ".pt", ".bin"};

fs::path folder_from(std::initializer_list<const char*> variables, const fs::path& otherwise) {
  const std::string value = first_variable(variables);
  if (value.starts_with("~/")) return first_variable({"HOME"}) + value.substr(1);
  return value.empty() ? otherwise : fs::path(value);
}

bool is_switched_on(const char* variable) {
  const std::string value = first_variable({variable});
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; });
}

bool is_hexadecimal(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A login node may just have downloaded it.
bool is_file(const fs::path& path) { return exists_now(path) && fs::is_regular_file(path); }

fs::path repository_folder(const fs::path& cache, const Backbone& backbone) {
  std::string name = "models";
  for (const fs::path& part : fs::path(backbone.repository)) name += "--" + part.string();
  return cache / name;
}

/// Whether published_as() gave it a repository other than the table's.
bool is_foreign(const Backbone& backbone) { return backbone.name == backbone.repository; }

std::string url_of(const Hub& hub, const Backbone& backbone, const char* file = hub_files[0]) {
  if (backbone.repository.empty()) return std::string(backbone.url);
  return std::format("{}/{}/resolve/main/{}", hub.endpoint, backbone.repository, file);
}

Remote remote_of(const Hub& hub, const Backbone& backbone, const char* file = hub_files[0]) {
  return {url_of(hub, backbone, file), backbone.repository.empty() ? "" : hub.token, hub.retries, hub.log};
}

/// From the environment, or else from the file that `hf auth login` writes.
std::string find_token(const fs::path& home) {
  std::string token;
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return token;
  std::istringstream(first_variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})) >> token;
  if (token.empty()) std::ifstream(folder_from({"HF_TOKEN_PATH"}, home / "token")) >> token;
  return token;
}

std::optional<fs::path> find_in_repository(const fs::path& folder) {
  for (const char* name : hub_files)
    if (is_file(folder / name)) return folder / name;
  return std::nullopt;
}

std::optional<fs::path> find_in_cache(const fs::path& cache, const Backbone& backbone) {
  const fs::path folder = repository_folder(cache, backbone);
  if (!is_file(folder / "refs/main")) return std::nullopt;
  const std::string commit = read_file(folder / "refs/main");
  return find_in_repository(folder / "snapshots" / commit.substr(0, commit.find_first_of("\r\n")));
}

/// A file under the name that its publisher gave it, such as resnet18.tv_in1k.safetensors or
/// vgg16-397923af.pth.
std::optional<fs::path> find_tagged(const fs::path& folder, const Backbone& backbone) {
  std::optional<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const std::string family = name.substr(0, name.find_first_of(".-"));
    if (family != backbone.name && family != backbone.timm_name) continue;
    if (std::ranges::count(extensions, entry.path().extension().string()) == 0) continue;
    if (found)
      throw InputError(std::format("both {} and {} could be the weights of {}; keep one of them there",
                                   found->string(), entry.path().string(), backbone.name));
    found = entry.path();
  }
  return found;
}

std::optional<fs::path> find_in_folder(const fs::path& folder, const Backbone& backbone) {
  if (!fs::is_directory(folder)) return std::nullopt;
  const fs::path repository = backbone.repository;
  for (const fs::path& name :
       {fs::path(backbone.name), fs::path(backbone.timm_name), repository.filename(), repository}) {
    // Without its owner, another repository's name may be that of one of the table's backbones.
    if (name.empty() || (is_foreign(backbone) && name != repository)) continue;
    for (const char* extension : extensions)
      if (fs::path file = (folder / name) += extension; is_file(file)) return file;
    if (auto file = find_in_repository(folder / name)) return file;
  }
  if (auto file = find_in_cache(folder, backbone)) return file;
  return find_tagged(folder, backbone);
}

fs::path download_release(const Hub& hub, const Backbone& backbone) {
  fs::path path = hub.torch_cache / fs::path(backbone.url).filename();
  const std::string stem = path.stem();
  download(remote_of(hub, backbone), stem.substr(stem.rfind('-') + 1), path, hub.progress);
  return path;
}

struct Revision {
  std::string commit, checksum;
};

/// From the hub's own response. The tag of a file server that it redirects to is no SHA-256.
Revision revision_of(std::vector<Headers> responses) {
  for (Headers& headers : responses) {
    const std::string& tag = headers[headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
    const size_t start = tag.find('"') + 1;
    Revision revision{headers["x-repo-commit"], tag.substr(start, tag.find('"', start) - start)};
    if (is_hexadecimal(revision.commit, 40) && is_hexadecimal(revision.checksum, 64)) return revision;
  }
  throw std::runtime_error("the server gave no commit and SHA-256, as the hub does");
}

/// The name of the repository's file of weights, and the responses to a request for it.
std::pair<const char*, std::vector<Headers>> ask_for_weights(const Hub& hub, const Backbone& backbone) {
  try {
    return {hub_files[0], fetch_headers(remote_of(hub, backbone))};
  } catch (const NotFound&) {
    if (!is_foreign(backbone)) throw;
    return {hub_files[1], fetch_headers(remote_of(hub, backbone, hub_files[1]))};
  }
}

fs::path download_from_hub(const Hub& hub, const Backbone& backbone) {
  const fs::path folder = repository_folder(hub.cache, backbone);
  const auto [file, responses] = ask_for_weights(hub, backbone);
  const Remote remote = remote_of(hub, backbone, file);
  const Revision revision = revision_of(responses);
  const fs::path blob = folder / "blobs" / revision.checksum;
  if (!fs::exists(blob)) download(remote, revision.checksum, blob, hub.progress);

  fs::path link = folder / "snapshots" / revision.commit / file;
  fs::create_directories(link.parent_path());
  std::error_code error;
  fs::create_symlink("../../blobs/" + revision.checksum, link, error);
  if (!fs::exists(link)) throw fs::filesystem_error("cannot link the file into the cache", link, error);
  write_file(folder / "refs/main", revision.commit);
  return link;
}

InputError unavailable(const Hub& hub, const Backbone& backbone, const std::string& cause) {
  const std::string url = url_of(hub, backbone);
  const std::string file = std::string(backbone.name) + fs::path(url).extension().string();
  return InputError(std::format(
      "no weights for {}: {}. On a machine with a network, run `consilium weights STUDY --weights-dir DIR` "
      "or save {} as DIR/{}, and pass --weights-dir DIR here. To train without them, set weights = \"none\"",
      backbone.name, cause, url, file));
}

auto with_network(const Hub& hub, const Backbone& backbone, const auto& action) {
  if (hub.offline)
    throw unavailable(hub, backbone, "they are not on this machine, and HF_HUB_OFFLINE is set");
  try {
    return action();
  } catch (const std::runtime_error& error) {
    throw unavailable(hub, backbone, std::format("the download failed ({})", error.what()));
  }
}

}  // namespace

Hub hub_from_environment(const fs::path& weights_folder) {
  const fs::path caches = folder_from({"XDG_CACHE_HOME"}, fs::path(first_variable({"HOME"})) / ".cache");
  const fs::path home = folder_from({"HF_HOME"}, caches / "huggingface");
  Hub hub{.weights_folder = weights_folder,
          .cache = folder_from({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
          .torch_cache = folder_from({"TORCH_HOME"}, caches / "torch") / "hub/checkpoints",
          .token = find_token(home),
          .offline = is_switched_on("HF_HUB_OFFLINE")};
  if (const std::string endpoint = first_variable({"HF_ENDPOINT"}); !endpoint.empty())
    hub.endpoint = endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  return hub;
}

std::optional<fs::path> find_weights(const Hub& hub, const Backbone& backbone) {
  if (auto file = find_in_folder(hub.weights_folder, backbone)) return file;
  if (!backbone.repository.empty()) return find_in_cache(hub.cache, backbone);
  const fs::path file = hub.torch_cache / fs::path(backbone.url).filename();
  return is_file(file) ? std::optional(file) : std::nullopt;
}

fs::path fetch_weights(const Hub& hub, const Backbone& backbone) {
  if (auto file = find_weights(hub, backbone)) return *file;
  return with_network(hub, backbone, [&] {
    return backbone.repository.empty() ? download_release(hub, backbone) : download_from_hub(hub, backbone);
  });
}

void check_download(Hub hub, const Backbone& backbone) {
  hub.retries = 0;
  with_network(hub, backbone, [&] { ask_for_weights(hub, backbone); });
}

fs::path stock_weights(const Hub& hub, const Backbone& backbone) {
  fs::path source = fetch_weights(hub, backbone);
  if (hub.weights_folder.empty() || find_in_folder(hub.weights_folder, backbone)) return source;
  fs::path copy = (hub.weights_folder / backbone.name) += source.extension();
  write_file(copy, MappedFile(source).bytes());
  return copy;
}

}  // namespace consilium::network
