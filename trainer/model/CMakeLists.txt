consilium_library(model SOURCES *.cpp ../zoo/*.cpp PUBLIC consilium_base consilium_cluster)
