consilium_library(operators SOURCES *.cpp aten/*.cpp PUBLIC consilium_onnx)
