find_package(Boost 1.74 REQUIRED CONFIG)
find_package(OpenCV 4.6 REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(HighFive 3 REQUIRED)
find_package(DCMTK 3.6.9 REQUIRED CONFIG)
find_package(ICU 65 REQUIRED COMPONENTS uc)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libdeflate libopenjp2)

consilium_library(data SOURCES *.cpp */*.cpp PUBLIC consilium_base PRIVATE
  Boost::headers
  DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls
  HighFive::HighFive
  ICU::uc
  PkgConfig::CODECS
  opencv_core opencv_imgproc opencv_imgcodecs
)
# The loops over pixels are written for the compiler's vectoriser, which -O2 holds back.
set_source_files_properties(
  resize.cpp transpose.cpp phantom.cpp
  copies/fingerprint.cpp formats/dicom.cpp formats/plain_png.cpp formats/rendering.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
