#include "cluster/gpus.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <ranges>
#include <stdexcept>

namespace consilium::cluster {
namespace {

// NVML comes with the driver, so it is loaded at run time, where its header cannot be had.
constexpr int success = 0, not_supported = 3, no_permission = 4, not_found = 6, driver_not_loaded = 9;
using Handle = void*;

class Nvml {
 public:
  explicit Nvml(const char* library) : library_(dlopen(library, RTLD_NOW), dlclose) {
    started_ = library_ && attempt({driver_not_loaded}, "nvmlInit_v2");
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) reinterpret_cast<int (*)()>(dlsym(library_.get(), "nvmlShutdown"))();
  }

  bool has_driver() const { return started_; }

  /// False for one of the `expected` errors. Throws for any other.
  template <class... Arguments>
  bool attempt(std::initializer_list<int> expected, const char* name, Arguments... arguments) const {
    const int status = function<int, Arguments...>(name)(arguments...);
    if (status != success && std::ranges::count(expected, status) == 0)
      throw std::runtime_error(function<const char*, int>("nvmlErrorString")(status));
    return status == success;
  }

  template <class Value, class... Arguments>
  Value get(const char* name, Arguments... arguments) const {
    Value value{};
    attempt({}, name, arguments..., &value);
    return value;
  }

  template <class... Arguments>
  std::string text(const char* name, Arguments... arguments) const {
    std::array<char, 96> text{};
    attempt({}, name, arguments..., text.data(), unsigned{text.size()});
    return text.data();
  }

 private:
  template <class Result, class... Arguments>
  auto function(const char* name) const -> Result (*)(Arguments...) {
    void* const address = dlsym(library_.get(), name);
    if (!address) throw std::runtime_error(std::string("it is too old to have ") + name);
    return reinterpret_cast<Result (*)(Arguments...)>(address);
  }

  std::unique_ptr<void, int (*)(void*)> library_;
  bool started_ = false;
};

struct Card {
  Gpu whole;
  std::vector<Gpu> parts;  ///< Its slices, or itself.
};

Card describe_card(const Nvml& nvml, Handle handle) {
  const auto describe = [&](Handle gpu) {
    return Gpu{nvml.text("nvmlDeviceGetUUID", gpu), nvml.text("nvmlDeviceGetName", gpu), gpu != handle};
  };
  Card card{describe(handle)};
  unsigned sliced = 0, pending = 0;
  if (!nvml.attempt({not_supported}, "nvmlDeviceGetMigMode", handle, &sliced, &pending) || sliced == 0)
    return {card.whole, {card.whole}};
  const auto slices = nvml.get<unsigned>("nvmlDeviceGetMaxMigDeviceCount", handle);
  for (unsigned index = 0; index < slices; ++index) {
    Handle slice = nullptr;
    if (nvml.attempt({not_found, no_permission}, "nvmlDeviceGetMigDeviceHandleByIndex", handle, index,
                     &slice))
      card.parts.push_back(describe(slice));
  }
  return card;
}

std::vector<Card> cards_of(const Nvml& nvml) {
  std::vector<Card> cards;
  const auto count = nvml.get<unsigned>("nvmlDeviceGetCount_v2");
  for (unsigned index = 0; index < count; ++index) {
    Handle handle = nullptr;
    if (nvml.attempt({no_permission}, "nvmlDeviceGetHandleByIndex_v2", index, &handle))
      cards.push_back(describe_card(nvml, handle));
  }
  return cards;
}

/// An item of CUDA_VISIBLE_DEVICES is a card's number, or the start of a card's or a slice's UUID.
std::vector<Gpu> named_by(std::string_view item, const std::vector<Card>& cards) {
  size_t number = 0;
  if (std::from_chars(item.begin(), item.end(), number).ec == std::errc())
    return number < cards.size() ? cards[number].parts : std::vector<Gpu>();
  if (item.empty()) return {};
  for (const Card& card : cards) {
    if (card.whole.uuid.starts_with(item)) return card.parts;
    for (const Gpu& part : card.parts)
      if (part.uuid.starts_with(item)) return {part};
    // The older name of a slice: MIG-<card's UUID>/<instance>/<instance>.
    if (item.starts_with("MIG-" + card.whole.uuid)) return {{std::string(item), card.whole.name, true}};
  }
  return {};
}

std::vector<Gpu> visible_among(const std::vector<Card>& cards) {
  std::vector<Gpu> visible;
  const char* const chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!chosen) {
    for (const Card& card : cards) visible.insert(visible.end(), card.parts.begin(), card.parts.end());
    return visible;
  }
  for (const auto& words : std::views::split(std::string_view(chosen), ',')) {
    std::string_view item(words.begin(), words.end());
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    const std::vector<Gpu> named = named_by(item, cards);
    // CUDA too reads the list only up to its first invalid item.
    if (named.empty()) break;
    visible.insert(visible.end(), named.begin(), named.end());
  }
  return visible;
}

}  // namespace

bool Gpus::has_slices() const { return std::ranges::any_of(visible, &Gpu::is_slice); }

Gpus find_gpus(const char* library) {
  Gpus gpus;
  try {
    const Nvml nvml(library);
    if (!nvml.has_driver()) return gpus;
    gpus.driver = nvml.text("nvmlSystemGetDriverVersion");
    gpus.cuda_version = nvml.get<int>("nvmlSystemGetCudaDriverVersion");
    gpus.visible = visible_among(cards_of(nvml));
  } catch (const std::runtime_error& error) {
    gpus.error = error.what();
  }
  return gpus;
}

}  // namespace consilium::cluster
