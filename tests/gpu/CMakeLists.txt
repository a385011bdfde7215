if(CONSILIUM_CUDA)
  consilium_test(gpu LIBRARIES consilium_engine_test_support consilium_training LABEL gpu)
  add_custom_target(gpu_programs DEPENDS consilium-worker engine_probe gpu_test)
endif()
