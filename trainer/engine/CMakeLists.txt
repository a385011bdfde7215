find_package(OpenMP REQUIRED COMPONENTS CXX)

consilium_library(engine
  PUBLIC consilium_plan consilium_cluster_mpi consilium_torch
  PRIVATE consilium_kernels OpenMP::OpenMP_CXX)
target_compile_options(consilium_engine PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi>)
if(CONSILIUM_CUDA)
  target_link_libraries(consilium_engine PUBLIC consilium_cuda)
  set_source_files_properties(nccl.cpp PROPERTIES COMPILE_DEFINITIONS USE_C10D_NCCL)
else()
  set_source_files_properties(nccl.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
