consilium_library(network PUBLIC consilium_operators)

foreach(folder tensors onnx operators zoo hub)
  add_subdirectory(${folder})
endforeach()
