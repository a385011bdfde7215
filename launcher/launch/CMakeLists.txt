consilium_library(launch PUBLIC consilium_run PRIVATE Boost::headers)

# Where mpirun is, and the batch script.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(consilium_launch PRIVATE ${embedded})
set_source_files_properties(placement.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_MPIRUN="${MPIEXEC_EXECUTABLE}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/slurm/template.sbatch)
file(READ ${PROJECT_SOURCE_DIR}/slurm/template.sbatch text)
file(CONFIGURE OUTPUT ${embedded}/batch_template.inc CONTENT "R\"sbatch(@text@)sbatch\"" @ONLY)

# The launcher carries this library inside itself.
add_library(consilium_loopback MODULE preload/bind.cpp)
set(loopback ${CMAKE_CURRENT_BINARY_DIR}/libconsilium_loopback.so)
add_dependencies(consilium_launch consilium_loopback)
set_source_files_properties(loopback_library.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_LOOPBACK_LIBRARY="${loopback}" OBJECT_DEPENDS ${loopback})
