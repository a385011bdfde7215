#pragma once

#include <map>
#include <string>
#include <string_view>

#include "network/operators/aten/call.h"
#include "network/tensors/arrays.h"

namespace consilium::network::pt2 {

/// The zip file that torch.export.save writes. Only its JSON and its raw tensors are read, never a pickle.
/// All members throw Unreadable.
class Archive {
 public:
  struct Stored {
    int type = 0;  ///< As the export's schema numbers them.
    Sizes sizes, strides;
    int64_t offset = 0;
    bool needs_gradient = false;
    std::string member;  ///< Empty for a pickled tensor.

    bool operator==(const Stored&) const = default;
  };

  /// `file` must outlive the archive and its arrays.
  explicit Archive(std::string_view file);

  /// Compares every member with its checksum.
  void verify() const;

  /// The graph as JSON.
  std::string_view program() const { return program_; }
  /// A parameter, buffer or constant, by its name in the module.
  const Stored& stored(const std::string& name) const;
  /// Whole numbers and truth values come as float32.
  Array tensor(const std::string& name) const;

 private:
  void list_tensors(const std::string& folder, const std::string& list);

  std::string_view file_, program_;
  std::map<std::string_view, std::string_view> members_;  ///< Without the top folder.
  std::map<std::string, Stored> tensors_;
};

/// From the schema's number of an element type.
Holds holds_of(int type);

}  // namespace consilium::network::pt2
