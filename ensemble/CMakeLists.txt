find_package(Boost 1.74 REQUIRED CONFIG)

# Of data/ it uses only the spelling of cells and columns, so that all tables are read alike.
consilium_library(ensemble PUBLIC consilium_base PRIVATE Boost::headers consilium_data)
