set(flags_4 "")
set(widths 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(flags_8 -march=x86-64-v3)
  # Only bfloat16 kernels use its instructions, and only processors that have them compute in bfloat16.
  set(flags_16 -march=x86-64-v4 -mavx512bf16 -mprefer-vector-width=512)
  list(APPEND widths 8 16)
endif()

add_library(consilium_kernels INTERFACE)
foreach(width ${widths})
  consilium_library(kernels_${width} SOURCES cpu.cpp)
  target_compile_definitions(consilium_kernels_${width} PRIVATE CONSILIUM_VECTOR_WIDTH=${width})
  target_compile_options(consilium_kernels_${width} PRIVATE
    -O2 -fno-math-errno -ffp-contract=fast -Wno-psabi ${flags_${width}})
  target_link_libraries(consilium_kernels INTERFACE consilium_kernels_${width})
endforeach()
