find_package(nlohmann_json 3.11 REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

consilium_library(base PUBLIC nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(consilium_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(consilium_base PUBLIC CONSILIUM_VERSION="${PROJECT_VERSION}")
