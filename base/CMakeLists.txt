find_package(spdlog REQUIRED)
find_package(fmt REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/asio.hpp REQUIRED)

antipode_folder(base PUBLIC fmt::fmt PRIVATE spdlog::spdlog)
target_include_directories(antipode_base SYSTEM PUBLIC ${BOOST_INCLUDE_DIR})
