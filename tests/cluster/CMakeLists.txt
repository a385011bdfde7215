find_package(MPI REQUIRED COMPONENTS C)

consilium_test(cluster LIBRARIES consilium_doctor)

# The launcher looks for a worker of this name beside itself.
add_executable(toy_worker toy_worker.cpp)
target_link_libraries(toy_worker PRIVATE consilium_cluster_mpi MPI::MPI_C)
target_compile_definitions(toy_worker PRIVATE OMPI_SKIP_MPICXX)
add_executable(toy_launcher toy_launcher.cpp)
target_link_libraries(toy_launcher PRIVATE consilium_launch)
set_target_properties(toy_worker PROPERTIES OUTPUT_NAME consilium-worker)
set_target_properties(toy_worker toy_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/toy)

add_library(fake_nvml MODULE fake_nvml.cpp)
add_dependencies(cluster_test fake_nvml)
set_source_files_properties(gpus_test.cpp PROPERTIES COMPILE_DEFINITIONS CONSILIUM_FAKE_NVML="$<TARGET_FILE:fake_nvml>")
