find_package(nlohmann_json REQUIRED)

antipode_folder(failover USES base config protocol offsets cluster mirror PRIVATE nlohmann_json::nlohmann_json)
