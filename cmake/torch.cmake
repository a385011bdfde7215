# Finds LibTorch and gives it the target consilium_torch.

if(CONSILIUM_CUDA)
  # Turing to Hopper. Newer cards compile the last one's PTX when they first run it.
  set(CONSILIUM_CUDA_ARCHITECTURES "7.5;8.0;9.0+PTX" CACHE STRING "The GPUs to compile for, as LibTorch names them")
  set(TORCH_CUDA_ARCH_LIST ${CONSILIUM_CUDA_ARCHITECTURES})
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
endif()
find_package(Torch 2.10 REQUIRED)

add_library(consilium_torch INTERFACE)
target_include_directories(consilium_torch SYSTEM INTERFACE ${TORCH_INCLUDE_DIRS})
target_link_libraries(consilium_torch INTERFACE torch_cpu)
target_compile_definitions(consilium_torch INTERFACE CONSILIUM_CUDA=$<BOOL:${CONSILIUM_CUDA}>)
if(CONSILIUM_CUDA)
  if(NOT TARGET torch_cuda)
    message(FATAL_ERROR "CONSILIUM_CUDA is on, but the LibTorch in ${Torch_DIR} was built without CUDA")
  endif()
  target_link_libraries(consilium_torch INTERFACE torch_cuda)
endif()
