find_package(SQLiteCpp REQUIRED)

antipode_folder(offsets USES base PRIVATE SQLiteCpp)
