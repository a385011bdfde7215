consilium_library(zoo PUBLIC consilium_network)
