pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

antipode_folder(cluster USES base config protocol net offsets PRIVATE PkgConfig::RDKAFKA)
