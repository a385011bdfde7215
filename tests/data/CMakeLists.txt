consilium_test(data LIBRARIES consilium_data PkgConfig::CODECS)
