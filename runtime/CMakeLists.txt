find_package(ZLIB REQUIRED)
nnm_library(runtime . Threads::Threads ZLIB::ZLIB)
target_include_directories(nnm_runtime SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
