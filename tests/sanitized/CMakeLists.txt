# The target `sanitized` builds the programs that fuzz the parsers again, in bin/sanitized, under ASan and UBSan.
# Only the parsers' folders are compiled anew. Their objects come before the libraries, and so take their place.

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_custom_target(sanitized)

# sanitized_library(NAME [PATTERN]): consilium_NAME's sources, or those that match, as the objects sanitized_NAME.
function(sanitized_library name)
  get_target_property(sources consilium_${name} SOURCES)
  if(ARGN)
    list(FILTER sources INCLUDE REGEX ${ARGN})
  endif()
  add_library(sanitized_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(sanitized_${name} PRIVATE $<TARGET_PROPERTY:consilium_${name},INCLUDE_DIRECTORIES>)
  # The library's assertions catch an index past a view's end, which ASan misses inside a larger block.
  target_compile_definitions(sanitized_${name} PRIVATE
    $<TARGET_PROPERTY:consilium_${name},COMPILE_DEFINITIONS> _GLIBCXX_ASSERTIONS)
  target_compile_options(sanitized_${name} PRIVATE ${sanitizers} -O0 -g1 -w)
endfunction()

# sanitized_program(PROGRAM NAME...): PROGRAM with the objects sanitized_NAME.
function(sanitized_program program)
  get_target_property(folder ${program} SOURCE_DIR)
  get_target_property(sources ${program} SOURCES)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  list(TRANSFORM ARGN PREPEND sanitized_ OUTPUT_VARIABLE objects)
  add_executable(sanitized_${program} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(sanitized_${program} PRIVATE ${objects} ${libraries})
  target_link_options(sanitized_${program} PRIVATE ${sanitizers})
  set_target_properties(sanitized_${program} PROPERTIES
    OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sanitized)
  add_dependencies(sanitized sanitized_${program})
endfunction()

set(data_parsers text images files labels splits)
foreach(name ${data_parsers} tensors operators pt2)
  sanitized_library(${name})
endforeach()
sanitized_library(base "/csv[^/]*$")
sanitized_library(network "/graph[^/]*$")

sanitized_program(data_test base ${data_parsers})
sanitized_program(network_test network operators tensors)
sanitized_program(zoo_probe tensors operators pt2)
