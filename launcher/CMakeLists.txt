find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options GLOBAL)

consilium_library(launcher SOURCES */*.cpp PUBLIC
  consilium_base
  Boost::program_options
  $<TARGET_NAME_IF_EXISTS:consilium_data>
  $<TARGET_NAME_IF_EXISTS:consilium_ensemble>
  $<TARGET_NAME_IF_EXISTS:consilium_report>
  $<TARGET_NAME_IF_EXISTS:consilium_cluster>
  $<TARGET_NAME_IF_EXISTS:consilium_model>
  consilium_classical
  consilium_hub
  consilium_classical
)

# The ONNX writer calls only inline functions of protobuf.
find_path(PROTOBUF_INCLUDE_DIR google/protobuf/wire_format_lite.h REQUIRED)
target_include_directories(consilium_launcher SYSTEM PRIVATE ${PROTOBUF_INCLUDE_DIR})

include(embed.cmake)

add_executable(consilium main.cpp)
target_link_libraries(consilium PRIVATE consilium_launcher)
install(TARGETS consilium)
