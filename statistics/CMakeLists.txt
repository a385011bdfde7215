find_package(Boost 1.74 REQUIRED CONFIG)

consilium_library(statistics PUBLIC consilium_targets PRIVATE Boost::headers consilium_text)
