find_package(tomlplusplus REQUIRED)
find_package(re2 REQUIRED)

antipode_folder(config USES base PRIVATE tomlplusplus::tomlplusplus re2::re2)
