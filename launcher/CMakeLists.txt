find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options GLOBAL)

consilium_library(launcher SOURCES */*.cpp PUBLIC
  consilium_base consilium_data consilium_ensemble consilium_report consilium_cluster
  consilium_plan consilium_classical consilium_hub Boost::program_options)

# The ONNX writer calls only inline functions of protobuf.
find_path(PROTOBUF_INCLUDE_DIR google/protobuf/wire_format_lite.h REQUIRED)
target_include_directories(consilium_launcher SYSTEM PRIVATE ${PROTOBUF_INCLUDE_DIR})

include(embed.cmake)

add_executable(consilium main.cpp)
target_link_libraries(consilium PRIVATE consilium_launcher)
install(TARGETS consilium)
