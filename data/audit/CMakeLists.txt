consilium_library(audit PUBLIC consilium_ingest PRIVATE Boost::headers opencv_core opencv_imgproc)
