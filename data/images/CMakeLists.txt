consilium_library(images PUBLIC consilium_base PRIVATE
  Boost::headers DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls PkgConfig::CODECS
  opencv_core opencv_imgproc opencv_imgcodecs)
consilium_vectorised(dicom.cpp phantom.cpp plain_png.cpp rendering.cpp resize.cpp transpose.cpp)
