consilium_library(audit PUBLIC consilium_ingest PRIVATE Boost::headers)
