# What the launcher knows from its build: the built-in studies, the libraries' versions, whether the worker
# can use a GPU, where mpirun is, and the batch script.

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(consilium_launcher PRIVATE ${embedded})
set_source_files_properties(run/machine.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_WORKER_HAS_CUDA=$<BOOL:${CONSILIUM_CUDA}>)

file(GLOB studies CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/studies/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${studies})
list(TRANSFORM studies REPLACE ".*/(.*)\\.toml$" "\\1")
list(SORT studies)
set(rows "")
foreach(name ${studies})
  file(READ ${PROJECT_SOURCE_DIR}/studies/${name}.toml text)
  string(APPEND rows "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${embedded}/built_in_studies.inc CONTENT "@rows@" @ONLY)

set(rows "{\"consilium\", \"${PROJECT_VERSION}\"},\n")
string(APPEND rows "{\"compiler\", \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"},\n")
# add_version(NAME FOLDER VARIABLE) takes a version from the folder that found the package.
macro(add_version name folder variable)
  get_directory_property(version DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DEFINITION ${variable})
  if(version)
    string(APPEND rows "{\"${name}\", \"${version}\"},\n")
  endif()
endmacro()
add_version(boost launcher Boost_VERSION)
add_version(hdf5 data HDF5_VERSION)
add_version(libtorch trainer Torch_VERSION)
add_version(mpi_standard cluster MPI_C_VERSION)
add_version(opencv data OpenCV_VERSION)
file(CONFIGURE OUTPUT ${embedded}/versions.inc CONTENT "@rows@" @ONLY)

set_source_files_properties(launch/placement.cpp PROPERTIES
  COMPILE_DEFINITIONS CONSILIUM_MPIRUN="${MPIEXEC_EXECUTABLE}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/slurm/template.sbatch)
file(READ ${PROJECT_SOURCE_DIR}/slurm/template.sbatch text)
file(CONFIGURE OUTPUT ${embedded}/batch_template.inc CONTENT "R\"sbatch(@text@)sbatch\"" @ONLY)
