consilium_library(store PUBLIC consilium_copies PRIVATE Boost::headers HighFive::HighFive)
