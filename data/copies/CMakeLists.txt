consilium_library(copies PUBLIC consilium_images PRIVATE Boost::headers opencv_core opencv_imgproc)
consilium_vectorised(fingerprint.cpp)
