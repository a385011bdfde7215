#pragma once

#include "base/files.h"

namespace consilium::data {

/// Whether a store's folder may hold a file of this name.
bool is_store_file(const std::string& name);

/// A store under construction, in a hidden folder beside its place. It takes that place only on commit().
class NewStore {
 public:
  /// A place that holds anything but a store, or that another process is building, is an InputError. Clears
  /// away what an interrupted ingest left.
  explicit NewStore(const fs::path& folder);
  NewStore(const NewStore&) = delete;
  NewStore& operator=(const NewStore&) = delete;
  ~NewStore();

  /// Where to write.
  fs::path draft() const { return workshop_ / "new"; }
  void commit();

 private:
  fs::path folder_, workshop_;
  File lock_;
};

}  // namespace consilium::data
