consilium_library(files PUBLIC consilium_store PRIVATE Boost::headers consilium_text PkgConfig::ARCHIVE pugixml::pugixml)
