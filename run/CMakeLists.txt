consilium_library(run PUBLIC consilium_study consilium_plan consilium_hub consilium_audit consilium_report
  PRIVATE consilium_classical)
set_source_files_properties(machine.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_WORKER_HAS_CUDA=$<BOOL:${CONSILIUM_CUDA}>)

# The versions that a manifest records.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(consilium_run PRIVATE ${embedded})
set(rows "{\"consilium\", \"${PROJECT_VERSION}\"},\n")
string(APPEND rows "{\"compiler\", \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"},\n")
# add_version(NAME FOLDER VARIABLE) takes a version from the folder that found the package.
macro(add_version name folder variable)
  get_directory_property(version DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DEFINITION ${variable})
  if(version)
    string(APPEND rows "{\"${name}\", \"${version}\"},\n")
  endif()
endmacro()
add_version(boost data Boost_VERSION)
add_version(hdf5 data HDF5_VERSION)
add_version(libtorch trainer Torch_VERSION)
add_version(mpi_standard cluster MPI_C_VERSION)
add_version(opencv data OpenCV_VERSION)
file(CONFIGURE OUTPUT ${embedded}/versions.inc CONTENT "@rows@" @ONLY)
