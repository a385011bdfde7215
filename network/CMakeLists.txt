consilium_library(network PUBLIC consilium_tensors)

foreach(folder tensors zoo hub onnx)
  add_subdirectory(${folder})
endforeach()
