antipode_folder(cluster USES base config protocol net offsets)
