cmake_minimum_required(VERSION 3.25)
project(consilium VERSION 0.1.0 LANGUAGES C CXX)

option(CONSILIUM_TESTS "Build the tests" ON)
option(CONSILIUM_CUDA "Build for NVIDIA GPUs; needs a CUDA build of LibTorch" OFF)
option(CONSILIUM_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)

foreach(folder base targets data statistics ensemble report cluster network study trainer run inference launcher)
  add_subdirectory(${folder})
endforeach()

if(CONSILIUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
