find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options GLOBAL)

add_subdirectory(launch)
consilium_library(doctor SOURCES doctor/*.cpp PUBLIC consilium_launch)
consilium_library(commands SOURCES commands/*.cpp PUBLIC consilium_doctor consilium_inference Boost::program_options)

add_executable(consilium main.cpp)
target_link_libraries(consilium PRIVATE consilium_commands)
install(TARGETS consilium)
