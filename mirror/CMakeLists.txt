antipode_folder(mirror USES base config protocol offsets cluster)
