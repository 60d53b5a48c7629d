find_package(nlohmann_json REQUIRED)
pkg_check_modules(security REQUIRED IMPORTED_TARGET openssl>=3 libsasl2 krb5 krb5-gssapi libcurl)

antipode_folder(net USES base config protocol
                PRIVATE Threads::Threads PkgConfig::security nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
