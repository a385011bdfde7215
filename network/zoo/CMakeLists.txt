consilium_library(zoo PUBLIC consilium_pt2)
