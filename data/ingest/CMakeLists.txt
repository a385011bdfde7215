consilium_library(ingest PUBLIC consilium_labels PRIVATE Boost::headers)
