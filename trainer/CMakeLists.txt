add_subdirectory(model)
add_subdirectory(hub)
add_subdirectory(classical)
