# The launcher links these two as well, so they do without LibTorch.
add_subdirectory(protocol)
add_subdirectory(classical)

include(${PROJECT_SOURCE_DIR}/cmake/torch.cmake)
add_subdirectory(kernels)
if(CONSILIUM_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(engine)
add_subdirectory(training)
add_subdirectory(serve)
add_subdirectory(worker)
