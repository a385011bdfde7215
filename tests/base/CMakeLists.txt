consilium_test(base LIBRARIES consilium_base)
