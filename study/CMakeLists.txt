add_subdirectory(fits)
add_subdirectory(plan)

consilium_library(study
  PUBLIC consilium_fits consilium_zoo consilium_splits consilium_ensemble
  PRIVATE Boost::headers consilium_text)

# The built-in studies.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(consilium_study PRIVATE ${embedded})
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
