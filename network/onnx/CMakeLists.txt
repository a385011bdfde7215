consilium_library(onnx PUBLIC consilium_network)

# The writer calls only inline functions of protobuf.
find_path(PROTOBUF_INCLUDE_DIR google/protobuf/wire_format_lite.h REQUIRED)
target_include_directories(consilium_onnx SYSTEM PRIVATE ${PROTOBUF_INCLUDE_DIR})
