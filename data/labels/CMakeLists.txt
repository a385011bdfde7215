consilium_library(labels PUBLIC consilium_files consilium_text PRIVATE Boost::headers)
