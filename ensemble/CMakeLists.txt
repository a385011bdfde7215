find_package(Boost 1.74 REQUIRED CONFIG)

consilium_library(ensemble PUBLIC consilium_base PRIVATE Boost::headers)
