consilium_library(model SOURCES *.cpp ../zoo/*.cpp PUBLIC consilium_base)
if(TARGET consilium_cluster)
  target_link_libraries(consilium_model PUBLIC consilium_cluster)
endif()
