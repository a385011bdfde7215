find_package(PkgConfig REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

consilium_library(pt2 PUBLIC consilium_network PRIVATE PkgConfig::DEFLATE)
