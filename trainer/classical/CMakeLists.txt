consilium_library(classical PUBLIC consilium_model)
# The distance kernel relies on the vectoriser.
set_source_files_properties(dot_products.cpp PROPERTIES COMPILE_OPTIONS -O3)
