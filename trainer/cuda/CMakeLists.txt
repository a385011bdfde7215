consilium_library(cuda SOURCES *.cpp *.cu PUBLIC consilium_base consilium_torch)
target_compile_options(consilium_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi> $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr$<SEMICOLON>-Wno-deprecated-gpu-targets>)
set_target_properties(consilium_cuda PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Shared)
