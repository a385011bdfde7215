consilium_test(data LIBRARIES consilium_audit consilium_splits PkgConfig::CODECS)
