#include "network/columns.h"

#include "network/builder.h"

namespace consilium::network {

Trunk column_trunk(const std::string& name, int width) {
  Builder net;
  const int given = net.layer({.name = name, .shape = {.channels = width}});
  return {"inputs.", net.finish({net.layer({&op::column, name, {given}})}), 2};
}

}  // namespace consilium::network
