consilium_test(serve LIBRARIES consilium_model)
