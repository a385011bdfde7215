consilium_library(text PUBLIC consilium_base PRIVATE Boost::headers ICU::uc)
