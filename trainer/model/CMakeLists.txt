consilium_library(model SOURCES *.cpp ../zoo/*.cpp PUBLIC consilium_tensors)
