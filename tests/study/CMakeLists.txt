consilium_test(study LIBRARIES consilium_run)
target_compile_definitions(study_test PRIVATE CONSILIUM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
