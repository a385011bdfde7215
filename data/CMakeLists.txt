find_package(Boost 1.74 REQUIRED CONFIG)
find_package(OpenCV 4.6 REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(HighFive 3 REQUIRED)

consilium_library(data SOURCES *.cpp */*.cpp PUBLIC consilium_base PRIVATE
  Boost::headers
  HighFive::HighFive
  opencv_core opencv_imgproc opencv_imgcodecs
)
# The loops over pixels are written for the compiler's vectoriser, which -O2 holds back.
set_source_files_properties(resize.cpp phantom.cpp copies/fingerprint.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
