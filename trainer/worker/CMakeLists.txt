file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(consilium-worker ${sources})
target_link_libraries(consilium-worker PRIVATE consilium_training consilium_serve)
install(TARGETS consilium-worker)
