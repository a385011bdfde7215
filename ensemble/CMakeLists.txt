find_package(Boost 1.74 REQUIRED CONFIG)

consilium_library(ensemble PUBLIC consilium_statistics PRIVATE Boost::headers consilium_text)
