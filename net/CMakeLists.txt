find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(logins REQUIRED IMPORTED_TARGET libsasl2 krb5 krb5-gssapi)

antipode_folder(net USES base config protocol
                PUBLIC OpenSSL::SSL PRIVATE Threads::Threads CURL::libcurl PkgConfig::logins nlohmann_json::nlohmann_json
                        ${CMAKE_DL_LIBS})
