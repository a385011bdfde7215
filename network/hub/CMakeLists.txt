find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

consilium_library(hub PUBLIC consilium_zoo PRIVATE CURL::libcurl OpenSSL::Crypto)
