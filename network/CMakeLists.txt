consilium_library(network PUBLIC consilium_operators consilium_targets)

foreach(folder tensors onnx operators pt2 zoo hub)
  add_subdirectory(${folder})
endforeach()
