consilium_library(copies PUBLIC consilium_images PRIVATE Boost::headers opencv_core)
consilium_vectorised(comparison.cpp description.cpp fingerprint.cpp)
