pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libisal libdeflate liblz4 libzstd)
find_package(Snappy REQUIRED)

antipode_folder(protocol USES base PRIVATE PkgConfig::codecs Snappy::snappy
                TEST_LIBRARIES PkgConfig::codecs Snappy::snappy)

add_subdirectory(schemas)
