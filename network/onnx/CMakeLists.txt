find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET GLOBAL protobuf-lite)
find_program(PROTOC protoc REQUIRED)

# onnx.proto is the schema of ONNX 1.12, unchanged. The packaged libonnx needs a newer protobuf than LibTorch and OpenCV.
add_custom_command(OUTPUT onnx.pb.cc onnx.pb.h DEPENDS onnx.proto
  COMMAND ${PROTOC} --cpp_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} onnx.proto)
add_library(onnx_messages STATIC onnx.pb.cc)
target_compile_options(onnx_messages PRIVATE -w)
target_include_directories(onnx_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(onnx_messages PUBLIC PkgConfig::PROTOBUF)

consilium_library(onnx PUBLIC consilium_tensors PRIVATE onnx_messages)
