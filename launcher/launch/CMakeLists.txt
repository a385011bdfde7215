consilium_library(launch PUBLIC consilium_run PRIVATE Boost::headers)

# Where mpirun is, and the batch script.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(consilium_launch PRIVATE ${embedded})
set_source_files_properties(placement.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_MPIRUN="${MPIEXEC_EXECUTABLE}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/slurm/template.sbatch)
file(READ ${PROJECT_SOURCE_DIR}/slurm/template.sbatch text)
file(CONFIGURE OUTPUT ${embedded}/batch_template.inc CONTENT "R\"sbatch(@text@)sbatch\"" @ONLY)
