consilium_library(splits PUBLIC consilium_base PRIVATE Boost::headers consilium_text)
