#pragma once

#include <functional>
#include <highfive/highfive.hpp>
#include <mutex>

#include "base/damaged.h"
#include "base/files.h"

namespace consilium::data {

/// Opens an HDF5 file without locks, which network file systems may lack, and calls `use`. One thread
/// at a time is let in, since the library may have been built without thread safety.
inline void with_hdf5(const fs::path& path, bool create, const std::function<void(HighFive::File&)>& use) {
  struct NoLocks {
    void apply(hid_t list) const {
      if (H5Pset_file_locking(list, false, true) < 0)
        throw HighFive::PropertyException("cannot turn locks off");
    }
  };
  static std::mutex library;
  const std::scoped_lock lock(library);
  try {
    const HighFive::SilenceHDF5 silence;
    HighFive::FileAccessProps access;
    access.add(NoLocks{});
    HighFive::File file(path.string(), create ? HighFive::File::Truncate : HighFive::File::ReadOnly, access);
    use(file);
    if (create) file.flush();
  } catch (const HighFive::Exception& error) {
    if (create)
      throw std::runtime_error("cannot write " + path.string() + "; is the disk full? " + error.what());
    throw Damaged(path.string() + " is missing or damaged; ingest the images again. " + error.what());
  }
}

}  // namespace consilium::data
