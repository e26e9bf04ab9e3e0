nnm_library(runtime . Threads::Threads)
target_include_directories(nnm_runtime SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
