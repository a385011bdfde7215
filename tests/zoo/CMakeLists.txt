consilium_test(zoo LIBRARIES consilium_model consilium_classical)

add_executable(zoo_probe probe.cpp)
target_link_libraries(zoo_probe PRIVATE consilium_hub consilium_classical)
